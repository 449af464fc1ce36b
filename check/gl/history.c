#include "check/gl/history.h"

#include "base/hash.h"
#include "check/gl/state.h"

/* Past these limits the oldest accesses are forgotten, which may hide a hazard but never invents
 * one. */
enum { MAX_TRACKS = 64, MAX_SPANS = 1024 };

static void drop_reader(struct gl_track *track)
{
    if (track->reader)
        gl_executable_release(track->reader->executable);
    track->reader = NULL;
}

static void track_release(struct gl_track *track)
{
    drop_reader(track);
    if (track->resource)
        gl_executable_release(track->resource->executable);
    spans_free(&track->spans);
}

static void destroy_history(struct observer_data *data)
{
    struct gl_history *history = (struct gl_history *)data;
    ARRAY_FOREACH (track, &history->tracks)
        track_release(track);
    ARRAY_FREE(&history->tracks);
    free(history);
}

/* The driver orders an upload or a draw's output by itself. */
static void note_forgotten(struct gl_history *history, const struct gl_track *track, uint64_t last)
{
    struct span *all = &history->forgotten[track->resource != NULL];
    if (!track->resource && track->flags & GL_ACCESS_WRITES)
        return;
    SPANS_FOREACH (span, &track->spans, RANGE_ALL) {
        if (span->call.number > last)
            continue;
        all->range = all->call.number ? range_hull(all->range, span->range) : span->range;
        gl_advance(&all->call.number, span->call.number);
    }
}

bool gl_history_may_hide_conflict(const struct gl_step *step, const struct gl_access *access)
{
    const struct gl_history *history = (const struct gl_history *)access->storage->observed;
    if (!history || access->flags & GL_ACCESS_DISCARDS)
        return false;
    const struct gl_timeline *timeline = step->context->timeline;
    uint64_t barrier = timeline->barriers[access->path];
    const struct span *read = &history->forgotten[false];
    const struct span *write = &history->forgotten[true];
    return (write->call.number > barrier && range_overlaps(write->range, access->range)) ||
           (read->call.number > barrier && read->call.number >= timeline->drained &&
            access->resource && access->flags & GL_ACCESS_WRITES &&
            range_overlaps(read->range, access->range));
}

static struct gl_track *add_track(struct gl_history *history, const struct gl_track *like)
{
    if (like->resource)
        like->resource->executable->references++;
    if (history->tracks.count < MAX_TRACKS) {
        ARRAY_PUSH(&history->tracks, *like);
        return &history->tracks.items[history->tracks.count - 1];
    }
    struct gl_track *oldest = history->tracks.items;
    ARRAY_FOREACH (track, &history->tracks) {
        if (track->latest < oldest->latest)
            oldest = track;
    }
    note_forgotten(history, oldest, UINT64_MAX);
    track_release(oldest);
    *oldest = *like;
    return oldest;
}

static struct gl_track *find_track(const struct gl_access *access, struct gl_timeline *timeline)
{
    struct gl_storage *storage = access->storage;
    struct gl_resource *resource = access->flags & GL_ACCESS_WRITES ? access->resource : NULL;
    unsigned flags = access->flags & ~(GL_ACCESS_DISCARDS | GL_ACCESS_WAITS);
    if (!resource)
        flags &= (1U << GL_ACCESS_VARIANT_SHIFT) - 1;
    GL_TRACK_FOREACH (track, storage) {
        if (track->resource == resource && track->path == access->path && track->flags == flags &&
            track->levels == access->levels && track->timeline == timeline)
            return track;
    }
    if (!storage->observed) {
        storage->observed = memory_zeroed(sizeof(struct gl_history));
        storage->observed->destroy = destroy_history;
    }
    struct gl_track like = {timeline, resource, access->path, flags, .levels = access->levels};
    return add_track((struct gl_history *)storage->observed, &like);
}

static void forget_older_half(struct gl_history *history, struct gl_track *track)
{
    uint64_t earliest = track->latest;
    SPANS_FOREACH (span, &track->spans, RANGE_ALL) {
        if (span->call.number < earliest)
            earliest = span->call.number;
    }
    uint64_t last = earliest + (track->latest - earliest) / 2;
    note_forgotten(history, track, last);
    spans_forget(&track->spans, last);
}

struct gl_draw_shape gl_draw_shape_of(const struct gl_step *step)
{
    const struct call *call = step->call;
    const struct gl_context *context = step->context;
    uint64_t seed = (uint64_t)context->vertex_array->object.name << 16 | call_id(call);
    return (struct gl_draw_shape){
        hash_bytes(call->args, call->function->param_count * sizeof *call->args, seed).low,
        {context->viewport[0], context->viewport[1]}};
}

struct gl_track *gl_history_record(const struct gl_model *model, const struct gl_access *access,
                                   struct gl_timeline *timeline, struct call_mark call)
{
    struct gl_checker *checker = gl_checker_of(model);
    struct gl_track *track = find_track(access, timeline);
    if (!track->series)
        track->series = ++checker->last_series;
    if (access->resource && gl_is_dispatch(call))
        prover_note_launch(checker->prover, track->series, call);
    else
        track->latest_draw = call.number;
    if (!track->latest && !track->resource && access->resource) {
        track->reader = access->resource;
        track->reader->executable->references++;
        track->reader_flags = access->flags;
    } else if (track->reader != access->resource || track->reader_flags != access->flags) {
        drop_reader(track);
    }
    if (spans_count(&track->spans) >= MAX_SPANS)
        forget_older_half((struct gl_history *)access->storage->observed, track);
    gl_advance(&track->latest, call.number);
    spans_put(&track->spans, (struct span){access->range, call});
    return track;
}

void gl_history_erase(const struct gl_access *access, uint64_t call)
{
    GL_TRACK_FOREACH (track, access->storage) {
        if (!(track->levels & ~access->levels))
            spans_erase(&track->spans, access->range);
        if (!spans_count(&track->spans))
            track->emptied = call;
    }
}

struct gl_usage gl_track_usage(const struct gl_track *track, struct facts_cache *facts)
{
    return track->reader ? gl_usage_of(facts, track->reader, track->reader_flags)
                         : gl_usage_of(facts, track->resource, track->flags);
}

const struct span *gl_track_overlap(const struct gl_track *track, const struct gl_access *access)
{
    const struct span *latest = NULL;
    if (!(track->levels & access->levels))
        return NULL;
    SPANS_FOREACH (span, &track->spans, access->range) {
        if (!latest || span->call.number > latest->call.number)
            latest = span;
    }
    return latest;
}
