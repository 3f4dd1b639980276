package main

type Shelf struct{ items int }

//go:noinline
func (s *Shelf) put(item int) { s.items += item }

//go:noinline
func first[T any](items []T) T { return items[0] }

func melted(s *Shelf) { s.put(s.items * 3) }

func mixed(s *Shelf) { s.put(s.items * 5) }

var indirect = mixed

func main() {
	s := &Shelf{first([]int{1})}
	melted(s)
	mixed(s)
	indirect(s)
}
