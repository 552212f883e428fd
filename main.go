// Command idmint is an HTTP service that issues unique IDs.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/idmint/idmint/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Run(ctx, os.Args[1:], os.Environ(), os.Stdin, os.Stdout, os.Stderr))
}
