// Command demo-room opens a sale with a simulated crowd, on real nginx, `weir
// serve` and Valkey, and prints a URL at which to join it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/weir-dev/weir/test/rig/crowd"
)

const (
	busySeller  = "/sellers/ceramics"
	quietSeller = "/sellers/books"
	// A rush leaves about half a minute's queue at the manifest's five a second.
	rushSize  = 250
	rushEvery = time.Minute
	// leaving is the share of the crowd that takes a ticket and goes away.
	leaving = 0.3
)

func main() {
	duration := flag.Duration("duration", 10*time.Minute, "how long the sale lasts")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	var s shop
	err := s.open(ctx)
	if err == nil {
		sell(ctx, s.url, *duration)
	}
	err = errors.Join(err, s.close())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func sell(ctx context.Context, site string, duration time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	fmt.Printf("\n%s\nJoin the sale:         %s\nA seller with no line: %s\n\nA rush comes every minute. Ctrl-C ends the sale.\n\n",
		manifest, site+busySeller, site+quietSeller)
	var buyers sync.WaitGroup
	defer buyers.Wait()
	var waiting, admitted, left atomic.Int64
	rush := func() {
		for range rushSize {
			buyers.Go(func() {
				buyer := crowd.NewVisitor(site)
				if rand.Float64() < leaving {
					_, _ = buyer.Get(busySeller)
					left.Add(1)
					return
				}
				waiting.Add(1)
				defer waiting.Add(-1)
				if _, err := buyer.Queue(ctx, busySeller); err == nil {
					admitted.Add(1)
				} else if ctx.Err() == nil {
					fmt.Println("a buyer failed:", err)
				}
			})
		}
	}
	rush()
	for rushes, reports := time.Tick(rushEvery), time.Tick(3*time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-rushes:
			rush()
		case <-reports:
			fmt.Printf("%4d waiting  %4d admitted  %4d gave up\n", waiting.Load(), admitted.Load(), left.Load())
		}
	}
}
