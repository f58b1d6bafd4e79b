// Quorate's state machines. All text is JSON in UTF-8, ended by a zero byte.
//
// A function that can fail returns NULL, or else a message, and then its result is empty.
// The library only borrows what you pass in. You own all that comes out, messages included, and
// free each thing once, with the function for its type. Use a machine on one thread at a time.

#ifndef QUORATE_H
#define QUORATE_H

// Made by cbindgen from src/lib.rs.

#include <stdint.h>

// One node of any protocol.
typedef struct QuorateMachine QuorateMachine;

// All that follows from one input.
typedef struct {
  // The durable record, or NULL if it has not changed. Store it so that it would survive a
  // crash before you act on any output. If that fails, free the machine.
  char *record;
  // A list of what the node does, in order.
  char *outputs;
  // How long it is until the next timer, or -1 if none is set.
  int64_t wake_in_ms;
} QuorateStep;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Calls a pure function. `request` has `protocol`, `function` and `input`, and perhaps `rules`.
//
// # Safety
//
// Each pointer is NULL or valid.
char *quorate_call(const char *request, char **result);

// Makes a machine. `config` has `protocol` and `node`, and perhaps `rules`. `record` is the last
// one stored, or NULL at the first start.
//
// # Safety
//
// Each pointer is NULL or valid.
char *quorate_machine_new(const char *config, const char *record, QuorateMachine **machine);

// Takes one input, and runs until the node is idle. Bad input leaves the machine as it was.
//
// # Safety
//
// Each pointer is NULL or valid, and no other thread is using the machine.
char *quorate_machine_step(QuorateMachine *machine, const char *input, QuorateStep *step);

// Frees a machine.
//
// # Safety
//
// It is NULL, or came from `quorate_machine_new` and is not used again.
void quorate_machine_free(QuorateMachine *machine);

// Frees a step's strings, and empties it. To keep one, copy its pointer and set the field to NULL.
//
// # Safety
//
// It is NULL, or was filled by `quorate_machine_step`.
void quorate_step_free(QuorateStep *step);

// Frees a result, a record or a message.
//
// # Safety
//
// It is NULL, or came from this library, is as long as it was, and is not used again.
void quorate_string_free(char *string);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* QUORATE_H */
