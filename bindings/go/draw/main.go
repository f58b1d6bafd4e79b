package main

import (
	"fmt"
	"log"
	"strings"

	"quorate.example/quorate"
)

type object = quorate.Object

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func draw(secret string, record *string) *string {
	node := object{"session": strings.Repeat("07", 32), "role": "user", "timeout_ms": 5000}
	machine := must(quorate.New(object{"protocol": "commit-reveal", "node": node}, record))
	defer machine.Close()
	step := must(machine.Step(object{"type": "begin", "draw": "1", "secret": secret}))
	// A real host syncs step.Record to disk here, and only then sends.
	fmt.Println(string(step.Outputs))
	return step.Record
}

func main() {
	request := object{"protocol": "two-chain", "function": "quorum", "input": object{"validators": 21}}
	fmt.Println(string(must(quorate.Call(request))))
	record := draw(strings.Repeat("aa", 32), nil)
	draw(strings.Repeat("bb", 32), record)
}
