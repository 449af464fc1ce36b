/* An image as a launch sees it. */
#pragma once

#include <float.h>
#include <math.h>

#include "shader/interpreter/device_memory.h"
#include "shader/layout/layout.h"

enum { TEXEL_CHANNELS = 4, MAX_IMAGE_LEVELS = 20, MAX_TEXEL_SIZE = 16 };

struct texel_channel {
    struct scalar scalar; /* has no bits if the format lacks the channel */
    uint8_t offset;
    bool repeats_red; /* as luminance and intensity do */
    double scale;     /* the stored value that stands for 1, or 0 if it is not normalised */
};

struct texel_format {
    uint32_t size; /* zero for one that is not supported */
    bool is_srgb;
    struct texel_channel channels[TEXEL_CHANNELS]; /* red, green, blue, alpha */
};

/* Only the channels and the type of `image` count. */
struct texel_format texel_format_of(const struct image *image, bool is_srgb);

/* A driver may keep a channel of under eight bits in more, and a depth of 32 bits in 16. */
static inline double texel_storage_error(const struct texel_channel *channel)
{
    return channel->scale == 0          ? 0
           : channel->scalar.bits < 8   ? 0.25 / channel->scale
           : channel->scalar.bits == 32 ? 0x1p-16
                                        : 0;
}

/* A driver may take a denormal for zero: GL 4.6 section 2.3.4. */
static inline double texel_flush_error(const struct texel_channel *channel, double value)
{
    bool is_small = channel->scalar.encoding == ENCODING_FLOAT && channel->scalar.bits < 32;
    return fabs(value) < (is_small ? 0x1p-14 : FLT_MIN) ? fabs(value) : 0;
}

/* What a shader sees. Of a channel that the format lacks, that is 0, or 1 for alpha. */
double texel_decode(const struct texel_format *format, int index, const uint8_t *texel);
/* Changes only the channel's own bits. Returns how far a driver's stored value may lie from ours,
 * given how far its input may. */
double texel_encode(const struct texel_format *format, int index, double value, double bound,
                    uint8_t *texel);

/* Both take one texel at `offset`, and bytes in a format that may be another. */
void texel_write(struct device_memory *memory, uint64_t offset, const struct texel_format *format,
                 const uint8_t *texel, const struct texel_format *given);
void texel_compare(const struct device_memory *memory, uint64_t offset,
                   const struct texel_format *format, const uint8_t *actual,
                   const struct texel_format *given, struct comparison *comparison);

/* For free texels in their own format: see freedom_compare_variation(). */
void texels_compare_variation(const struct device_memory *memory, struct range range,
                              const struct texel_format *format, const uint8_t *actual,
                              struct comparison *comparison);

enum wrap_mode {
    WRAP_REPEAT,
    WRAP_MIRRORED_REPEAT,
    WRAP_CLAMP_TO_EDGE,
    WRAP_CLAMP_TO_BORDER,
    WRAP_MIRROR_CLAMP_TO_EDGE,
    WRAP_NONE, /* a coordinate outside the image is a fault */
};

enum mipmap_filter { MIPMAP_NONE, MIPMAP_NEAREST, MIPMAP_LINEAR };

struct sampler_state {
    enum wrap_mode wraps[3];
    bool is_unnormalised;
    bool magnifies_linearly;
    bool minifies_linearly;
    enum mipmap_filter mipmap_filter;
    float min_level;
    float max_level;
    float level_bias;
    unsigned comparison; /* enum relation: where the reference passes */
    double border[TEXEL_CHANNELS];
};

/* Layers, and the faces of a cube, follow the dimensions that are filtered. */
struct image_level {
    struct device_memory *memory; /* NULL if its contents are unknown */
    uint64_t offset;
    uint32_t extent[3];
    uint64_t row_pitch;
    uint64_t slice_pitch;
};

enum { SWIZZLE_ZERO = TEXEL_CHANNELS, SWIZZLE_ONE };

struct image_binding {
    struct texel_format format;
    unsigned dimensions; /* that are filtered: 2 for a cube */
    bool is_cube;
    unsigned level_count; /* zero if nothing usable is bound: then reads give zeros */
    struct image_level levels[MAX_IMAGE_LEVELS];
    struct sampler_state sampler; /* OpenGL's, with the next */
    uint8_t swizzle[TEXEL_CHANNELS];
    uint32_t channel_order; /* OpenCL's, with the next */
    uint32_t channel_type;
};
