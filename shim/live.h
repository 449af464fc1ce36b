/* Checking while the program runs. */
#pragma once

#include "generated/trace.pb-c.h"
#include "proto/call.h"

struct checker;

/* NULL unless the settings ask for checking, GPUSYNC_SYNC=fix or GPUSYNC_LAST. Called at the first
 * GL or CL call of each process, so the child of a fork calls it again and must drop what it
 * inherited. */
struct checker *live_start(void);

/* Prints new findings and, under GPUSYNC_CHECK=abort, aborts at an error. With a checker, the
 * recorder calls this under its lock after it has written each entry and each return. */
void live_report(void);

/* Both are under the recorder's lock. The first is for a trace that can no longer be read. */
void live_lose_trace(void);
void live_note_driver(const Pb__Driver *driver);

/* Lists a call that GPUSYNC_SYNC=fix has inserted before `before`. `mask` is the bits of a
 * glMemoryBarrier, and otherwise 0. Under the recorder's lock. */
void live_added(const struct call *before, enum function_id inserted, uint64_t mask);

/* At exit, under the lock and after model_finish(): prints the last findings and the counts. */
void live_finish(void);

/* Under GPUSYNC_CHECK=abort, stops the program if live_finish() has found an error. */
void live_stop_if_asked(void);
