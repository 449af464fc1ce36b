/* Takes user names, host names and absolute paths out of text and out of a trace. */
#pragma once

#include "proto/array.h"
#include "proto/reader.h"

struct alias {
    const char *real;
    const char *shown;
};

struct disguise {
    ARRAY(struct alias) names;
    /* What holds included files. Those must still find each other, so only its name changes. */
    ARRAY(struct alias) folders;
    const char *stuck_name; /* NULL, or one that is also a word of some shader's code, and stays */
    struct arena arena;     /* holds all results */
};

/* Knows this machine's user and host, and the users in the trace's paths. */
struct disguise disguise_create(struct trace *trace);
void disguise_free(struct disguise *disguise);

/* Of any other absolute path, only the last part stays. */
const char *disguise_text(struct disguise *disguise, const char *text);

/* Writes a copy that replays like the original. Code, program binaries and the contents of storage
 * stay as they are. Returns 0 or an errno. */
int disguise_trace(struct disguise *disguise, struct trace *trace, const char *path);

/* Whether it is the text of a shader or kernel. */
bool payload_is_source(const struct call *call, const struct payload *payload);
