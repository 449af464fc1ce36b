/* What the program's windows showed. Frame N ends with the N-th swap of any of them. */
#pragma once

#include "base/map.h"
#include "generated/gl.pb-c.h"
#include "model/access.h"
#include "proto/gl/roles.h"
#include "proto/reader.h"

/* A capture of a frame has this plus its width for an origin. */
#define FRAME_IDENTITY (UINT64_C(1) << 62)

/* Red, green and blue. A frame's top row comes first. */
enum { FRAME_PIXEL_SIZE = 3 };

struct shown_frame {
    uint64_t swap; /* the call's number */
    uint32_t width;
    uint32_t height;
};

struct frames {
    ARRAY(struct shown_frame) list; /* from frame 1 */
    struct map early_sizes;         /* Pb__GlSize, by call */
};

static inline bool call_ends_frame(const struct call *call)
{
    return gl_call_role(call) == GL_ROLE_SWAP && call->phase & CALL_RETURNS && !call->error &&
           gl_window_call_succeeded(call);
}

/* Needs no pass over the trace, and so counts those that failed too. */
uint64_t frames_count_swaps(const struct trace_summary *summary);

/* Reads the whole trace if it has a swap, and leaves it at its start. */
struct frames frames_read(struct trace *trace);
void frames_free(struct frames *frames);

/* The size at which the program draws after a call that makes a surface current or swaps it, or
 * NULL if that stays the same. `noted` is the call's own, and may be NULL: the recorder sees a
 * resize only at the end of the first frame that was drawn for it. */
const Pb__GlSize *frames_size_after(const struct frames *frames, const struct call *call,
                                    const Pb__GlSize *noted);

/* Zero unless the payload is a capture of a frame. */
struct image frame_image(const struct payload *payload);
