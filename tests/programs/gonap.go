// Goroutines sleep inside main.nap, all at once, and wake on whichever thread is free.
package main

import (
	"fmt"
	"os"
	"runtime"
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

//go:noinline
func crash() {
	panic("on purpose")
}

//go:noinline
func wait(parked *sync.WaitGroup) {
	parked.Done()
	time.Sleep(time.Hour)
}

// After the panic no probe is hit: half of the goroutines end, and half stay parked.
func crashThen(stays bool, parked *sync.WaitGroup) {
	func() {
		defer func() { _ = recover() }()
		crash()
	}()
	parked.Done()
	if stays {
		time.Sleep(time.Hour)
	}
}

func leaveCalls() {
	var parked sync.WaitGroup
	fmt.Println("waiting")
	fmt.Scanln()
	parked.Add(2 * goroutines)
	for g := 0; g < goroutines; g++ {
		go crashThen(g%2 == 0, &parked)
		go wait(&parked)
	}
	parked.Wait()
	for runtime.NumGoroutine() > 1+goroutines*3/2 {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(50 * time.Millisecond)
	fact("crash", "abandoned", goroutines, goroutines)
	fact("wait", "open", goroutines, goroutines)
	fmt.Println("parked")
	fmt.Scanln()
}

func fact(region, field string, low, high int64) {
	fmt.Printf("main.%s\t%s\t%d\t%d\n", region, field, low, high)
}

func main() {
	if len(os.Args) > 1 {
		leaveCalls()
		return
	}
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
