package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"

	"github.com/idmint/idmint/client"
)

func Example() {
	node := standIn()
	defer node.Close()

	ids, err := client.New(client.Config{Servers: []string{node.URL}})
	if err != nil {
		log.Print(err)
		return
	}
	defer ids.Close()

	for range 3 {
		fmt.Println(ids.Next(context.Background(), "order"))
	}
	// Output:
	// 1 <nil>
	// 2 <nil>
	// 3 <nil>
}

func ExampleClient_Batch() {
	node := standIn()
	defer node.Close()
	ids, _ := client.New(client.Config{Servers: []string{node.URL}})
	defer ids.Close()

	fmt.Println(ids.Batch(context.Background(), "invoice", 2))
	// Output: [INV-000001 INV-000002] <nil>
}

func ExampleError() {
	node := standIn()
	defer node.Close()
	ids, _ := client.New(client.Config{Servers: []string{node.URL}})
	defer ids.Close()

	_, err := ids.Next(context.Background(), "nope")
	fmt.Println(errors.Is(err, client.ErrUnknownBiz))
	var problem *client.Error
	if errors.As(err, &problem) {
		fmt.Println(problem.Status, problem.Code)
	}
	// Output:
	// true
	// 404 unknown_biz
}

// standIn plays a node, so that the examples run anywhere.
func standIn() *httptest.Server {
	var top atomic.Int64
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Idmint-Store", "example")
		switch r.URL.Path {
		case "/segment/range/order":
			count, _ := strconv.ParseInt(r.FormValue("count"), 10, 64)
			last := top.Add(count)
			fmt.Fprintf(w, `{"ranges":[{"first":"%d","last":"%d","stride":1}],"store":"example"}`, last-count+1, last)
		case "/segment/get/invoice":
			fmt.Fprint(w, `{"ids":["INV-000001","INV-000002"]}`)
		default:
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"code":"unknown_biz","detail":"there is no such biz"}`)
		}
	}))
}
