/* The rules on storage that OpenGL and OpenCL share. A checker must observe both models. */
#pragma once

#include "model/sharing/sharing.h"

/* The latest command of OpenCL that did one thing to a share. */
struct share_use {
    struct call_mark call; /* zero if there is none */
    struct cl_stamp stamp;
    bool is_certain;
};

struct share_data {
    struct observer_data base;
    struct call_mark acquire;  /* the last, or zero */
    uint64_t implicit_context; /* of that acquire */
    struct share_use read;     /* both since that acquire, or since one whose release is pending */
    struct share_use write;
    bool is_repaired; /* GPUSYNC_SYNC=fix has waited for the release since that acquire */
    struct call_mark redefinition; /* of the OpenGL object, or zero */
};

/* Attaches the data at its first use. */
struct share_data *share_data(struct share *share);

/* in_cl.c: for the command at hand, whose clock is the working one. */
void cl_check_sharing(struct cl_model *model, struct cl_stamp stamp);
/* For an acquire: whether a glFinish in its thread would repair a fault. */
bool cl_acquire_lacks_finish(struct cl_model *model);

/* in_gl.c */
void gl_check_sharing(const struct gl_step *step, const struct gl_access *access);
/* The handle of a queue whose clFinish would repair a fault of the access, or zero. Each is asked
 * for once. */
uint64_t gl_access_lacks_finish(const struct gl_step *step, const struct gl_access *access);
