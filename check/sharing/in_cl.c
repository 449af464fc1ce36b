/* What OpenCL may do with shared storage, and when. */
#include <sys/param.h>

#include "check/cl/rules.h"
#include "check/gl/history.h"
#include "check/gl/rules.h"
#include "check/sharing/sharing.h"
#include "model/gl/objects/objects.h"

static void destroy_data(struct observer_data *data)
{
    free(data);
}

struct share_data *share_data(struct share *share)
{
    if (!share->observed) {
        share->observed = memory_zeroed(sizeof(struct share_data));
        share->observed->destroy = destroy_data;
    }
    return (struct share_data *)share->observed;
}

/* `OpenGL's buffer 3 "particles"` */
static struct gl_text gl_name_of(const struct share *share)
{
    const struct gl_object *object =
        gl_context_object(share_context(share), share->kind, share->name);
    const char *kind = gl_kind_name(share->kind);
    return object && object->label
               ? gl_text("OpenGL's %s %u \"%s\"", kind, share->name, object->label)
               : gl_text("OpenGL's %s %u", kind, share->name);
}

/* A new finding about the share as a whole, whose name it leaves in `object`. */
static struct finding *report(const struct share *share, enum cl_rule rule, struct hazard hazard)
{
    const struct cl_object *object = &share->memory->object;
    hazard.object = object->number;
    struct finding *finding = cl_report(share->sharing->cl, rule, hazard);
    if (finding)
        finding_object(finding, cl_object_noun(object), object->number, NULL, NULL);
    return finding;
}

static void detail_origin(struct finding *finding, const struct share *share)
{
    finding_detail(finding, "shared by", share->memory->object.created, ", from %s",
                   gl_name_of(share).text);
}

static void report_pending(const struct share *share, struct call_mark acquire,
                           struct call_mark earlier, struct gl_usage usage, bool is_certain)
{
    struct hazard hazard = {
        .severity = is_certain && usage.certain ? SEVERITY_ERROR : SEVERITY_WARNING,
        .call = acquire,
        .earlier = earlier,
    };
    struct finding *finding = report(share, CL_RULE_ACQUIRE_WITHOUT_WAIT, hazard);
    if (!finding)
        return;
    finding_summary(
        finding, "%s acquires %s with no wait or event to order it after a %s that %s it",
        call_mark_name(acquire), finding->object, call_mark_name(earlier), gl_usage_verb(usage));
    finding_detail(finding, gl_usage_writes(usage) ? "written by" : "read by", earlier, "%s", "");
    detail_origin(finding, share);
    finding_detail(finding, "note", (struct call_mark){0}, "%s",
                   share->synchronises_implicitly
                       ? "cl_khr_gl_event waits only for the context of the acquiring thread"
                       : "without cl_khr_gl_event, an acquire does not wait for OpenGL");
    finding_fix(finding, "glFinish after call %" PRIu64 "%s", earlier.number,
                share->synchronises_implicitly
                    ? ", or glFenceSync there and its clCreateEventFromGLsyncKHR in the wait list"
                    : "");
}

/* A command of OpenGL that may still be running at an acquire. Zero is none. */
struct pending {
    struct call_mark call;
    struct gl_usage usage;
    const struct gl_timeline *timeline;
};

/* The latest that writes the share, or else the latest that only reads it. */
static struct pending find_pending(const struct share *share, uint64_t acquire,
                                   uint64_t implicit_context, bool of_writes)
{
    struct facts_cache *facts = cl_checker_of(share->sharing->cl)->facts;
    struct pending latest = {0};
    struct gl_access access;
    if (!share_reach(share, &access))
        return latest;
    GL_TRACK_FOREACH (track, access.storage) {
        const struct span *span = gl_track_overlap(track, &access);
        if (!span || track->path == GL_PATH_CLIENT || span->call.number > acquire ||
            span->call.number < latest.call.number ||
            sharing_follows_gl(share->sharing, implicit_context, track->timeline,
                               span->call.number))
            continue;
        struct gl_usage usage = gl_track_usage(track, facts);
        if (usage.uses && gl_usage_writes(usage) == of_writes)
            latest = (struct pending){span->call, usage, track->timeline};
    }
    return latest;
}

static void check_pending(struct share *share, bool of_writes, bool is_certain)
{
    const struct share_data *data = share_data(share);
    struct pending pending =
        find_pending(share, data->acquire.number, data->implicit_context, of_writes);
    if (pending.call.number)
        report_pending(share, data->acquire, pending.call, pending.usage, is_certain);
}

bool cl_acquire_lacks_finish(struct cl_model *model)
{
    if (!model->sharing)
        return false;
    const struct cl_command *command = &model->command;
    const struct gl_context *context = gl_model_current(model->gl, command->thread);
    uint64_t acquire = command->call.number;
    for (size_t i = 0; context && i < command->accesses.count; i++) {
        const struct share *share = command->accesses.items[i].memory->storage->share;
        uint64_t implicit = share_implicit_context(share, command->thread);
        if (find_pending(share, acquire, implicit, true).timeline == context->timeline ||
            (!(share->memory->flags & CL_MEM_READ_ONLY) &&
             find_pending(share, acquire, implicit, false).timeline == context->timeline))
            return true;
    }
    return false;
}

