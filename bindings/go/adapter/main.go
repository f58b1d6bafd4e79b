// The adapter protocol over the C library. The one argument is the answer to hello.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"

	"quorate.example/quorate"
)

type request struct {
	ID                  uint64
	Op, Protocol, Rules string
	Node, Input         json.RawMessage
	Call                struct{ Function, Input json.RawMessage }
}

var machine = &quorate.Machine{}

func answer(asked request) (body quorate.Object, err error) {
	config := quorate.Object{"protocol": asked.Protocol, "rules": asked.Rules}
	switch asked.Op {
	case "hello":
		err = json.Unmarshal([]byte(os.Args[1]), &body)
		return body, err
	case "call":
		config["function"], config["input"] = asked.Call.Function, asked.Call.Input
		result, err := quorate.Call(config)
		return quorate.Object{"result": result}, err
	case "start":
		config["node"] = asked.Node
		started, err := quorate.New(config, nil)
		if err == nil {
			machine.Close()
			machine = started
		}
		return quorate.Object{"outputs": []any{}}, err
	}
	step, err := machine.Step(asked.Input)
	return quorate.Object{"outputs": step.Outputs}, err
}

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var asked request
		if err := in.Decode(&asked); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		body, err := answer(asked)
		if err != nil {
			body = quorate.Object{"error": err.Error()}
		}
		body["id"] = asked.ID
		if err := out.Encode(body); err != nil {
			log.Fatal(err)
		}
	}
}
