/* How a call site and its stack are named to a person, live and offline. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "generated/trace.pb-c.h"

/* In rising order of how much a frame there tells the user. */
enum code_owner {
    OWNER_LIBRARY, /* the system, a binding, or anything without a line */
    OWNER_BUNDLED, /* probably someone else's code, or a mere helper */
    OWNER_USER,
};

enum code_owner owner_of_file(const char *path);

/* Whether a shell pattern matches the path, with or without each leading directory. */
bool path_matches(const char *pattern, const char *path);

/* By its name: the interpreter alone, and no program that has it built in. */
bool module_is_python(const Pb__Module *module);

/* One frame of a stack. */
struct location {
    const char *text; /* escaped: "blur.c:88", or else "libblur.so+0x11a4" or "unknown" */
    /* Each may be NULL, and neither is escaped. */
    const Pb__Line *line;
    const Pb__Module *module;
    uint32_t site; /* one with this frame's module and address, or 0 */
    enum code_owner owner;
    const struct location *inlined_into;
};

enum { MAX_STACK_FRAMES = 64 };

struct stack {
    const struct location *frames[MAX_STACK_FRAMES]; /* innermost first, and at least one */
    size_t count;
    size_t own; /* the innermost frame that is the user's own, or the nearest thing to that */
};

/* Set the first three fields, and leave the rest zero. The facts may grow between questions. */
struct locations {
    const Pb__Facts *facts;
    /* For an address that has no line in the facts. Returns NULL, or facts with only its lines. */
    Pb__Facts *(*find_lines)(void *user, const Pb__Module *module, uint64_t address);
    void *user;

    ARRAY(Pb__Facts *) found; /* what find_lines() has returned, with each line's site set */
    size_t indexed_lines;     /* of the facts */
    struct map by_address;    /* the innermost location there */
    struct map own_by_site;
    struct map file_owners; /* one more than each, by the hash of the path */
    struct arena arena;
};

void locations_release(struct locations *locations);

/* Any number is a valid site. The locations last until locations_release(). */
const struct location *locations_innermost(struct locations *locations, uint32_t site);
const struct location *locations_own(struct locations *locations, uint32_t site);
void locations_stack(struct locations *locations, uint32_t site, struct stack *stack);
