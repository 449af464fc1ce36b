/* Which bytes of a trace's data a public copy keeps: those that the device reads or has written. */
#pragma once

#include "triage/public/public.h"
#include "triage/public/sources.h"

/* Zero is an empty one. */
struct masks {
    struct map levels;   /* struct level_use, by dependencies_key() */
    struct map payloads; /* struct payload_mask, by the call's number and the payload */
    bool keeps_all;      /* something may have read any storage */
    bool has_unfollowed_reads;
    uint8_t filler;
};

void masks_read(struct masks *masks, struct trace *trace, const struct public_sources *sources,
                const struct public_options *options);
void masks_free(struct masks *masks);

/* Gives each payload of a call, as the trace has it, bytes in the arena. */
void masks_apply(const struct masks *masks, struct trace *trace, struct call *call,
                 struct arena *arena);
