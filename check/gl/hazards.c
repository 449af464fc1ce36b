#include "check/gl/hazards.h"

#include <sys/param.h>

#include "check/gl/advice.h"
#include "check/gl/overlap.h"

enum {
    /* The paths whose reads a shader's later write can overtake. */
    SHADER_READS = 1 << GL_PATH_VERTEX | 1 << GL_PATH_ELEMENT | 1 << GL_PATH_UNIFORM |
                   1 << GL_PATH_FETCH | 1 << GL_PATH_IMAGE | 1 << GL_PATH_COUNTER |
                   1 << GL_PATH_STORAGE,
    PIPELINE_WRITES = 1 << GL_PATH_FRAMEBUFFER | 1 << GL_PATH_FEEDBACK,
};

/* An access and the latest overlapping access of a track. */
struct pair {
    const struct gl_step *step;
    const struct gl_access *access;
    const struct gl_track *track;
    const struct span *span;
    bool needs_proof; /* otherwise the bound ranges count */
};

static const struct gl_conflict no_conflict;

static bool is_among(enum gl_path path, unsigned paths)
{
    return paths >> path & 1;
}

static bool is_shader_write(const struct gl_access *access)
{
    return access->resource && access->flags & GL_ACCESS_WRITES;
}

/* This is where shaders are analysed, so it comes after every test that needs no analysis. */
static struct gl_conflict conflict_with_usage(struct pair pair, enum gl_rule rule)
{
    struct facts_cache *facts = gl_facts_of(pair.step->model);
    unsigned flags = pair.access->flags;
    if (flags & GL_ACCESS_DISCARDS)
        flags |= GL_ACCESS_WRITES;
    return (struct gl_conflict){
        pair.track,
        pair.span,
        rule,
        SEVERITY_WARNING,
        gl_track_usage(pair.track, facts),
        gl_usage_of(facts, pair.access->resource, flags),
        .earlier_call = pair.span->call,
    };
}

static bool atomics_commute(struct gl_usage a, struct gl_usage b)
{
    uint32_t operations = a.atomics | b.atomics;
    return (a.uses | b.uses) == USE_ATOMIC && operations != ATOMIC_OTHER &&
           __builtin_popcount(operations) == 1;
}

/* Whether a barrier came between that a reader of the specification might take for the right
 * barrier.
 */
static bool has_plausible_barrier(struct pair pair)
{
    const struct gl_timeline *timeline = pair.track->timeline;
    uint64_t write = pair.span->call.number;
    enum gl_path path = pair.access->path;
    if (path == GL_PATH_COPY_IMAGE || path == GL_PATH_MIPMAP)
        return timeline->last_barrier.number > write;
    bool transfers = path == GL_PATH_FRAMEBUFFER && !(pair.access->flags & GL_ACCESS_WRITES);
    return transfers && (timeline->barriers[GL_PATH_TEXTURE_UPDATE] > write ||
                         timeline->barriers[GL_PATH_PIXEL_BUFFER] > write);
}

/* A shader may have written any part of its range, so only an access to all of it must hit. */
static bool surely_overwrites(struct pair pair)
{
    unsigned flags = pair.access->flags;
    return flags & (GL_ACCESS_WHOLE | GL_ACCESS_MAPS) && !(flags & GL_ACCESS_DISCARDS) &&
           range_covers(pair.access->range, pair.span->range);
}

/* Whether something has been drawn over the write since, so that none of it need be left. */
static bool was_drawn_over(struct pair pair)
{
    GL_TRACK_FOREACH (track, pair.access->storage) {
        if (track->path != GL_PATH_FRAMEBUFFER || !(track->flags & GL_ACCESS_WRITES) ||
            !(track->levels & pair.track->levels))
            continue;
        const struct span *draw = gl_track_overlap(track, pair.access);
        if (draw && draw->call.number > pair.span->call.number &&
            range_covers(draw->range, pair.span->range))
            return true;
    }
    return false;
}

static struct gl_conflict after_shader_write(struct pair pair, struct gl_conflict conflict)
{
    struct gl_usage earlier = conflict.earlier;
    struct gl_usage later = conflict.later;
    bool only_atomics = !((earlier.uses | later.uses) & (USE_READ | USE_WRITE)) &&
                        pair.track->path == pair.access->path;
    if (!later.uses || (only_atomics && atomics_commute(earlier, later)))
        return no_conflict;
    if (pair.span->call.number < pair.track->timeline->completed)
        conflict.rule = GL_RULE_WAIT_WITHOUT_BARRIER;
    else if (only_atomics)
        conflict.rule = GL_RULE_UNORDERED_ATOMICS;
    else if (!gl_usage_reads(later))
        conflict.rule = GL_RULE_WRITE_AFTER_WRITE;

