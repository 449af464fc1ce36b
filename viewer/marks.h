/* The calls that a timeline shows, and the events and fences between them. */
#pragma once

#include "viewer/walk.h"

/* The page's script lists these in the same order. */
enum mark_kind { MARK_NONE, MARK_WORK, MARK_TRANSFER, MARK_BARRIER, MARK_WAIT, MARK_SIGNAL };

/* Zero is ready for a walk's first call. All but `fences` describe the walk's latest call. */
struct marker {
    enum mark_kind kind;
    text_buffer label;       /* the kernel or program, or else the function */
    ARRAY(uint64_t) awaited; /* the calls whose events or fences it waits for */
    bool may_be_awaited;     /* it makes an event or a fence */
    uint64_t expired;        /* a call whose event or fence it ended, or 0 */
    struct map fences;       /* the call that made each */
};

/* After each step. A return that comes apart from its entry has no mark. */
void marker_follow(struct marker *marker, struct walk *walk);
void marker_free(struct marker *marker);
