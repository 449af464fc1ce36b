#include "check/gl/host.h"

#include <inttypes.h>

#include "check/gl/advice.h"
#include "check/gl/hazards.h"
#include "model/gl/mappings.h"

enum {
    PAGE = 4096,
    /* In a mapping this large the recorder may know only which pages were written. */
    SMALLEST_PAGED = 256 << 10,
};

static struct gl_access host_access(struct gl_buffer *buffer, struct range range, unsigned flags)
{
    return (struct gl_access){
        &buffer->object,        buffer, buffer->storage, range, 1, GL_PATH_CLIENT,
        flags | GL_ACCESS_MAPS, NULL};
}

/* The track's latest command that overlaps the access and that the host has not waited for. */
static const struct span *pending_use(const struct gl_track *track, const struct gl_access *access,
                                      bool repairing)
{
    uint64_t done = track->timeline->drained;
    if (repairing)
        gl_advance(&done, gl_timeline_data(track->timeline)->repaired_finish);
    if (track->flags & GL_ACCESS_MAPS || track->latest < done)
        return NULL;
    const struct span *span = gl_track_overlap(track, access);
    return span && span->call.number >= done ? span : NULL;
}

/* Whether the host had written these bytes for a command that is still pending. */
static bool rewrites_input(const struct gl_access *write, const struct gl_timeline *timeline,
                           const struct span *use)
{
    struct range shared = range_common(write->range, use->range);
    GL_TRACK_FOREACH (track, write->storage) {
        if (track->path != GL_PATH_CLIENT)
            continue;
        SPANS_FOREACH (earlier, &track->spans, shared) {
            if (earlier->call.number >= timeline->drained &&
                earlier->call.number <= use->call.number)
                return true;
        }
    }
    return false;
}

/* A program that streams through one bound range writes beside what its commands use, which is
 * right. So a write counts only if it must have hit, or if it replaces a pending command's input.
 * `outer` is the most that may have been written. */
static struct gl_conflict find_overwritten(const struct gl_model *model,
                                           const struct gl_access *write, struct range outer,
                                           bool repairing)
{
    struct gl_conflict worst = {0};
    GL_TRACK_FOREACH (track, write->storage) {
        const struct span *use = pending_use(track, write, repairing);
        if (!use || worst.severity == SEVERITY_ERROR)
            continue;
        bool hits = track->flags & GL_ACCESS_WHOLE || range_covers(outer, use->range);
        if (!hits && !rewrites_input(write, track->timeline, use))
            continue;
        struct gl_usage usage = gl_track_usage(track, gl_facts_of(model));
        if (usage.uses)
            worst = (struct gl_conflict){track, use, .earlier = usage,
                                         .severity = hits ? SEVERITY_ERROR : SEVERITY_WARNING};
    }
    return worst;
}

/* The latest command from call `since` on that really writes what the access covers. */
static struct gl_conflict find_writer(const struct gl_model *model, const struct gl_access *access,
                                      uint64_t since)
{
    struct gl_conflict latest = {0};
    GL_TRACK_FOREACH (track, access->storage) {
        if ((track->flags & (GL_ACCESS_WRITES | GL_ACCESS_MAPS)) != GL_ACCESS_WRITES)
            continue;
        const struct span *span = gl_track_overlap(track, access);
        if (!span || span->call.number < since)
            continue;
        struct gl_usage usage = gl_track_usage(track, gl_facts_of(model));
        if (gl_usage_writes(usage)) {
            latest = (struct gl_conflict){track, span, .earlier = usage};
            since = span->call.number;
        }
    }
    return latest;
}

/* Returns a new finding with all but its summary, or NULL. */
static struct finding *report_pending(const struct gl_model *model, const struct call *call,
                                      const struct gl_access *access, struct gl_conflict conflict)
{
    if (!conflict.track)
        return NULL;
    struct call_mark earlier = conflict.span->call;
    struct gl_fault fault = {conflict.rule, conflict.severity, call_mark(call),
                             access,        earlier,           conflict.track->resource};
    struct finding *finding = gl_report(model, &fault);
    if (!finding)
        return NULL;
    finding_detail(finding, gl_usage_writes(conflict.earlier) ? "written by" : "read by", earlier,
                   "%s, %s", gl_path_text(conflict.track->path),
                   gl_range_text(access, conflict.span->range, 1).text);
    finding_fix(finding,
                "make a fence with glFenceSync after call %" PRIu64
                ", and wait for it with glClientWaitSync first",
                earlier.number);
    return finding;
}

