#include "model/gl/frames.h"

#include "proto/note.h"

struct window {
    Pb__GlSize size;       /* as last noted */
    ARRAY(uint64_t) calls; /* the last swap, and those that have made it current since */
    struct map targeted;   /* the sizes that the program has drawn for since the last resize */
};

struct reader {
    struct frames frames;
    struct map windows;  /* by handle */
    struct map surfaces; /* the handle that each thread draws to */
    struct arena arena;
};

uint64_t frames_count_swaps(const struct trace_summary *summary)
{
    uint64_t count = 0;
    for (size_t i = 0; i < summary->function_count; i++) {
        if (summary->functions[i].function->role == GL_ROLE_SWAP)
            count += summary->functions[i].calls;
    }
    return count;
}

static void window_destroy(void *value)
{
    struct window *window = value;
    if (!window)
        return;
    ARRAY_FREE(&window->calls);
    map_free(&window->targeted, NULL);
    free(window);
}

static struct window *window_of(struct reader *reader, uint64_t handle)
{
    struct window *window = map_get(&reader->windows, handle);
    if (!window)
        map_put(&reader->windows, handle, window = memory_zeroed(sizeof *window));
    return window;
}

static void target(struct window *window, uint32_t width, uint32_t height)
{
    map_put(&window->targeted, (uint64_t)width << 32 | height, window);
}

static bool is_targeted(const struct window *window, const Pb__GlSize *size)
{
    return map_get(&window->targeted, (uint64_t)size->width << 32 | size->height);
}

static void resize(struct window *window, const Pb__GlSize *size)
{
    if (size->width == window->size.width && size->height == window->size.height)
        return;
    /* A viewport starts at the window's size. */
    bool is_known = !window->calls.count || is_targeted(window, size);
    map_free(&window->targeted, NULL);
    if (is_known)
        target(window, size->width, size->height);
    window->size = *size;
}

static const Pb__GlSize *noted_size(struct reader *reader, const struct call *call)
{
    arena_clear(&reader->arena);
    const Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, &reader->arena);
    return note ? note->draw_size : NULL;
}

static void make_current(struct reader *reader, const struct call *call)
{
    const Pb__GlSize *size = noted_size(reader, call);
    uint64_t handle = gl_call_draw_surface(call);
    if (!size || !handle) {
        map_remove(&reader->surfaces, call->thread);
        return;
    }
    map_put(&reader->surfaces, call->thread, word_to_pointer(handle));
    struct window *window = window_of(reader, handle);
    resize(window, size);
    ARRAY_PUSH(&window->calls, call->number);
}

/* A resize may also come after the frame was drawn, as while the swap waits for the display. The
 * program's viewports tell which it was, unless they never had the window's size. */
static void swap(struct reader *reader, const struct call *call)
{
    struct window *window = window_of(reader, call->args[1]);
    const Pb__GlSize *noted = noted_size(reader, call);
    const Pb__GlSize *drawn = &window->size;
    if (noted && (is_targeted(window, noted) || !is_targeted(window, drawn))) {
        drawn = noted;
        ARRAY_FOREACH (number, &window->calls)
            free(map_put(&reader->frames.early_sizes, *number, memory_copy(noted, sizeof *noted)));
    }
    ARRAY_PUSH(&reader->frames.list,
               (struct shown_frame){call->number, drawn->width, drawn->height});
    if (noted)
        resize(window, noted);
    window->calls.count = 0;
    ARRAY_PUSH(&window->calls, call->number);
}

static void follow_drawing(struct reader *reader, const struct call *call)
{
    enum function_id id = call_id(call);
    if (id != FN_glViewport && id != FN_glBlitFramebuffer && id != FN_glBlitNamedFramebuffer)
        return;
    uint64_t handle = word_from_pointer(map_get(&reader->surfaces, call->thread));
    if (handle)
        target(window_of(reader, handle), call_arg_or(call, ARG_width, call_arg(call, ARG_dstX1)),
               call_arg_or(call, ARG_height, call_arg(call, ARG_dstY1)));
}

static void follow(struct reader *reader, const struct call *call)
{
    enum gl_role role = gl_call_role(call);
    if (call_ends_frame(call))
        swap(reader, call);
    else if (role == GL_ROLE_MAKE_CURRENT && call->result)
        make_current(reader, call);
    else if (role == GL_ROLE_CREATE_WINDOW || role == GL_ROLE_CREATE_PBUFFER)
        window_destroy(map_remove(&reader->windows, call->result));
    else
        follow_drawing(reader, call);
}

struct frames frames_read(struct trace *trace)
{
    struct reader reader = {0};
    if (!frames_count_swaps(trace_summary(trace)))
        return reader.frames;
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));) {
        if (call->phase & CALL_RETURNS && !call->error)
            follow(&reader, call);
    }
    trace_seek(trace, 0);
    map_free(&reader.windows, window_destroy);
    map_free(&reader.surfaces, NULL);
    arena_release(&reader.arena);
    return reader.frames;
}

void frames_free(struct frames *frames)
{
    ARRAY_FREE(&frames->list);
    map_free(&frames->early_sizes, free);
}

const Pb__GlSize *frames_size_after(const struct frames *frames, const struct call *call,
                                    const Pb__GlSize *noted)
{
    const Pb__GlSize *early = map_get(&frames->early_sizes, call->number);
    return early ? early : noted;
}

struct image frame_image(const struct payload *payload)
{
    uint64_t width = payload->origin - FRAME_IDENTITY;
    if (payload->role != PAYLOAD_CAPTURE || !width || width > UINT32_MAX || payload->offset ||
        !payload->size || payload->size % (width * FRAME_PIXEL_SIZE))
        return (struct image){0};
    uint64_t height = payload->size / (width * FRAME_PIXEL_SIZE);
    return (struct image){API_GL, GL_RGB, GL_UNSIGNED_BYTE, width, height, 1};
}
