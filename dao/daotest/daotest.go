// Package daotest is the conformance suite: what package dao promises, checked on any store. Each
// function takes a way to open a new, empty store.
package daotest

import (
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/idmint/idmint/dao"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("%s: got error %v, want %v", what, err, want)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// oneWins races writers, and checks that exactly one is acknowledged and the rest conflict.
func oneWins(t *testing.T, write func(i int64) error) {
	t.Helper()
	var wins atomic.Int64
	var writers sync.WaitGroup
	for i := range int64(8) {
		writers.Go(func() {
			if err := write(i); err == nil {
				wins.Add(1)
			} else if !errors.Is(err, dao.ErrConflict) {
				t.Errorf("writer %d: %v", i, err)
			}
		})
	}
	writers.Wait()
	same(t, "acknowledged writes", wins.Load(), 1)
}
