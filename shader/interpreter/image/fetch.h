/* What reading and sampling an image share. */
#pragma once

#include "shader/interpreter/worker.h"

struct texel {
    double values[TEXEL_CHANNELS];
    double bounds[TEXEL_CHANNELS];
    value_state states[TEXEL_CHANNELS];
};

/* One lane's use of an image. */
struct image_use {
    struct worker *worker;
    const struct operation *operation;
    uint32_t lane;
    const struct image_binding *image;
    const struct place *place;
    value_state doubt; /* from the coordinates; if it is unknown, nothing else here is set */
};

struct image_use image_use_begin(struct worker *worker, const struct operation *operation,
                                 uint32_t lane);

static inline int32_t staged_integer(const struct image_use *use, enum staged number)
{
    return (int32_t)use->worker->rows[number].values[use->lane];
}

static inline bool level_holds(const struct image_level *level, const int64_t position[3])
{
    return (uint64_t)position[0] < level->extent[0] && (uint64_t)position[1] < level->extent[1] &&
           (uint64_t)position[2] < level->extent[2];
}

/* The position must be in the level. `is_access` is false for a look that a driver may not take. */
void fetch_texel(const struct image_use *use, unsigned level, const int64_t position[3],
                 bool is_access, struct texel *texel);

/* Reports a position outside an OpenCL image. */
void report_outside_image(const struct image_use *use, const int64_t position[3],
                          enum action action);

static inline struct texel texel_with_state(value_state state)
{
    return (struct texel){.states = {state, state, state, state}};
}

/* Comes before staged_texel_put() for each active lane. */
void staged_texels_clear(struct worker *worker);
void staged_texel_put(const struct image_use *use, const struct texel *texel);
void texel_swizzle(const struct image_use *use, struct texel *texel);
