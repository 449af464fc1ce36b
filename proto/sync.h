/* Forced synchronisation, as GPUSYNC_SYNC and --sync spell it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum sync_mode { SYNC_NONE, SYNC_FINISH, SYNC_FLUSH, SYNC_BARRIER, SYNC_FIX };

/* Zero is no synchronisation. */
struct sync_plan {
    enum sync_mode mode;
    uint64_t first_call;
    uint64_t last_call;
};

#define SYNC_PLAN_SYNTAX "finish, flush, barrier or fix, optionally followed by :FIRST-LAST"

bool sync_plan_parse(struct sync_plan *plan, const char *text);

/* Not for SYNC_NONE. */
const char *sync_mode_name(enum sync_mode mode);

static inline enum sync_mode sync_plan_at(const struct sync_plan *plan, uint64_t call)
{
    return call >= plan->first_call && call <= plan->last_call ? plan->mode : SYNC_NONE;
}
