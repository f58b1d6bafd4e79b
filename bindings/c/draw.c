#include <stdio.h>
#include <stdlib.h>

#include "quorate.h"

#define X8(text) text text text text text text text text

static void must(char *error) {
    if (error != NULL) {
        fprintf(stderr, "%s\n", error);
        quorate_string_free(error);
        exit(1);
    }
}

static char *draw(const char *secret, const char *record) {
    const char *config = "{\"protocol\": \"commit-reveal\", \"node\": "
                         "{\"session\": \"" X8("07070707") "\", \"role\": \"user\", \"timeout_ms\": 5000}}";
    char input[128];
    snprintf(input, sizeof input, "{\"type\": \"begin\", \"draw\": \"1\", \"secret\": \"%s\"}", secret);

    QuorateMachine *machine;
    QuorateStep step;
    must(quorate_machine_new(config, record, &machine));
    must(quorate_machine_step(machine, input, &step));
    // A real host syncs step.record to disk here, and only then sends.
    puts(step.outputs);
    char *stored = step.record;
    step.record = NULL;
    quorate_step_free(&step);
    quorate_machine_free(machine);
    return stored;
}

int main(void) {
    char *result;
    must(quorate_call("{\"protocol\": \"two-chain\", \"function\": \"quorum\", \"input\": {\"validators\": 21}}",
                      &result));
    puts(result);
    quorate_string_free(result);

    char *record = draw(X8("aaaaaaaa"), NULL);
    quorate_string_free(draw(X8("bbbbbbbb"), record));
    quorate_string_free(record);
    return 0;
}
