package dao

import "context"

// Drawn is the result of a draw from a shared range.
type Drawn struct {
	Range Range // its Stride is 0 if too few numbers were there
	Left  int64 // how many numbers are there after it
	// Nonce lets its holder install one range that it reserves from now on. It is given when too few
	// numbers were there, and to the one draw that uses up a tenth of the last range.
	Nonce string
}

// Shared holds one range of each biz for all nodes. It may forget or lose anything, and go back to an
// older state after a restart or a failover, but never hands out a number twice.
type Shared interface {
	// Draw takes the next n numbers, if the range was installed under this generation, in this life
	// of the server. entropy is random, and becomes part of a new nonce.
	Draw(ctx context.Context, key, generation string, n int64, entropy string) (Drawn, error)
	// Install consumes the nonce, or conflicts. A range that continues the present one extends it;
	// any other replaces it.
	Install(ctx context.Context, key, generation, nonce string, r Range) error
}
