// Faults below a Go function without a frame, and in C, on the thread's own stack.
package main

/*
__attribute__((noinline)) void touch(volatile char *pages, int count)
{
	for (int i = 0; i < count; i++)
		pages[i * 4096] = 1;
}
*/
import "C"

import (
	"syscall"
	"unsafe"
)

const count = 12

type pages [count * 4096]byte

func fresh() *pages {
	memory, err := syscall.Mmap(-1, 0, count*4096, syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		panic(err)
	}
	return (*pages)(unsafe.Pointer(&memory[0]))
}

//go:noinline
func touch(p *pages) {
	for i := 0; i < count; i++ {
		p[i*4096] = 1
	}
}

//go:noinline
func inGo(p *pages) { touch(p) }

//go:noinline
func inC(p *pages) { C.touch((*C.char)(unsafe.Pointer(p)), count) }

func main() {
	inGo(fresh())
	inC(fresh())
}
