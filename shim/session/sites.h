/* Numbers the places that make calls. Protected by the recorder's lock. */
#pragma once

#include "base/arch/cpu.h"
#include "generated/trace.pb-c.h"
#include "proto/function.h"

struct writer;

enum { RECENT_SITES = 1024 };

struct recent_site {
    const void *return_address;
    uint32_t number;
};

extern struct recent_site recent_sites[RECENT_SITES];

uint32_t sites_find(const void *return_address, struct writer *writer);

/* 0 for NULL. Describes a new site to `writer`, unless that is NULL. */
static inline uint32_t sites_number(const void *return_address, struct writer *writer)
{
    struct recent_site *site = &recent_sites[word_from_pointer(return_address) % RECENT_SITES];
    if (UNLIKELY(site->return_address != return_address))
        *site = (struct recent_site){return_address, sites_find(return_address, writer)};
    return site->number;
}

/* The modules and sites so far, as a trace's facts hold them. Valid while the lock is held. */
const Pb__Facts *sites_facts(void);

/* In the child of a fork. */
void sites_forget(void);
