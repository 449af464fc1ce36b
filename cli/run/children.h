/* Starts the program, and waits for it and for the processes that it leaves behind. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/array.h"

struct ended_child {
    pid_t id;
    int wait_status;
};

typedef ARRAY(struct ended_child) ended_children;

enum awaited_calls { NO_CALLS_YET, CALLS_UNDER_WAY, CALLS_RECORDED };

struct children_options {
    char **command; /* ends with NULL */
    bool output_to_stderr;
    /* Asked now and then once the program has ended, while processes of its own are left. */
    enum awaited_calls (*awaited_calls)(void *user);
    void *user;
};

/* Signals go to the program, and then to those that are waited for. Adds each process that a signal
 * ends to `ended`. Returns 0, or the errno that kept the program from starting. */
int children_run(const struct children_options *options, int *wait_status, ended_children *ended);
