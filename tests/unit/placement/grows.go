// A function whose prologue grows the stack, and one that resumes after a recovered panic.
package main

import "os"

//go:noinline
func large(text string) byte {
	var frame [8192]byte
	copy(frame[:], text)
	return frame[len(os.Args)]
}

//go:noinline
func recovers(index int) {
	defer func() { recover() }()
	os.Args[index] = ""
}

func main() {
	recovers(int(large(os.Args[0])))
}
