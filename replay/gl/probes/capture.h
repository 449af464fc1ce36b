/* Reads and copies storage for the replayer's own use, leaving the program's bindings as they
 * were. */
#pragma once

#include "replay/gl/state.h"

/* As `drain` and `capture` of struct backend. They reach only the context of this thread. */
void replay_gl_drain(void *self);
const char *replay_gl_capture(void *self, struct invocation *invocation,
                              struct capture_target target);

/* An actual buffer, and an offset in it. */
struct buffer_place {
    GLuint buffer;
    uint64_t offset;
};

/* `data` may be NULL. The caller deletes the buffer. */
GLuint replay_gl_make_buffer(const struct context *context, uint64_t size, const void *data);

/* Both see what shaders have written. The second is false if the driver refuses. */
void replay_gl_copy_buffer(const struct context *context, struct buffer_place from,
                           struct buffer_place to, uint64_t size);
bool replay_gl_read_buffer(const struct context *context, struct buffer_place from, uint64_t size,
                           void *contents);
