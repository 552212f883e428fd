// Command barefast is the least that fasthttp can do for an ID. The benchmarks compare fast.listen with it.
package main

import (
	"log"
	"os"
	"strconv"
	"sync/atomic"

	"github.com/valyala/fasthttp"
)

func main() {
	var count atomic.Int64
	log.Fatal(fasthttp.ListenAndServe(os.Args[1], func(c *fasthttp.RequestCtx) {
		c.SetContentType("application/json")
		body := strconv.AppendInt(append(make([]byte, 0, 32), `{"id":"`...), count.Add(1), 10)
		c.SetBody(append(body, `"}`...))
	}))
}
