/* Numbers the places that make calls, with the stacks that lead there. Protected by the recorder's
 * lock, which a function here may release for a while: call it first after taking the lock. */
#pragma once

#include <stdatomic.h>

#include "base/arch/cpu.h"
#include "proto/call.h"

enum { RECENT_SITES = 1024 };

/* Of a call that needs no stack. */
struct recent_site {
    const void *return_address;
    uint32_t number;
};

extern struct recent_site recent_sites[RECENT_SITES];

/* Set without the lock before a library is loaded, which may take the addresses of another. */
extern atomic_bool sites_may_be_stale;

static inline struct recent_site *recent_site_for(const void *return_address)
{
    return &recent_sites[word_from_pointer(return_address) % RECENT_SITES];
}

uint32_t sites_find(const struct function *function, const struct frame_record *wrapper);

/* 0 if the wrapper has no return address. Describes a new site to the trace. */
static inline uint32_t sites_number(const struct function *function,
                                    const struct frame_record *wrapper)
{
    const struct recent_site *recent = recent_site_for(wrapper->return_address);
    if (LIKELY(recent->return_address == wrapper->return_address &&
               !(function->flags & FUNCTION_KEEPS_STACK) &&
               !atomic_load_explicit(&sites_may_be_stale, memory_order_relaxed)))
        return recent->number;
    return sites_find(function, wrapper);
}

/* Takes the lock itself. Gives a call that has just failed its stack. Later calls from its place
 * get theirs as they enter. */
void sites_note_failure(struct call *call, const struct frame_record *wrapper);

/* In the child of a fork. */
void sites_forget(void);
