// Command driver lets the scenarios that all clients share run on this one. It answers each line of its input with a line.
//
//	driver SERVERS [TOKEN]
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/idmint/idmint/client"
)

func main() {
	args := append(os.Args[1:], "")
	ids, err := client.New(client.Config{Servers: strings.Split(args[0], ","), Token: args[1]})
	if err != nil {
		log.Fatal(err)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words, err := obey(context.Background(), ids, append(strings.Fields(lines.Text()), "", "", ""))
		if err != nil {
			words = append(words, "error", kindOf(err))
		}
		fmt.Println(strings.Join(words, " "))
	}
}

func obey(ctx context.Context, ids *client.Client, words []string) (got []string, err error) {
	count, _ := strconv.Atoi(words[2]) // the client refuses 0
	switch words[0] {
	case "next":
		sequence := ids.Biz(words[1])
		if words[3] != "" {
			sequence = ids.Series(words[1], words[3])
		}
		for range count {
			id, err := sequence.Next(ctx)
			if err != nil {
				return got, err
			}
			got = append(got, strconv.FormatInt(id, 10))
		}
		return got, nil
	case "batch":
		return ids.Batch(ctx, words[1], count)
	case "issue":
		id, err := ids.Biz(words[1]).Issue(ctx, client.Document{Key: words[2]})
		return strings.Fields(id), err
	case "snowflakes":
		count, _ = strconv.Atoi(words[1])
		flakes, err := ids.Snowflakes(ctx, count)
		return strings.Fields(strings.Trim(fmt.Sprint(flakes), "[]")), err
	}
	return []string{"unsupported"}, nil
}

func kindOf(err error) string {
	kinds := map[error]string{
		client.ErrInvalid: "invalid", client.ErrUnauthorized: "unauthorized", client.ErrUnknownBiz: "unknown_biz",
		client.ErrExhausted: "exhausted", client.ErrHalted: "halted", client.ErrRateLimited: "rate_limited", client.ErrUnavailable: "unavailable",
	}
	for kind, name := range kinds {
		if errors.Is(err, kind) {
			return name
		}
	}
	return err.Error()
}
