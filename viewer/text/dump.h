/* Lists a trace's calls on stdout. */
#pragma once

#include "viewer/walk.h"

struct dump_options {
    uint64_t first_call;
    uint64_t last_call;
    ARRAY(const char *) functions;  /* shell patterns; none means all */
    ARRAY(uint32_t) threads;        /* none means all */
    ARRAY(struct selector) tracks;  /* the same */
    ARRAY(struct selector) objects; /* the same */
    /* Unless it is NULL, adds what each call reads and writes. */
    struct facts_cache *facts;
    bool sources; /* adds the shaders or the kernel that each call runs */
    bool json;
    bool colour;
};

/* Stops early at damage and when stdout fails. Returns how many calls it listed. */
uint64_t dump_calls(struct trace *trace, const struct dump_options *options);
