/* Numbers the places that make calls. Guarded by the recorder's lock. */
#pragma once

#include "generated/trace.pb-c.h"
#include "proto/function.h"

struct writer;

/* Describes a new site to `writer`, unless that is NULL. */
uint32_t sites_number(enum function_id id, const void *return_address, struct writer *writer);

/* The modules and sites so far, as a trace's facts hold them. Valid while the lock is held. */
const Pb__Facts *sites_facts(void);

/* In the child of a fork. */
void sites_forget(void);
