/* The text of shaders and kernels. */
#pragma once

#include "viewer/walk.h"

/* The text lasts until the walk's next call, and may hold any byte. */
struct source_text {
    const char *title; /* "compute shader", or an included file's path */
    const char *text;  /* NULL for SPIR-V */
    size_t size;
};

typedef ARRAY(struct source_text) source_array;

/* Adds the sources of a shader, program or kernel in the walk's call. Other objects have none. */
void sources_of_object(source_array *sources, struct walk *walk, const struct named *object);

/* Adds the sources that the walk's call runs, and returns the kernel or first program. Its noun is
 * NULL if the call runs none. `sources` may be NULL. */
struct named sources_of_call(source_array *sources, struct walk *walk);

/* With titles and line numbers. */
void put_sources(text_buffer *text, const source_array *sources);

/* Lines of text, escaped, each ended by a newline. */
void put_source_text(text_buffer *text, const struct source_text *source, bool numbered);
