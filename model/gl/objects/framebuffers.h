/* Framebuffers, the switches that decide what a draw does to them, and accesses through them. */
#pragma once

#include "model/gl/step.h"

/* The attachment that glReadPixels, glCopyTex* or a blit reads. `flags` are added to the read. */
void gl_access_read_buffer(const struct gl_step *step, const struct gl_framebuffer *framebuffer,
                           unsigned flags);

/* The attachments that a draw reaches. */
void gl_access_draw_buffers(const struct gl_step *step);
