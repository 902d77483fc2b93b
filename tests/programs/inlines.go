// Spins in a function that is inlined twice over.
package main

var sum int

func inner(i int) {
	sum += i * i / (sum&7 + 1) // line 7
}

func middle(i int) {
	inner(i) // line 11
}

//go:noinline
func busy() {
	for i := 0; i < 20000000; i++ {
		middle(i) // line 17
	}
}

func main() {
	busy()
}
