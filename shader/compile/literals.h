/* glslang reads a float literal as a double, and computes constant expressions in doubles. A driver
 * uses floats, so its 1.0 - 0.999 is 100 units in the last place from glslang's, and it may fold
 * atan(1.0) with the approximation that it would run. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "shader/compile/compile.h"

/* Appends GLSL with each literal of type float as the exact value of that float. */
void put_with_float_literals(text_buffer *whole, const char *text);

/* The calls that a source makes with constant arguments. */
enum folding {
    FOLDS_APPROXIMATION = 1 << 0,
    FOLDS_JUMP = 1 << 1, /* of a rounded number, as in int(1.0 / 0.1) */
};

/* Zero is an empty one. */
struct literals {
    struct map values;
    unsigned foldings;
};

/* The text must have been preprocessed. */
void literals_add(struct literals *literals, const char *text);
/* Gives DECORATION_FOLDED to the constants that are not among the literals. */
void literals_mark_others(const struct literals *literals, ProtobufCBinaryData *spirv);

/* Whether two modules are the same but for the last bits of floating-point constants. */
bool differ_only_by_rounding(ProtobufCBinaryData first, ProtobufCBinaryData second);

static inline void literals_free(struct literals *literals)
{
    map_free(&literals->values, NULL);
}