    bool overlaps = conflict.rule == GL_RULE_MISSING_BARRIER ||
                    (conflict.rule == GL_RULE_WRITE_AFTER_WRITE && surely_overwrites(pair));
    if (overlaps && earlier.certain && later.certain && !(earlier.coherent && later.coherent) &&
        !has_plausible_barrier(pair) && !was_drawn_over(pair))
        conflict.severity = SEVERITY_ERROR;
    return conflict;
}

/* Whether the access is a shader's write that could overtake the earlier access, if that is a read.
 */
static bool may_overtake(struct pair pair)
{
    uint32_t levels = pair.track->levels;
    if (!is_shader_write(pair.access) || pair.span->call.number < pair.track->timeline->drained)
        return false;
    /* OpenGL ES gives this bit no power over earlier reads. */
    if (pair.access->path == GL_PATH_COUNTER && pair.step->context->es)
        return false;
    /* A pass that builds a pyramid has every level in its sampler, and reads just one level. */
    return pair.access->levels & levels & -levels;
}

/* The conflict that the pair has unless the right barrier lies between. */
static struct gl_conflict conflict_without_barrier(struct pair pair)
{
    const struct gl_track *track = pair.track;
    bool overtakes = may_overtake(pair);
    if (!track->resource && !overtakes)
        return no_conflict;
    struct gl_conflict conflict = conflict_with_usage(pair, GL_RULE_MISSING_BARRIER);
    if (track->resource && gl_usage_writes(conflict.earlier))
        return after_shader_write(pair, conflict);
    if (!overtakes || !conflict.earlier.uses || !gl_usage_writes(conflict.later))
        return no_conflict;
    conflict.rule =
        is_among(track->path, SHADER_READS) ? GL_RULE_WRITE_AFTER_READ : GL_RULE_WRITE_AFTER_WRITE;
    return conflict;
}

/* What remains of a conflict between bound ranges, given what the track's calls from `since` on
 * really access. A proof never makes a conflict worse. */
static struct gl_conflict narrow(struct pair pair, uint64_t since,
                                 struct gl_conflict (*find)(struct pair pair))
{
    struct gl_conflict conflict = find(pair);
    bool has_shader = pair.access->resource || pair.track->resource || pair.track->reader;
    if (!conflict.track || !pair.needs_proof || !has_shader) {
        conflict.is_proven = conflict.severity == SEVERITY_ERROR;
        return conflict;
    }
    struct proof proof = gl_prove_overlap(pair.step, pair.access, pair.track, pair.span, since);
    if (proof.earlier.number != pair.span->call.number) {
        struct pair older = pair;
        older.span = &(struct span){pair.span->range, proof.earlier};
        conflict = find(older);
        conflict.span = pair.span;
    }
    if (proof.is_complete && proof.conflicts <= CONFLICT_ATOMICS) {
        struct gl_usage first = {conflict.earlier.uses & ~(USE_READ | USE_WRITE),
                                 .atomics = conflict.earlier.atomics};
        struct gl_usage second = {conflict.later.uses & ~(USE_READ | USE_WRITE),
                                  .atomics = conflict.later.atomics};
        if (!proof.conflicts ||
            (atomics_commute(first, second) && pair.track->path == pair.access->path))
            return no_conflict;
    }
    if (conflict.rule == GL_RULE_MISSING_BARRIER && proof.is_complete &&
        !(proof.conflicts & CONFLICT_READ_AFTER_WRITE)) {
        conflict.severity = SEVERITY_WARNING;
        conflict.rule = proof.conflicts & CONFLICT_WRITE_AFTER_WRITE  ? GL_RULE_WRITE_AFTER_WRITE
                        : proof.conflicts & CONFLICT_WRITE_AFTER_READ ? GL_RULE_WRITE_AFTER_READ
                                                                      : GL_RULE_UNORDERED_ATOMICS;
    }
    uint32_t needed = CONFLICT_READ_AFTER_WRITE |
                      (conflict.rule == GL_RULE_MISSING_BARRIER ? 0 : CONFLICT_WRITE_AFTER_WRITE);
    if (!(proof.conflicts & needed))
        conflict.severity = SEVERITY_WARNING;
    conflict.is_proven = proof.conflicts;
    return conflict;
}

/* The driver orders everything else by itself. */
static bool may_need_barrier(const struct gl_model *model, const struct gl_track *track,
                             const struct gl_access *access)
{
    if (track->resource)
        return true;
    return is_shader_write(access) &&
           (is_among(track->path, SHADER_READS) ||
            (gl_checker_of(model)->strict && track->flags & GL_ACCESS_WRITES &&
             is_among(track->path, PIPELINE_WRITES)));
}