static void check_write(struct gl_model *model, const struct call *call, struct gl_mapping *mapping,
                        const struct payload *payload)
{
    struct range inside =
        range_common(range_at(payload->offset, payload->size), (struct range){0, mapping->size});
    if (range_is_empty(inside))
        return;
    struct range outer = {mapping->offset + inside.start, mapping->offset + inside.end};
    struct gl_access write = host_access(mapping->buffer, outer, GL_ACCESS_WRITES);
    /* The recorder goes by declarations, so the shaders may show that only the host can have
     * written here. */
    if (payload->role == PAYLOAD_AMBIGUOUS_WRITE && find_writer(model, &write, mapping->call).track)
        return;
    if (mapping->size >= SMALLEST_PAGED &&
        (!inside.start || (mapping->pointer + inside.start) % PAGE == 0) &&
        (inside.end == mapping->size || (mapping->pointer + inside.end) % PAGE == 0))
        write.range = (struct range){outer.start + PAGE, outer.end > PAGE ? outer.end - PAGE : 0};
    if (range_is_empty(write.range))
        return;

    struct gl_conflict conflict = find_overwritten(model, &write, outer, false);
    conflict.rule = GL_RULE_MAPPED_OVERWRITE;
    struct finding *finding = report_pending(model, call, &write, conflict);
    if (finding)
        finding_summary(finding,
                        "%s follows a write by the host to %s of %s, which an earlier command may "
                        "still be using",
                        call->function->name, gl_range_text(&write, outer, 1).text,
                        finding->object);
    /* What fills a whole ring at the start is no one command's input. */
    if (inside.end - inside.start < mapping->size)
        gl_history_record(model, &write, mapping->buffer->group->timelines.items[0],
                          call_mark(call));
    if (!(mapping->access & GL_MAP_COHERENT_BIT))
        spans_put(&gl_mapping_data(mapping)->unflushed,
                  (struct span){write.range, call_mark(call)});
}

void gl_host_check_writes(struct gl_model *model, const struct call *call)
{
    for (size_t i = 0; i < call->entry_payload_count; i++) {
        const struct payload *payload = &call->payloads[i];
        if (payload->role != PAYLOAD_HOST_WRITE && payload->role != PAYLOAD_AMBIGUOUS_WRITE)
            continue;
        struct gl_mapping *mapping = map_get(&model->mappings, payload->origin);
        if (mapping && mapping->access & GL_MAP_PERSISTENT_BIT)
            check_write(model, call, mapping, payload);
    }
}

/* The host takes these bytes of an ordinary mapping for writing, by mapping or flushing them. */
static void check_mapped_write(const struct gl_step *step, const struct gl_mapping *mapping,
                               struct range range)
{
    struct gl_access write = host_access(mapping->buffer, range, GL_ACCESS_WRITES);
    if (range_is_empty(range))
        return;
    if (mapping->access & GL_MAP_UNSYNCHRONIZED_BIT) {
        struct gl_conflict conflict = find_overwritten(step->model, &write, range, false);
        conflict.rule = GL_RULE_UNSYNCHRONIZED_MAP;
        conflict.severity = SEVERITY_WARNING;
        struct finding *finding = report_pending(step->model, step->call, &write, conflict);
        if (finding)
            finding_summary(finding,
                            "%s writes %s of %s through an unsynchronized mapping while an earlier "
                            "command may still be using them",
                            step->call->function->name, gl_range_text(&write, range, 1).text,
                            finding->object);
    }
    gl_history_record(step->model, &write, step->context->timeline, call_mark(step->call));
}

void gl_host_check_map(const struct gl_step *step, struct gl_mapping *mapping)
{
    GLbitfield later = GL_MAP_PERSISTENT_BIT | GL_MAP_FLUSH_EXPLICIT_BIT;
    if ((mapping->access & (GL_MAP_WRITE_BIT | later)) == GL_MAP_WRITE_BIT)
        check_mapped_write(step, mapping, gl_mapping_range(mapping));
}

void gl_host_check_flush(const struct gl_step *step, struct gl_mapping *mapping, struct range range)
{
    if (mapping->access & GL_MAP_PERSISTENT_BIT) {
        struct gl_mapping_data *data = gl_mapping_data(mapping);
        data->was_flushed = true;
        spans_erase(&data->unflushed, range);
    } else {
        check_mapped_write(step, mapping, range);
    }
}

