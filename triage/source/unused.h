/* Finds the functions, types and variables of a source that nothing uses. */
#pragma once

#include "base/map.h"
#include "triage/source/outline.h"

/* What is used from outside a source. Zero is nothing. */
struct source_roots {
    struct map names;
    bool has_interface; /* the inputs, outputs, uniforms and blocks of GLSL */
};

void source_roots_add(struct source_roots *roots, const char *name, size_t length);
bool source_roots_have(const struct source_roots *roots, struct token name);
/* Adds what the source declares but leaves to another source to define. */
void source_roots_add_imports(struct source_roots *roots, const char *text);

/* Sets `is_unused` and `has_effects`. What only unused statements without effects use is unused. */
void outline_find_unused(struct outline *outline, const struct source_roots *roots);

/* Without what is unused and has no effects; inside functions only if `is_thorough`. The caller
 * frees it. */
char *source_without_unused(const char *text, const struct source_roots *roots, bool is_thorough);
