// Goroutines sleep inside main.nap, all at once, and wake on whichever thread is free.
package main

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const goroutines, callsEach, napTime = 16, 5, 5 * time.Millisecond

//go:noinline
func nap(label string) int {
	time.Sleep(napTime)
	return len(label)
}

//go:noinline
func fail(really bool) {
	if really {
		panic("on purpose")
	}
}

func survive(really bool) {
	defer func() { _ = recover() }()
	fail(really)
}

func fact(region, field string, low, high int64) {
	fmt.Printf("main.%s\t%s\t%d\t%d\n", region, field, low, high)
}

func main() {
	const calls = goroutines * callsEach
	var running sync.WaitGroup
	var elapsed int64
	for g := 0; g < goroutines; g++ {
		running.Add(1)
		go func(label string) {
			defer running.Done()
			start := time.Now()
			for i := 0; i < callsEach; i++ {
				nap(label)
			}
			atomic.AddInt64(&elapsed, int64(time.Since(start)))
			survive(true)
			survive(false)
		}("leftright"[g%2*4 : 4+g%2*5])
	}
	running.Wait()
	fact("nap", "calls", calls, calls)
	fact("nap", "completed", calls, calls)
	fact("nap", "total.wall-time", calls*int64(napTime), elapsed)
	fact("nap", "latency_ns.min", int64(napTime)*95/100, elapsed/calls*105/100)
	fact("fail", "calls", 2*goroutines, 2*goroutines)
	fact("fail", "completed", goroutines, goroutines)
}