void gl_host_check_access(struct gl_model *model, const struct call *call)
{
    const struct gl_mapping *mapping = map_get(&model->mappings, call_arg(call, ARG_origin));
    uint64_t offset = call_arg(call, ARG_offset);
    if (!mapping || !mapping->writer || offset >= mapping->size)
        return;
    struct gl_access access =
        host_access(mapping->buffer, range_at(mapping->offset + offset, 1), GL_ACCESS_READS);
    struct gl_conflict conflict = find_writer(model, &access, mapping->writer->drained);
    if (!conflict.track || conflict.span->call.number < conflict.track->timeline->drained)
        return;
    /* A program with several frames in flight may be reading a frame that it has waited for. */
    bool sure = conflict.earlier.certain &&
                (conflict.track->flags & GL_ACCESS_WHOLE || !mapping->pipelined);
    conflict.rule = GL_RULE_MAPPED_NO_FENCE;
    conflict.severity = sure ? SEVERITY_ERROR : SEVERITY_WARNING;
    struct finding *finding = report_pending(model, call, &access, conflict);
    if (finding)
        finding_summary(
            finding, "the host %s byte %" PRIu64 " of %s while a command may still be writing it",
            call_arg(call, ARG_wrote) ? "writes" : "reads", access.range.start, finding->object);
}

static void check_unmapped(const struct gl_step *step, const struct gl_access *access)
{
    const struct gl_mapping *mapping = access->buffer->mapping;
    /* Commands on a range of a buffer mind only a mapping of that range. */
    if (access->path == GL_PATH_BUFFER_UPDATE && !step->call->error)
        return;
    struct gl_usage usage = gl_usage_of(gl_facts_of(step->model), access->resource, access->flags);
    struct gl_fault fault = {GL_RULE_USE_WHILE_MAPPED,
                             SEVERITY_ERROR,
                             call_mark(step->call),
                             access,
                             mapping->mark,
                             NULL};
    struct finding *finding = usage.uses ? gl_report(step->model, &fault) : NULL;
    if (!finding)
        return;
    finding_summary(finding, "%s %s %s%s while it is mapped", step->call->function->name,
                    gl_usage_verb(usage), finding->object, gl_path_text(access->path));
    finding_detail(finding, "mapped by", mapping->mark, ", %s",
                   gl_range_text(access, gl_mapping_range(mapping), 1).text);
    finding_fix(finding, "unmap it before call %" PRIu64 ", or map it with GL_MAP_PERSISTENT_BIT",
                step->call->number);
}

static void check_flushed(const struct gl_step *step, const struct gl_access *access)
{
    struct gl_mapping *mapping = access->buffer->mapping;
    struct gl_mapping_data *data = (struct gl_mapping_data *)mapping->observed;
    const struct span *write = data ? spans_first(&data->unflushed, access->range) : NULL;
    /* A program that does flush may just be preparing the next part of a bound range. */
    if (!write || !(access->flags & GL_ACCESS_READS) ||
        (data->was_flushed && !(access->flags & GL_ACCESS_WHOLE) &&
         !range_covers(write->range, access->range)))
        return;
    struct gl_usage usage = gl_usage_of(gl_facts_of(step->model), access->resource, access->flags);
    if (!gl_usage_reads(usage))
        return;
    /* Until 2015 the specification asked for this barrier instead. */
    bool has_barrier = step->context->timeline->barriers[GL_PATH_CLIENT] > mapping->call;
    struct gl_fault fault = {
        GL_RULE_MAPPED_NO_FLUSH, usage.certain && !has_barrier ? SEVERITY_ERROR : SEVERITY_WARNING,
        call_mark(step->call),   access,
        mapping->mark,           NULL};
    struct finding *finding = gl_report(step->model, &fault);
    if (finding) {
        finding_summary(finding, "%s %s %s%s before the host's write to %s was flushed",
                        step->call->function->name, gl_usage_verb(usage), finding->object,
                        gl_path_text(access->path), gl_range_text(access, write->range, 1).text);
        finding_detail(finding, "mapped by", mapping->mark, " without GL_MAP_COHERENT_BIT");
        finding_fix(
            finding, "%sglFlushMappedBufferRange before call %" PRIu64 ", or map it as coherent",
            mapping->access & GL_MAP_FLUSH_EXPLICIT_BIT ? "" : "GL_MAP_FLUSH_EXPLICIT_BIT and ",
            step->call->number);
    }
    spans_erase(&data->unflushed, access->range);
}

