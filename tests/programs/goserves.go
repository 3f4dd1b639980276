// Functions that compute, fault and wait, side by side. It prints what each has used, as JSON.
// With an argument, two goroutines also park as fast as they can.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

const pageSize, pagesEach = 4096, 50

var computedNs, touchedPages, asked int64
var sleptNs, blockedNs, askedNs time.Duration
var sink uint64

func threadNs() int64 {
	const clockThreadCPUTime = 3
	var now syscall.Timespec

	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockThreadCPUTime, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}

//go:noinline
func computes() {
	runtime.LockOSThread()
	began := threadNs()
	for i := uint64(0); i < 4000000; i++ {
		sink = sink*31 + i
	}
	computedNs += threadNs() - began
	runtime.UnlockOSThread()
}

//go:noinline
func faults() {
	memory, err := syscall.Mmap(-1, 0, pagesEach*pageSize, syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		panic(err)
	}
	for at := 0; at < len(memory); at += pageSize {
		memory[at] = 1
	}
	syscall.Munmap(memory)
	touchedPages += pagesEach
}

//go:noinline
func sleeps() {
	began := time.Now()
	time.Sleep(20 * time.Millisecond)
	sleptNs += time.Since(began)
}

// Its thread waits too.
//
//go:noinline
func blocks() {
	began := time.Now()
	syscall.Nanosleep(&syscall.Timespec{Nsec: int64(20 * time.Millisecond)}, nil)
	blockedNs += time.Since(began)
}

//go:noinline
func hangs(never chan int) { <-never }

// Each call parks until the other goroutine answers.
//
//go:noinline
func asks(question, answer chan int) {
	question <- 1
	<-answer
}

func chatter(done *sync.WaitGroup) {
	question, answer := make(chan int), make(chan int)
	go func() {
		for range question {
			answer <- 1
		}
	}()
	began := time.Now()
	for time.Since(began) < 1500*time.Millisecond {
		for i := 0; i < 1000; i++ {
			asks(question, answer)
		}
		asked += 1000
	}
	askedNs = time.Since(began)
	done.Done()
}

func repeat(function func(), done *sync.WaitGroup) {
	for i := 0; i < 50; i++ {
		function()
		time.Sleep(10 * time.Millisecond)
	}
	done.Done()
}

func main() {
	var done sync.WaitGroup

	for i := 0; i < 2; i++ {
		go hangs(make(chan int))
	}
	fmt.Fprintln(os.Stderr, "waiting")
	os.Stdin.Read(make([]byte, 1))
	for _, function := range []func(){computes, faults, sleeps, blocks} {
		done.Add(1)
		go repeat(function, &done)
	}
	if len(os.Args) > 1 {
		done.Add(1)
		go chatter(&done)
	}
	done.Wait()
	json.NewEncoder(os.Stdout).Encode(map[string]any{"computes": computedNs, "faults": touchedPages,
		"sleeps": sleptNs, "blocks": blockedNs, "asks": askedNs, "asked": asked})
}