static void check_gl_object(struct share *share, struct call_mark acquire)
{
    struct call_mark redefinition = share_data(share)->redefinition;
    struct gl_access access;
    if (share->obstacle || (!redefinition.number && share_reach(share, &access)))
        return;
    struct finding *finding =
        report(share, CL_RULE_STALE_GL_OBJECT,
               (struct hazard){.severity = SEVERITY_ERROR, acquire, .earlier = redefinition});
    if (!finding)
        return;
    finding_summary(finding, "%s acquires %s, whose OpenGL %s has since been %s",
                    call_mark_name(acquire), finding->object, gl_kind_name(share->kind),
                    redefinition.number ? "given new storage" : "deleted or given new storage");
    detail_origin(finding, share);
    if (redefinition.number)
        finding_detail(finding, "replaced by", redefinition, "%s", "");
    finding_fix(finding, "release the OpenCL object first, and make a new one afterwards");
}

static void check_acquire(const struct cl_command *command, struct share *share,
                          struct cl_stamp stamp)
{
    struct share_data *data = share_data(share);
    data->acquire = command->call;
    data->implicit_context = share_implicit_context(share, command->thread);
    data->is_repaired = false;
    /* OpenGL may yet come too early for what OpenCL did before a release that nothing awaited. */
    if (!share->handover.number || cl_stamp_is_known(share->stamp) || share->implicit_context ||
        share->followers.count)
        data->read = data->write = (struct share_use){0};
    check_gl_object(share, command->call);
    /* The host may yet wait for OpenGL before it sets the user event. */
    if (cl_stamp_is_held(stamp))
        cl_omit_accesses(share->sharing->cl, 1);
    else
        check_pending(share, true, true);
}

static bool has_written_since_acquire(const struct share_data *data)
{
    return data->write.call.number > data->acquire.number;
}

/* What OpenCL has written stands for OpenGL's earlier accesses, as an upload would. */
static void follow_release(const struct cl_command *command, struct share *share)
{
    struct gl_access access;
    if (has_written_since_acquire(share_data(share)) && share_reach(share, &access))
        gl_history_erase(&access, command->call.number);
}

static enum likelihood find_use(struct cl_model *model, const struct cl_access *access,
                                enum cl_access_mode mode)
{
    if (!model->command.routine)
        return SURELY_HAPPENS;
    enum likelihood read =
        mode & CL_ACCESS_READS ? cl_find_use(model, access, CL_ACCESS_READS) : NEVER_HAPPENS;
    if (read == SURELY_HAPPENS || !(mode & CL_ACCESS_WRITES))
        return read;
    enum likelihood write = cl_find_use(model, access, CL_ACCESS_WRITES);
    return MAX(read, write);
}

static void report_unacquired(struct cl_model *model, struct share *share, const struct cl_use *use,
                              enum likelihood likelihood)
{
    struct hazard hazard = cl_use_hazard(use, severity_if(likelihood));
    bool was_acquired = share_data(share)->acquire.number;
    if (was_acquired)
        hazard.earlier = share->handover;
    struct finding *finding = likelihood ? cl_report(model, CL_RULE_NOT_ACQUIRED, hazard) : NULL;
    if (!finding)
        return;
    finding_summary(finding, "%s %s %s, which is %s, %s", call_mark_name(use->call),
                    likelihood == SURELY_HAPPENS ? "uses" : "may use",
                    cl_name_used(finding, model, use), gl_name_of(share).text,
                    was_acquired ? "after releasing it" : "without acquiring it");
    cl_detail_use(finding, model, "used by", use);
    if (was_acquired)
        finding_detail(finding, "released by", share->handover, "%s", "");
    finding_fix(finding,
                "clEnqueueAcquireGLObjects before call %" PRIu64
                ", and clEnqueueReleaseGLObjects before OpenGL uses it again",
                use->call.number);
}

static void check_use(struct cl_model *model, struct share *share, const struct cl_access *access,
                      struct cl_stamp stamp)
{
    struct share_data *data = share_data(share);
    struct cl_use use = cl_command_use(model, access, stamp);
    struct cl_effect effect = cl_use_effect(model, &use);
    struct share_use latest = {use.call, stamp, effect.is_certain};
    bool writes = effect.mode & CL_ACCESS_WRITES;
    if (!effect.mode)
        return;
    if (!share->is_acquired)
        report_unacquired(model, share, &use, find_use(model, access, effect.mode));
    else if (writes && !has_written_since_acquire(data) && !cl_stamp_is_held(stamp))
        check_pending(share, false, effect.is_certain);
    *(writes ? &data->write : &data->read) = latest;
}

void cl_check_sharing(struct cl_model *model, struct cl_stamp stamp)
{
    const struct cl_command *command = &model->command;
    ARRAY_FOREACH (access, &command->accesses) {
        struct share *share = access->memory->storage->share;
        if (share && command->role == CL_ROLE_ACQUIRE)
            check_acquire(command, share, stamp);
        else if (share && command->role == CL_ROLE_RELEASE)
            follow_release(command, share);
        else if (share)
            check_use(model, share, access, stamp);
    }
}
