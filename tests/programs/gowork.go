// Goroutines grow their stacks and block on a channel inside main.work.
package main

import (
	"fmt"
	"sync"
)

const goroutines, callsEach = 50, 20

//go:noinline
func grow(depth int) int {
	var frame [64]int
	frame[depth%64] = depth
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + frame[depth*7%64]
}

// work has a frame too big for a new goroutine's stack: its prologue grows the
// stack and jumps back to the entry. grow then moves the stack in mid-call.
//
//go:noinline
func work(tokens <-chan int) int {
	var frame [2048]int
	token := <-tokens
	frame[token%2048] = grow(200)
	return frame[token*7%2048]
}

func main() {
	tokens := make(chan int)
	var running sync.WaitGroup
	for g := 0; g < goroutines; g++ {
		running.Add(1)
		go func() {
			defer running.Done()
			for i := 0; i < callsEach; i++ {
				work(tokens)
			}
		}()
	}
	for i := 0; i < goroutines*callsEach; i++ {
		tokens <- i
	}
	running.Wait()
	for _, field := range []string{"calls", "completed"} {
		fmt.Printf("main.work\t%s\t%d\t%[2]d\n", field, goroutines*callsEach)
	}
}
