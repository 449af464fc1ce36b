/* When OpenGL may use shared storage again. */
#include <inttypes.h>

#include "check/gl/overlap.h"
#include "check/gl/rules.h"
#include "check/sharing/sharing.h"

/* An access of OpenGL that overlaps a share. */
struct use {
    const struct gl_step *step;
    const struct gl_access *access;
    struct share *share;
    struct gl_usage usage;
    bool may_miss; /* a shader has other levels or faces bound too */
};

static enum likelihood find_use(const struct use *use)
{
    if (!use->access->resource)
        return SURELY_HAPPENS;
    enum likelihood found = gl_find_use(use->step, use->access->resource, use->usage.uses);
    return found && use->may_miss ? MAY_HAPPEN : found;
}

static struct finding *report(const struct use *use, enum gl_rule rule, enum severity gravest)
{
    enum likelihood likelihood = find_use(use);
    if (!likelihood)
        return NULL;
    enum severity severity = severity_if(likelihood);
    struct gl_fault fault = {rule, severity < gravest ? severity : gravest,
                             call_mark(use->step->call), use->access,
                             .earlier = use->share->handover};
    return gl_report(use->step->model, &fault);
}

static void detail_handover(struct finding *finding, const char *heading, const struct share *share)
{
    const struct cl_object *object = &share->memory->object;
    finding_detail(finding, heading, share->handover, ", as OpenCL's %s %" PRIu64,
                   cl_object_noun(object), object->number);
}

static void report_acquired(const struct use *use)
{
    const struct call *call = use->step->call;
    bool only_reads = use->share->memory->flags & CL_MEM_READ_ONLY && !gl_usage_writes(use->usage);
    struct finding *finding =
        report(use, GL_RULE_USE_WHILE_ACQUIRED, only_reads ? SEVERITY_WARNING : SEVERITY_ERROR);
    if (!finding)
        return;
    finding_summary(finding, "%s %s %s%s while OpenCL has it acquired", call->function->name,
                    gl_usage_verb(use->usage), finding->object, gl_path_text(use->access->path));
    detail_handover(finding, "acquired by", use->share);
    finding_fix(finding, "clEnqueueReleaseGLObjects, and wait for it, before call %" PRIu64,
                call->number);
}

static void report_unwaited(const struct use *use, const struct share_use *earlier)
{
    const struct call *call = use->step->call;
    const struct share *share = use->share;
    const struct cl_model *cl = share->sharing->cl;
    bool is_running = !cl_stamp_is_known(earlier->stamp);
    enum severity gravest = cl->has_unknown_order || cl->failed_at ? SEVERITY_NOTE
                            : is_running && earlier->is_certain    ? SEVERITY_ERROR
                                                                   : SEVERITY_WARNING;
    struct finding *finding = report(use, GL_RULE_RELEASE_WITHOUT_WAIT, gravest);
    if (!finding)
        return;
    finding_summary(finding, "%s %s %s%s with no wait or sync object to order it after its %s",
                    call->function->name, gl_usage_verb(use->usage), finding->object,
                    gl_path_text(use->access->path), call_mark_name(share->handover));
    finding_detail(finding, earlier == &share_data(use->share)->write ? "written by" : "read by",
                   earlier->call, "%s", is_running ? "" : ", which is complete");
    detail_handover(finding, "released by", share);
    finding_detail(finding, "note", (struct call_mark){0}, "%s",
                   share->synchronises_implicitly
                       ? "cl_khr_gl_event holds back only the context of the releasing thread"
                       : "without cl_khr_gl_event, OpenGL does not wait for a release");
    finding_fix(finding,
                "clFinish, or clWaitForEvents on the event of call %" PRIu64
                ", before call %" PRIu64,
                share->handover.number, call->number);
}

/* A use from before the last acquire counts only while it may be running. */
static bool is_current(const struct share_data *data, const struct share_use *use)
{
    return use->call.number > data->acquire.number ||
           (use->call.number && !cl_stamp_is_known(use->stamp));
}

/* The command of OpenCL that the access conflicts with, or NULL. */
static const struct share_use *find_rival(const struct use *use)
{
    const struct share_data *data = share_data(use->share);
    if (is_current(data, &data->write))
        return &data->write;
    return gl_usage_writes(use->usage) && is_current(data, &data->read) ? &data->read : NULL;
}

/* False unless the access overlaps the share. */
static bool begin_use(struct use *use, const struct gl_step *step, const struct gl_access *access,
                      struct share *share)
{
    struct gl_access shared;
    if (!share_reach(share, &shared) || !(shared.levels & access->levels) ||
        !range_overlaps(shared.range, access->range))
        return false;
    *use = (struct use){step, access, share,
                        .may_miss = access->levels != shared.levels ||
                                    !range_covers(shared.range, access->range)};
    return true;
}

/* Whether the access is real, and OpenCL may not be done with the share. It sets the usage, which
 * may analyse a shader. */
static bool is_early(struct use *use)
{
    const struct share *share = use->share;
    const struct gl_access *access = use->access;
    if (!share->handover.number ||
        (!share->is_acquired && share_precedes_gl(share, use->step->context->timeline)))
        return false;
    unsigned flags = access->flags | (access->flags & GL_ACCESS_DISCARDS ? GL_ACCESS_WRITES : 0);
    use->usage = gl_usage_of(gl_facts_of(use->step->model), access->resource, flags);
    return use->usage.uses;
}

static void report_early(const struct use *use)
{
    /* Behind a user event, the acquire may still be to come. */
    if (cl_stamp_is_held(use->share->stamp))
        checker_omit(gl_checker_of(use->step->model)->checker, OMITTED_ACCESSES, 1);
    else if (use->share->is_acquired)
        report_acquired(use);
    else if (find_rival(use))
        report_unwaited(use, find_rival(use));
}

static bool redefines(const struct call *call, const struct gl_access *access)
{
    return access->flags & GL_ACCESS_DISCARDS &&
           (call_has(call, ARG_usage) || call_has(call, ARG_internalformat));
}

void gl_check_sharing(const struct gl_step *step, const struct gl_access *access)
{
    SHARE_FOREACH (share, step->model->sharing, access->storage) {
        struct use use;
        if (!begin_use(&use, step, access, share))
            continue;
        if (is_early(&use))
            report_early(&use);
        if (redefines(step->call, access))
            share_data(share)->redefinition = call_mark(step->call);
    }
}

/* One clFinish does for all that the queue has released. */
static void mark_repaired(const struct sharing *sharing, const struct cl_chain *queue)
{
    MAP_FOREACH (entry, &sharing->shares) {
        for (struct share *share = entry->value; share; share = share->next)
            share_data(share)->is_repaired |= !share->is_acquired && share->stamp.queue == queue;
    }
}

uint64_t gl_access_lacks_finish(const struct gl_step *step, const struct gl_access *access)
{
    SHARE_FOREACH (share, step->model->sharing, access->storage) {
        struct use use;
        if (share->is_acquired || share_data(share)->is_repaired ||
            !begin_use(&use, step, access, share) || !is_early(&use) || !find_rival(&use))
            continue;
        const struct cl_queue *queue =
            cl_model_queue(share->sharing->cl, share->stamp.queue->queue_handle);
        mark_repaired(share->sharing, share->stamp.queue);
        if (queue && queue->object.references && !cl_queue_is_held(queue))
            return queue->object.handle;
    }
    return 0;
}
