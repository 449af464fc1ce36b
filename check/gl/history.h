/* The accesses to one storage that later accesses may conflict with. Its size has a fixed bound. */
#pragma once

#include "model/gl/objects/executable.h"
#include "model/gl/timeline.h"

/* What decides where a draw's invocations lie, besides its vertices' data and its uniforms. */
struct gl_draw_shape {
    uint64_t arguments; /* a hash, with the vertex array */
    uint64_t viewport[2];
};

struct gl_draw_shape gl_draw_shape_of(const struct gl_step *step);

/* The accesses that are alike in all but their range and their call. An access to a resource that
 * may be written has a track of its own, so that its shader need not be analysed yet. */
struct gl_track {
    struct gl_timeline *timeline;
    struct gl_resource *resource; /* holds a reference to its executable; may be NULL */
    enum gl_path path;
    unsigned flags;
    uint32_t levels;
    uint64_t latest; /* no span has a later call */
    struct spans spans;
    /* Reads share a track. While they are all of one resource and variant, these say which. */
    struct gl_resource *reader; /* holds a reference too */
    unsigned reader_flags;
    /* A span keeps only its latest call. These tell of the others. */
    uint64_t series;            /* of its dispatches: see prover_note_launch() */
    uint64_t latest_draw;       /* or any other call that is no dispatch */
    uint64_t emptied;           /* the last call that erased all its spans */
    struct gl_draw_shape shape; /* of the latest draw that may have written `resource` */
};

/* The observer's data of a storage. */
struct gl_history {
    struct observer_data base;
    ARRAY(struct gl_track) tracks;
    /* Covers what the limits made it forget, by whether that was a shader's write. */
    struct span forgotten[2];
};

/* Returns the access's track. */
struct gl_track *gl_history_record(const struct gl_model *model, const struct gl_access *access,
                                   struct gl_timeline *timeline, struct call_mark call);

/* Drops what is known of the texels or bytes that the access covers. */
void gl_history_erase(const struct gl_access *access, uint64_t call);

/* Whether the access could have a conflict with one that was forgotten. */
bool gl_history_may_hide_conflict(const struct gl_step *step, const struct gl_access *access);

/* What the track's accesses really do. */
struct gl_usage gl_track_usage(const struct gl_track *track, struct facts_cache *facts);

/* The latest span of the track that the access overlaps, or NULL. */
const struct span *gl_track_overlap(const struct gl_track *track, const struct gl_access *access);

#define GL_TRACK_FOREACH(track, storage) \
    if ((storage)->observed)             \
        ARRAY_FOREACH (track, &((struct gl_history *)(storage)->observed)->tracks)
