/* Where the bytes that a call names lie, in storage and in host memory. */
#pragma once

#include <CL/cl.h>

#include "model/cl/objects.h"

/* The arguments that place a transfer in one memory object. A buffer has an `offset`, or else an
 * `origin` and pitches; an image has an `origin`. */
struct cl_place {
    enum arg_key object;
    enum arg_key offset;
    enum arg_key origin;
    enum arg_key row_pitch;
    enum arg_key slice_pitch;
};

/* What a call that makes an image asks for, and the handle of the object that it is made from.
 * `is_plain` is false if it has mipmaps or samples, whose layout only the driver knows. */
struct cl_image_request {
    struct cl_image image;
    uint64_t parent;
    bool is_plain;
};

bool cl_image_requested(const struct call *call, struct cl_image_request *request);
/* False for an unknown type of image. */
bool cl_image_describe(const cl_image_format *format, const cl_image_desc *description,
                       struct cl_image *described);

/* The reverse, with packed rows and without a buffer. */
cl_image_desc cl_image_description(const struct cl_image *image);

/* All of an image, from its own start. */
struct region cl_image_region(const struct cl_image *image);

/* All of an object, from the start of its root. */
static inline struct region cl_memory_region(const struct cl_memory *memory)
{
    struct region region = region_linear(memory->size);
    region.skip = memory->offset;
    return region;
}

/* From the start of the root; false if it is not within the object. A place with an offset takes
 * the call's size, or else `size`. */
bool cl_place_region(const struct cl_place *place, const struct call *call,
                     const struct cl_memory *memory, uint64_t size, struct region *region);

/* Whether they have a byte in common. Says no if it would take long to find out. */
bool cl_regions_overlap(const struct region *a, const struct region *b);
