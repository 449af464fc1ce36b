/* Finds the storage whose commands a wait has shown to be complete, without a look at all that is
 * still busy. Protected by the recorder's lock. */
#pragma once

#include "model/cl/model.h"

/* A member of whatever waits. Zero is not waiting. */
struct idle_wait {
    struct range_node node;
    struct cl_stamp stamp; /* a command that must end first; zero before the first look */
    bool is_waiting;
};

/* The storage has new commands. */
void idle_wait_begin(struct idle_wait *wait);
/* Accepts one that is not waiting. */
void idle_wait_cancel(struct idle_wait *wait);

/* Ends and returns a wait whose storage may be idle by now, or NULL. */
struct idle_wait *idle_wait_take(void);
/* For such a wait: whether the storage is idle. If not, the wait goes on. */
bool idle_wait_is_over(struct idle_wait *wait, const struct cl_memory *memory);

/* In the child of a fork. */
void idle_waits_forget(void);
