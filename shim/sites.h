/* Numbers the places that make calls. Guarded by the recorder's lock. */
#pragma once

#include "generated/trace.pb-c.h"
#include "proto/function.h"

struct writer;

struct latest_site {
    const void *return_address;
    uint32_t number;
};

extern struct latest_site latest_sites[FUNCTION_COUNT];

uint32_t sites_find(const void *return_address, struct writer *writer);

/* 0 for NULL. Describes a new site to `writer`, unless that is NULL. */
static inline uint32_t sites_number(enum function_id id, const void *return_address,
                                    struct writer *writer)
{
    if (latest_sites[id].return_address != return_address)
        latest_sites[id] = (struct latest_site){return_address, sites_find(return_address, writer)};
    return latest_sites[id].number;
}

/* The modules and sites so far, as a trace's facts hold them. Valid while the lock is held. */
const Pb__Facts *sites_facts(void);

/* In the child of a fork. */
void sites_forget(void);
