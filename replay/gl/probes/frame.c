#include "replay/gl/probes/frame.h"

#include "model/gl/frames.h"
#include "replay/gl/surfaces.h"

/* OpenGL ES need not give fewer channels than four. */
enum { READ_PIXEL_SIZE = 4 };

/* Drops the alpha, which a window does not show, and puts the top row first. */
static void convert(uint8_t *frame, const uint8_t *pixels, size_t width, size_t height)
{
    for (size_t y = height; y-- > 0;) {
        for (size_t x = 0; x < width; x++, frame += FRAME_PIXEL_SIZE)
            memcpy(frame, pixels + (y * width + x) * READ_PIXEL_SIZE, FRAME_PIXEL_SIZE);
    }
}

const char *replay_gl_capture_frame(struct gl_replay *self, struct invocation *invocation)
{
    const struct lowered_surface *surface = lowering_swapped_surface(&invocation->lowering);
    if (!surface)
        return "nothing has drawn to the window";
    uint64_t count = (uint64_t)surface->width * surface->height;
    uint8_t *pixels = invocation_alloc(invocation, count * READ_PIXEL_SIZE);
    uint8_t *frame = invocation_alloc(invocation, count * FRAME_PIXEL_SIZE);
    struct surface_visit visit;
    if (!pixels || !frame || !replay_gl_begin_visit(&visit, self, surface))
        return "the driver does not let the window be read, as when another thread draws to it";
    DRIVER(glReadPixels)(0, 0, surface->width, surface->height, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    bool has_read = !replay_gl_refused();
    replay_gl_end_visit(&visit);
    if (!has_read)
        return UNREADABLE_STORAGE;
    convert(frame, pixels, surface->width, surface->height);
    invocation_capture(invocation, (struct capture_target){FRAME_IDENTITY + surface->width, 0},
                       frame, count * FRAME_PIXEL_SIZE);
    return NULL;
}
