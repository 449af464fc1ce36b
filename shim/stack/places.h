/* The places in the program's code that stacks pass through, and the trace's facts about them.
 * Protected by the recorder's lock. */
#pragma once

#include "shim/stack/python.h"
#include "shim/stack/unwind_rule.h"

enum code_kind {
    CODE_ORDINARY,
    CODE_EMBEDDER,    /* a program that has Python built in */
    CODE_INTERPRETER, /* Python itself, for which a script's frames stand */
    CODE_BOUNDARY,    /* libc, the shim, or code in no file: a stack ends before it */
    CODE_SCRIPT,
};

/* A return address, or a script's line. It lasts as long as the process. */
struct place {
    uint64_t return_address; /* 0 for a script, and once its library has been unloaded */
    struct unwind_rule rule;
    enum code_kind kind;
    uint32_t number;
    uint32_t module; /* as in a Pb__Site */
    uint64_t address;
    Pb__Line *line; /* a script's */
    /* For shim/session/sites.c. */
    struct path *path;
    bool keeps_stacks;
};

/* Both return NULL at the limit on places. The first releases the lock while it asks the loader
 * about a new address. */
struct place *places_find(uint64_t return_address);
struct place *places_find_script(const struct python_frame *frame);

/* Forgets the places in libraries that have been unloaded. It too releases the lock. */
void places_forget_unloaded(void);

/* The site of a call at `place` whose function was called from site `caller`, which may be 0.
 * Returns 0 at the limit on sites. */
uint32_t places_site(struct place *place, uint32_t caller);

/* The modules, sites and lines so far. The pointer stays the same. */
const Pb__Facts *places_facts(void);

/* In the child of a fork. */
void places_forget(void);