void gl_host_check_use(const struct gl_step *step, const struct gl_access *access)
{
    if (!(access->buffer->mapping->access & GL_MAP_PERSISTENT_BIT))
        check_unmapped(step, access);
    else if (!step->call->error)
        check_flushed(step, access);
}

/* A wait without the barrier is no fault yet: the barrier and a second wait may follow before the
 * host reads. It becomes a fault when the bytes are written again or the mapping ends. */
void gl_host_note_completed_write(const struct gl_step *step, struct gl_mapping *mapping,
                                  const struct span *write, const struct gl_point *point)
{
    struct gl_timeline *timeline = mapping->writer;
    struct gl_mapping_data *data = gl_mapping_data(mapping);
    if (write->call.number < point->client_barrier) {
        if (gl_checker_of(step->model)->advice)
            gl_advice_note_needed(timeline, GL_PATH_CLIENT, write->call.number);
        if (!range_is_empty(range_common(write->range, data->unseen_write.range)))
            data->wait_without_barrier = (struct call_mark){0};
        return;
    }
    if (!gl_mapping_needs_barrier(mapping) || data->wait_without_barrier.number ||
        write->call.number < timeline->completed)
        return;
    struct gl_access read = host_access(mapping->buffer, write->range, GL_ACCESS_READS);
    uint64_t since = mapping->call;
    gl_advance(&since, timeline->completed);
    gl_advance(&since, point->client_barrier);
    struct gl_conflict conflict = find_writer(step->model, &read, since);
    if (conflict.track) {
        data->wait_without_barrier = call_mark(step->call);
        data->unseen_write = *conflict.span;
    }
}

void gl_host_check_expired(struct gl_model *model, struct gl_mapping *mapping, struct range range)
{
    struct gl_mapping_data *data = (struct gl_mapping_data *)mapping->observed;
    if (!data)
        return;
    struct span write = data->unseen_write;
    struct call_mark wait = data->wait_without_barrier;
    if (!wait.number || range_is_empty(range_common(range, write.range)))
        return;
    data->wait_without_barrier = (struct call_mark){0};
    struct gl_access read = host_access(mapping->buffer, write.range, GL_ACCESS_READS);
    struct gl_fault fault = {
        GL_RULE_MAPPED_NO_BARRIER, SEVERITY_WARNING, wait, &read, write.call, NULL};
    struct finding *finding = gl_report(model, &fault);
    if (!finding)
        return;
    finding_summary(finding, "%s waits for a write to %s that its persistent mapping need not show",
                    call_mark_name(wait), finding->object);
    finding_detail(finding, "written by", write.call, ", %s",
                   gl_range_text(&read, write.range, 1).text);
    finding_detail(finding, "mapped by", mapping->mark, " without GL_MAP_COHERENT_BIT");
    finding_fix(finding,
                "glMemoryBarrier(GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT) after call %" PRIu64
                " and before the fence or glFinish",
                write.call.number);
}

static bool lacks_client_barrier(const struct gl_step *step)
{
    struct gl_timeline *timeline = step->context->timeline;
    uint64_t since = timeline->barriers[GL_PATH_CLIENT];
    gl_advance(&since, gl_timeline_data(timeline)->repairs[GL_PATH_CLIENT]);
    ARRAY_FOREACH (item, &step->context->group->written) {
        const struct gl_mapping *mapping = *item;
        struct gl_access read =
            host_access(mapping->buffer, gl_mapping_range(mapping), GL_ACCESS_READS);
        if (mapping->writer == timeline && gl_mapping_needs_barrier(mapping) &&
            find_writer(step->model, &read, since > mapping->call ? since : mapping->call).track)
            return true;
    }
    return false;
}

struct gl_repair gl_host_repair(const struct gl_step *step)
{
    struct gl_repair repair = {0};
    enum function_id id = call_id(step->call);
    if ((id == FN_glFenceSync || id == FN_glFinish) && lacks_client_barrier(step))
        repair.barriers = GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT;
    ARRAY_FOREACH (access, &step->model->accesses) {
        unsigned flags = access->flags & ~GL_ACCESS_READS;
        if (flags == (GL_ACCESS_MAPS | GL_ACCESS_WRITES)) {
            struct gl_conflict conflict =
                find_overwritten(step->model, access, access->range, true);
            repair.finish |= conflict.track && conflict.track->timeline == step->context->timeline;
        }
    }
    return repair;
}
