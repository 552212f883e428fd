// Package redisstore keeps shared ranges in Redis: a single server, Sentinel, Cluster, or a proxy such as Codis.
// Each biz has one hash, which only the scripts in this directory touch. Nothing in it needs to survive, since every
// range in it was reserved in SQL first.
package redisstore

import (
	"context"
	_ "embed" // the scripts
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/idmint/idmint/dao"
)

var (
	//go:embed prelude.lua
	prelude string
	//go:embed draw.lua
	drawScript string
	//go:embed install.lua
	installScript string
)

// Store implements dao.Shared.
type Store struct {
	cfg           Config
	draw, install *redis.Script

	turn    chan struct{} // a lock on client that a deadline can give up on
	client  redis.UniversalClient
	retired redis.UniversalClient // the one before the account last changed
}

// Open prepares a store without connecting.
func Open(cfg Config) *Store {
	return &Store{cfg: cfg, draw: redis.NewScript(prelude + drawScript), install: redis.NewScript(prelude + installScript), turn: make(chan struct{}, 1)}
}

func (s *Store) run(ctx context.Context, script *redis.Script, key string, args ...any) ([]string, error) {
	client, err := s.connect(ctx)
	var reply []string
	if err == nil {
		reply, err = script.Run(ctx, client, []string{s.cfg.Prefix + key}, args...).StringSlice()
	}
	if err != nil && strings.Contains(err.Error(), "NEWERFORMAT") {
		err = fmt.Errorf("%w: key %q needs a newer reader, so upgrade idmint", dao.ErrFormat, s.cfg.Prefix+key)
	}
	if err != nil {
		return nil, fmt.Errorf("redis at %s: %w", strings.Join(s.cfg.Addresses, ","), err)
	}
	return reply, nil
}

// Draw implements dao.Shared. Lua rounds numbers above 2^53, so Redis counts only an offset, and the
// base is added here.
func (s *Store) Draw(ctx context.Context, key, generation string, n int64, entropy string) (dao.Drawn, error) {
	reply, err := s.run(ctx, s.draw, key, generation, n, entropy)
	if err != nil {
		return dao.Drawn{}, err
	}
	drawn := dao.Drawn{Nonce: reply[0]}
	if len(reply) == 1 {
		return drawn, nil
	}
	base, baseErr := strconv.ParseInt(reply[1], 10, 64)
	stride, strideErr := strconv.ParseInt(reply[2], 10, 64)
	offset, offsetErr := strconv.ParseInt(reply[3], 10, 64)
	drawn.Range = dao.Range{First: base, Stride: stride}.Skip(offset).Head(n)
	size, sizeErr := strconv.ParseInt(reply[4], 10, 64)
	drawn.Left = size - offset - n
	return drawn, errors.Join(baseErr, strideErr, offsetErr, sizeErr)
}

// Install implements dao.Shared.
func (s *Store) Install(ctx context.Context, key, generation, nonce string, r dao.Range) error {
	reply, err := s.run(ctx, s.install, key, generation, nonce, r.First, r.Stride, r.Len(), r.First-r.Stride, r.Last)
	if err == nil && len(reply) == 0 {
		return dao.ErrConflict
	}
	return err
}

// checkScript runs every command that the others do, and leaves no key.
const checkScript = `
redis.call('TIME')
set({ probe = 0 })
redis.call('HINCRBY', KEYS[1], 'probe', 1)
redis.call('HDEL', KEYS[1], 'probe')
return {}`

// Check tries what a node does.
func (s *Store) Check(ctx context.Context) error {
	_, err := s.run(ctx, redis.NewScript(prelude+checkScript), "probe", "")
	return err
}
