// Each misuse gives a message, and the machine then goes on as if nothing had happened.
#include <assert.h>
#include <string.h>

#include "quorate.h"

#define HEX "0707070707070707070707070707070707070707070707070707070707070707"
#define NODE "\"node\": {\"session\": \"" HEX "\", \"role\": \"user\", \"timeout_ms\": 5000}"

static const char *config = "{\"protocol\": \"commit-reveal\", " NODE "}";
static const char *begin = "{\"type\": \"begin\", \"draw\": \"1\", \"secret\": \"" HEX "\"}";

static void fails(char *message, const char *cause) {
    assert(message != NULL && strstr(message, cause) != NULL);
    quorate_string_free(message);
}

static void works(const char *message) { assert(message == NULL); }

int main(void) {
    char *result;
    fails(quorate_call(NULL, &result), "`request` is NULL");
    fails(quorate_call("{}", NULL), "`result` is NULL");
    fails(quorate_call("{", &result), "cannot be read");
    fails(quorate_call("\xff", &result), "not UTF-8");
    fails(quorate_call("{\"protocol\": \"a\\u0000b\", \"function\": \"f\", \"input\": {}}", &result), "`a\\0b`");
    assert(result == NULL);

    QuorateMachine *machine;
    fails(quorate_machine_new(NULL, NULL, &machine), "`config` is NULL");
    fails(quorate_machine_new(config, NULL, NULL), "`machine` is NULL");
    fails(quorate_machine_new(config, "", &machine), "the record cannot be read");
    fails(quorate_machine_new("{\"protocol\": \"raft\", " NODE "}", NULL, &machine), "no protocol `raft`");
    assert(machine == NULL);

    QuorateStep step;
    works(quorate_machine_new(config, NULL, &machine));
    fails(quorate_machine_step(NULL, begin, &step), "`machine` is NULL");
    fails(quorate_machine_step(machine, NULL, &step), "`input` is NULL");
    fails(quorate_machine_step(machine, begin, NULL), "`step` is NULL");
    fails(quorate_machine_step(machine, "{\"type\": \"begin\"", &step), "cannot be read");
    assert(step.outputs == NULL && step.record == NULL);

    // Had the draw begun above, there would be no new record.
    works(quorate_machine_step(machine, begin, &step));
    assert(step.record != NULL && strstr(step.outputs, "\"send\"") != NULL && step.wake_in_ms == 5000);
    quorate_step_free(&step);
    quorate_step_free(&step);
    quorate_machine_free(machine);

    quorate_step_free(NULL);
    quorate_machine_free(NULL);
    quorate_string_free(NULL);
    return 0;
}
