/* A program's small integer and boolean uniforms, which often choose what its shaders touch, as in
 * `if (debug) log[i] = x`. Each combination of their values is a variant, and an access carries the
 * number of the variant that it ran with. Variant 0 says nothing of the values. */
#pragma once

#include "model/gl/model.h"
#include "shader/facts.h"

struct gl_switch {
    const Pb__GlVariable *uniform;
    uint16_t seen; /* a bit for each value that it has had */
};

/* Starts zeroed. It points into the reflection that it was given. */
struct gl_variants {
    ARRAY(struct gl_switch) switches;
    ARRAY(uint64_t) states; /* of variant 1 and later, with four bits for each switch */
    uint64_t state;
    unsigned current;
};

void gl_variants_init(struct gl_variants *variants, const Pb__GlProgram *program);
void gl_variants_free(struct gl_variants *variants);

/* Follows glUniform. UINT64_MAX is a value that is not known. */
void gl_variants_set(struct gl_variants *variants, uint64_t location, uint64_t value);

/* Gives the source the variant's known values of the switches that its facts name. */
void gl_variant_describe(const struct gl_variants *variants, unsigned variant,
                         const Pb__SourceFacts *facts, Pb__Source *source, struct arena *arena);
