/* GPUSYNC_LAST: keeps the end of a long run. From time to time a snapshot begins a second file,
 * which has no name, and each call goes to both. When the second is long enough it takes the name
 * of the first. So the trace is always one whole file. Under the recorder's lock, unless it says
 * otherwise. */
#pragma once

#include "shim/last/gate.h"

/* Once the session has its writer and its model. */
void last_start(void);

/* Before each call, without the lock: may take a snapshot, or wait for one. Call gate_leave() after
 * it. */
void last_begin_call(const struct frame *frame);

/* In place of writer_enter() and writer_return() for the session's writer. */
void last_enter(const struct call *call);
bool last_return(const struct call *call);

/* For facts that the session's writer gets too. */
void last_add_facts(const Pb__Facts *facts);
void last_write_out(bool is_on);

/* Drops the second file, as the session's writer is closed. */
void last_stop(void);
/* In the child of a fork. */
void last_forget(void);
