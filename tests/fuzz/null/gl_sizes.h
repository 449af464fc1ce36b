/* How much memory OpenGL 4.6 says that a call touches. */
#pragma once

#include "proto/gl/khronos.h"
#include "tests/fuzz/null/driver.h"

struct pixel_store {
    int64_t alignment, row_length, image_height, skip_pixels, skip_rows, skip_images;
};

/* Both give 0 for what OpenGL refuses. */
int64_t null_gl_type_size(GLenum type);
int64_t null_gl_pixel_size(GLenum format, GLenum type);

/* Touches the pixels of a call that is not compressed. False if it must be refused. */
bool null_gl_touch_pixels(const struct call *call, struct pixel_store store, char *pixels,
                          bool writes);

/* Touches the arrays whose length follows from a name, a type or the function's own name. */
void null_gl_touch_values(const struct call *call);