static bool is_fragment_only(struct pair pair, struct gl_resource *resource, unsigned flags)
{
    struct facts_cache *facts = gl_facts_of(pair.step->model);
    return flags & GL_ACCESS_FRAGMENT ||
           (resource && gl_resource_usage(resource, facts)->stages == GL_FRAGMENT_SHADER_BIT);
}

static bool is_ordered_by_region(struct pair pair)
{
    const struct gl_access *access = pair.access;
    return pair.track->timeline->region_barriers[access->path] > pair.span->call.number &&
           is_fragment_only(pair, pair.track->resource, pair.track->flags) &&
           (access->path == GL_PATH_FRAMEBUFFER ||
            is_fragment_only(pair, access->resource, access->flags));
}

/* `barrier` is the last barrier in the access's context that serves its path. */
static struct gl_conflict conflict_in_context(struct pair pair, uint64_t barrier)
{
    const struct gl_model *model = pair.step->model;
    const struct gl_access *access = pair.access;
    struct gl_timeline *timeline = pair.track->timeline;
    if (!may_need_barrier(model, pair.track, access))
        return no_conflict;
    pair.span = gl_track_overlap(pair.track, access);
    if (!pair.span)
        return no_conflict;
    if (pair.span->call.number >= barrier && !is_ordered_by_region(pair))
        return narrow(pair, pair.track->resource ? barrier : MAX(barrier, timeline->drained),
                      conflict_without_barrier);
    if (gl_checker_of(model)->advice && conflict_without_barrier(pair).track)
        gl_advice_note_needed(timeline, access->path, pair.span->call.number);
    return no_conflict;
}

/* The last call that bound the object, or what holds it, in the access's context. */
static uint64_t last_binding(const struct gl_step *step, const struct gl_access *access)
{
    const struct gl_context *context = step->context;
    const struct call *call = step->call;
    if (call_has(call, ARG_buffer) || call_has(call, ARG_texture) ||
        call_has(call, ARG_readBuffer) || call_has(call, ARG_srcName) ||
        call_has(call, ARG_readFramebuffer))
        return UINT64_MAX;
    uint64_t bound = access->object->bound_at[context->binder];
    if (access->buffer)
        gl_advance(&bound, access->buffer->object.bound_at[context->binder]);
    if (access->path == GL_PATH_VERTEX || access->path == GL_PATH_ELEMENT)
        gl_advance(&bound, context->vertex_array->object.bound_at[context->binder]);
    if (access->path == GL_PATH_FRAMEBUFFER) {
        gl_advance(&bound, context->draw_framebuffer->object.bound_at[context->binder]);
        gl_advance(&bound, context->read_framebuffer->object.bound_at[context->binder]);
    }
    return bound;
}

/* An upload to one part of an object may have nothing to do with a draw that has all of it bound.
 */
static bool surely_overlap(struct pair pair, struct gl_usage later)
{
    const struct gl_track *track = pair.track;
    bool wrote_all = track->flags & (GL_ACCESS_WHOLE | GL_ACCESS_MAPS);
    bool uses_all = pair.access->flags & (GL_ACCESS_WHOLE | GL_ACCESS_MAPS);
    if (!gl_usage_reads(later))
        return wrote_all ? uses_all : surely_overwrites(pair);
    if (track->resource || is_among(track->path, PIPELINE_WRITES) || uses_all)
        return true;
    return wrote_all &&
           (!pair.access->buffer || range_covers(pair.span->range, pair.access->range));
}

static struct gl_conflict conflict_without_fence(struct pair pair)
{
    struct gl_conflict conflict = conflict_with_usage(pair, GL_RULE_CONTEXT_NO_FENCE);
    struct gl_usage earlier = conflict.earlier;
    struct gl_usage later = conflict.later;
    if (!earlier.uses || !later.uses || !(gl_usage_writes(earlier) || gl_usage_writes(later)) ||
        atomics_commute(earlier, later))
        return no_conflict;
    if (gl_usage_writes(earlier) && earlier.certain && later.certain && surely_overlap(pair, later))
        conflict.severity = SEVERITY_ERROR;
    return conflict;
}

static struct gl_conflict conflict_across_contexts(struct pair pair, uint64_t barrier)
{
    const struct gl_access *access = pair.access;
    struct gl_timeline *own = pair.step->context->timeline;
    struct gl_timeline *other = pair.track->timeline;
    if (!((pair.track->flags | access->flags) & GL_ACCESS_WRITES) ||
        access->flags & GL_ACCESS_DISCARDS)
        return no_conflict;
    pair.span = gl_track_overlap(pair.track, access);
    if (!pair.span)
        return no_conflict;
    uint64_t call = pair.span->call.number;
    if (call >= gl_timeline_follows(own, other))
        return narrow(pair, gl_timeline_follows(own, other), conflict_without_fence);

