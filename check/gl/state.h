/* What the OpenGL rules keep beside the model. */
#pragma once

#include "check/failures.h"
#include "model/gl/objects/executable.h"
#include "model/gl/timeline.h"

/* A wait for a fence that has not returned, and that could hang. */
struct gl_open_wait {
    struct call_mark call; /* zero if there is none */
    uint64_t fence;
};

struct gl_classified_format {
    GLenum format;
    enum gl_texel_class texels;
};

/* The context of the observer. */
struct gl_checker {
    struct checker *checker;
    struct facts_cache *facts;
    struct prover *prover;
    uint64_t last_series;
    bool advice;
    bool strict;
    uint64_t last_access;       /* the latest call whose accesses were recorded */
    uint64_t last_buffer_write; /* by anything but a draw's shader */
    struct map barrier_sites;   /* struct gl_barrier_site, only for advice */
    struct failures failures;
    uint64_t last_command; /* while failures are pending: the latest call that is no query */
    struct gl_classified_format formats[61]; /* a cache */
    struct gl_open_wait waits[MAX_THREADS];
};

static inline struct gl_checker *gl_checker_of(const struct gl_model *model)
{
    return model->observer.context;
}

static inline struct facts_cache *gl_facts_of(const struct gl_model *model)
{
    return gl_checker_of(model)->facts;
}

static inline bool gl_is_dispatch(struct call_mark call)
{
    return call.number && call.function < FUNCTION_COUNT &&
           functions[call.function].flags & FUNCTION_DISPATCHES;
}

/* For advice: the barriers that serve one path. */
struct gl_path_barriers {
    struct gl_barrier_site *site; /* of the latest */
    uint64_t latest;
    uint64_t needed; /* the last that an access relied on */
};

/* Numbers are those of calls, as in the timeline. */
struct gl_timeline_data {
    struct observer_data base;
    uint64_t repairs[GL_PATH_COUNT]; /* the barriers that gl_check_repair() asked for */
    uint64_t repaired_finish;
    struct gl_path_barriers paths[GL_PATH_COUNT];
};

/* Ranges are bytes of the buffer. */
struct gl_mapping_data {
    struct observer_data base;
    struct spans unflushed;
    bool was_flushed;
    struct span unseen_write; /* a write that `wait_without_barrier` completed */
    struct call_mark wait_without_barrier;
};

/* Both attach the data at its first use. */
struct gl_timeline_data *gl_timeline_data(struct gl_timeline *timeline);
struct gl_mapping_data *gl_mapping_data(struct gl_mapping *mapping);
