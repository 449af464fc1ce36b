/* Says in which frame, and inside which of OpenGL's debug groups, a recent call was made. */
#pragma once

#include "model/call_mark.h"

struct annotations;

struct annotation {
    /* Frame N ends with the N-th swap. 0 if unknown, or if nothing shows yet that there are frames.
     */
    uint64_t frame;
    /* Escaped names, the outermost first, each ended by a newline. NULL outside any group. */
    char *debug_groups;
};

struct annotations *annotations_create(void);
void annotations_destroy(struct annotations *annotations); /* accepts NULL */

/* Forgets all calls, before another pass over a trace. */
void annotations_reset(struct annotations *annotations);

/* For a call that has returned. Only those with a role matter. */
void annotations_follow(struct annotations *annotations, const struct call *call);

/* Zero for a call that lies many thousands of groups and frames back. The caller frees
 * `debug_groups`. */
struct annotation annotations_find(const struct annotations *annotations, struct call_mark call);