    /* The specification does not say which of the two contexts issues the barrier. */
    gl_advance(&barrier, other->barriers[access->path]);
    bool lacks_barrier = pair.track->resource && call >= barrier;
    if (pair.track->resource && gl_checker_of(pair.step->model)->advice)
        gl_advice_note_needed(other->barriers[access->path] > call ? other : own, access->path,
                              call);
    if (!(pair.track->flags & GL_ACCESS_WRITES) ||
        (!lacks_barrier && last_binding(pair.step, access) > call))
        return no_conflict;
    struct gl_conflict conflict = conflict_with_usage(
        pair, lacks_barrier ? GL_RULE_WAIT_WITHOUT_BARRIER : GL_RULE_CONTEXT_NO_REBIND);
    bool depends = lacks_barrier
                       ? conflict.later.uses && !atomics_commute(conflict.earlier, conflict.later)
                       : gl_usage_reads(conflict.later);
    return gl_usage_writes(conflict.earlier) && depends ? conflict : no_conflict;
}

static bool is_worse(const struct gl_conflict *conflict, const struct gl_conflict *than)
{
    if (!than->track || conflict->severity != than->severity)
        return !than->track || conflict->severity > than->severity;
    return conflict->earlier_call.number > than->earlier_call.number;
}

struct gl_conflict gl_find_conflict(const struct gl_step *step, const struct gl_access *access,
                                    bool repairing)
{
    struct gl_timeline *timeline = step->context->timeline;
    struct gl_conflict worst = no_conflict;
    bool matters = access->flags & GL_ACCESS_DISCARDS
                       ? gl_checker_of(step->model)->strict
                       : access->flags & (GL_ACCESS_READS | GL_ACCESS_WRITES);
    if (!matters)
        return worst;
    uint64_t barrier = timeline->barriers[access->path];
    if (repairing)
        gl_advance(&barrier, gl_timeline_data(timeline)->repairs[access->path]);
    /* Advice must also see the tracks that the barrier has put in order. */
    uint64_t skip_before = gl_checker_of(step->model)->advice ? 0 : barrier;
    GL_TRACK_FOREACH (track, access->storage) {
        if ((track->timeline == timeline && track->latest < skip_before) ||
            track->path == GL_PATH_CLIENT)
            continue;
        struct pair pair = {step, access, track, NULL, !repairing};
        struct gl_conflict conflict = track->timeline == timeline
                                          ? conflict_in_context(pair, barrier)
                                          : conflict_across_contexts(pair, barrier);
        if (conflict.track && is_worse(&conflict, &worst))
            worst = conflict;
    }
    return worst;
}

static void note_results_read(const struct gl_step *step, const struct gl_access *access)
{
    struct gl_timeline *timeline = step->context->timeline;
    GL_TRACK_FOREACH (track, access->storage) {
        if (track->timeline != timeline || track->latest < timeline->drained ||
            (track->flags & (GL_ACCESS_WRITES | GL_ACCESS_MAPS)) != GL_ACCESS_WRITES)
            continue;
        const struct span *span = gl_track_overlap(track, access);
        if (span)
            gl_timeline_results_read(timeline, span->call.number);
    }
}

static void record_access(const struct gl_step *step, const struct gl_access *access)
{
    unsigned flags = access->flags;
    if (gl_access_awaits_results(access))
        note_results_read(step, access);
    /* What the driver has put in order after the earlier accesses stands for them from now on. */
    if (flags & GL_ACCESS_DISCARDS ||
        (flags & GL_ACCESS_WRITES && flags & (GL_ACCESS_WHOLE | GL_ACCESS_WAITS)))
        gl_history_erase(access, step->call->number);
    if (!(flags & GL_ACCESS_WRITES) &&
        (flags & (GL_ACCESS_READS | GL_ACCESS_WAITS)) != GL_ACCESS_READS)
        return;
    struct call_mark call = call_mark(step->call);
    struct gl_track *track = gl_history_record(step->model, access, step->context->timeline, call);
    if (track->resource && !gl_is_dispatch(call))
        track->shape = gl_draw_shape_of(step);
    else if (access->buffer && flags & GL_ACCESS_WRITES)
        gl_checker_of(step->model)->last_buffer_write = call.number;
}

void gl_record_accesses(const struct gl_step *step, const gl_access_array *accesses)
{
    gl_advance(&gl_checker_of(step->model)->last_access, step->call->number);
    ARRAY_FOREACH (access, accesses)
        record_access(step, access);
}
