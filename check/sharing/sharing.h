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
    struct share_use read;     /* both since that acquire */
    struct share_use write;
    struct call_mark redefinition; /* of the OpenGL object, or zero */
};

/* Attaches the data at its first use. */
struct share_data *share_data(struct share *share);

/* in_cl.c: for the command at hand, whose clock is the working one. */
void cl_check_sharing(struct cl_model *model, struct cl_stamp stamp);

/* in_gl.c */
void gl_check_sharing(const struct gl_step *step, const struct gl_access *access);
