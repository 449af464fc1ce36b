/* Numbers the places that make calls. Guarded by the recorder's lock. */
#pragma once

#include "generated/trace.pb-c.h"
#include "proto/map.h"
#include "proto/word.h"

struct writer;

extern struct map site_numbers; /* by return address */

uint32_t sites_add(const void *return_address, struct writer *writer);

/* 0 for NULL. Describes a new site to `writer`, unless that is NULL. */
static inline uint32_t sites_number(const void *return_address, struct writer *writer)
{
    const void *number = map_get(&site_numbers, word_from_pointer(return_address));
    return number ? (uint32_t)word_from_pointer(number) : sites_add(return_address, writer);
}

/* The modules and sites so far, as a trace's facts hold them. Valid while the lock is held. */
const Pb__Facts *sites_facts(void);

/* In the child of a fork. */
void sites_forget(void);
