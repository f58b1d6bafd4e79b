// Package quorate wraps the C library. Name its header's folder in CGO_CFLAGS, and the library in
// CGO_LDFLAGS.
package quorate

// #include <stdlib.h>
// #include "quorate.h"
import "C"

import (
	"encoding/json"
	"errors"
	"strings"
	"unsafe"
)

// Object is a JSON object.
type Object = map[string]any

// Machine is one node of any protocol. Use it on one goroutine at a time.
type Machine struct{ pointer *C.QuorateMachine }

// Step is all that follows from one input.
type Step struct {
	// Record is nil if it has not changed. Store it durably before you act on any output.
	Record *string
	// Outputs is a list of what the node does, in order.
	Outputs json.RawMessage
	// WakeInMs is the time until the next timer, or -1.
	WakeInMs int64
}

// Call calls a pure function. The request has protocol, function and input, and perhaps rules.
func Call(request Object) (json.RawMessage, error) {
	var result *C.char
	err := withJSON(request, func(text *C.char) *C.char { return C.quorate_call(text, &result) })
	defer C.quorate_string_free(result)
	return json.RawMessage(C.GoString(result)), err
}

// New makes a machine from its last record, or from nil at its first start.
func New(config Object, record *string) (*Machine, error) {
	var stored *C.char
	if record != nil {
		// C would read only as far as the zero byte.
		if strings.ContainsRune(*record, 0) {
			return nil, errors.New("the record holds a zero byte")
		}
		stored = C.CString(*record)
		defer C.free(unsafe.Pointer(stored))
	}
	var pointer *C.QuorateMachine
	err := withJSON(config, func(text *C.char) *C.char { return C.quorate_machine_new(text, stored, &pointer) })
	if err != nil {
		return nil, err
	}
	return &Machine{pointer}, nil
}

// Step takes one input. Bad input leaves the machine as it was.
func (machine *Machine) Step(input any) (Step, error) {
	var raw C.QuorateStep
	defer C.quorate_step_free(&raw)
	err := withJSON(input, func(text *C.char) *C.char { return C.quorate_machine_step(machine.pointer, text, &raw) })
	step := Step{Outputs: json.RawMessage(C.GoString(raw.outputs)), WakeInMs: int64(raw.wake_in_ms)}
	if raw.record != nil {
		step.Record = new(C.GoString(raw.record))
	}
	return step, err
}

// Close frees the machine.
func (machine *Machine) Close() {
	C.quorate_machine_free(machine.pointer)
	machine.pointer = nil
}

func withJSON(value any, call func(*C.char) *C.char) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	text := C.CString(string(encoded))
	defer C.free(unsafe.Pointer(text))
	if message := call(text); message != nil {
		defer C.quorate_string_free(message)
		return errors.New(C.GoString(message))
	}
	return nil
}
