/* What an acquire or a release does to contents. */
#include <sys/param.h>

#include "model/execution/cl/cl.h"
#include "model/sharing/sharing.h"

enum { BGRA_SIZE = 4, BGRA_RED = 2 };

static void swap_ends(uint8_t *pixel)
{
    uint8_t blue = pixel[0];
    pixel[0] = pixel[BGRA_RED];
    pixel[BGRA_RED] = blue;
}

static void swap_red_and_blue(struct execution *execution, const struct effect *effect)
{
    struct device_memory *memory = effect_memory(execution, effect);
    if (!memory)
        return;
    uint64_t end = MIN(region_extent(&effect->region), memory->size);
    for (uint64_t at = effect->region.skip; at + BGRA_SIZE <= end; at += BGRA_SIZE) {
        swap_ends(memory->data + at);
        swap_ends(memory->states + at);
    }
}

/* `pair` is a read of one name and a write of the other. */
static void move_contents(struct execution *execution, const struct call *call,
                          struct effect pair[2])
{
    bool acquires = storage_api(&pair[0].storage) == API_GL;
    struct image *in_cl = &pair[acquires].storage.image;
    const struct image *in_gl = &pair[!acquires].storage.image;
    struct image bytes = gl_image_of_cl(
        &(struct cl_image){.channel_order = in_cl->channels, .channel_type = in_cl->type});
    bool is_same = bytes.channels == in_gl->channels && bytes.type == in_gl->type;
    bool is_swapped = bytes.channels == GL_BGRA && in_gl->channels == GL_RGBA &&
                      bytes.type == in_gl->type && image_pixel_size(in_gl) == BGRA_SIZE;
    pair[0].is_exact = is_same || is_swapped || !in_gl->width;
    if (is_same)
        *in_cl = *in_gl;
    command_apply(execution, call, &(effect_array){.items = pair, .count = 2});
    if (is_swapped)
        swap_red_and_blue(execution, &pair[1]);
}

bool cl_follow_handover(struct execution *execution, const struct call *call,
                        const effect_array *effects)
{
    if (call_id(call) != FN_clEnqueueAcquireGLObjects &&
        call_id(call) != FN_clEnqueueReleaseGLObjects)
        return false;
    for (size_t i = 0; i < effects->count; i++) {
        const struct effect *from = &effects->items[i];
        bool is_pair =
            from->mode & ACCESS_READS && i + 1 < effects->count && from[1].mode & ACCESS_WRITES;
        if (is_pair)
            move_contents(execution, call, (struct effect[]){from[0], from[1]});
        execution->contents.losses += !is_pair;
        i += is_pair;
    }
    return true;
}
