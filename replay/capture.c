/* Adds the contents of buffers and images to a replay's results. */
#include "model/gl/frames.h"
#include "replay/state.h"

static void add_target(struct invocation *invocation, struct capture_target target)
{
    ARRAY_FOREACH (known, &invocation->targets) {
        if (known->storage == target.storage && known->level == target.level)
            return;
    }
    ARRAY_PUSH(&invocation->targets, target);
}

static void add_accessed(struct invocation *invocation, unsigned modes)
{
    access_array accesses = {0};
    accesses_collect(&accesses, &invocation->replay->model, NULL, invocation->call);
    ARRAY_FOREACH (access, &accesses) {
        uint32_t levels = access->mode & modes ? access->levels + !access->levels : 0;
        for (; levels; levels &= levels - 1)
            add_target(invocation,
                       (struct capture_target){access->storage.id, __builtin_ctz(levels)});
    }
    ARRAY_FREE(&accesses);
}

void capture_take_inputs(struct invocation *invocation)
{
    struct replay *replay = invocation->replay;
    const struct snapshot_plan *plan = &replay->options->probes.snapshots;
    const struct call *call = invocation->call;
    invocation->targets.count = 0;
    if (!call_is_numbered(call) || replay->snapshots_taken >= plan->count ||
        plan->calls[replay->snapshots_taken] != call->number)
        return;
    replay->snapshots_taken++;
    add_accessed(invocation, plan->only_outputs ? 0 : ACCESS_READS | ACCESS_WRITES);
    capture_take(invocation);
    invocation->targets.count = 0;
    add_accessed(invocation, ACCESS_WRITES);
}

void capture_choose(struct invocation *invocation)
{
    const struct capture_plan *plan = &invocation->replay->options->probes.capture;
    const struct call *call = invocation->call;
    invocation->targets.count = 0;
    if (call->number < plan->first_call || call->number > plan->last_call ||
        !call_is_numbered(call))
        return;
    if (plan->storage == FRAME_IDENTITY && gl_call_role(call) != GL_ROLE_SWAP)
        return;
    if (plan->storage)
        add_target(invocation, (struct capture_target){plan->storage, plan->level});
    else
        add_accessed(invocation, ACCESS_WRITES);
}

void capture_take(struct invocation *invocation)
{
    struct replay *replay = invocation->replay;
    replay_drain(replay);
    ARRAY_FOREACH (target, &invocation->targets) {
        const struct backend_instance *api =
            target->storage & CL_IDENTITY ? &replay->cl : &replay->gl;
        const char *obstacle =
            api->self ? api->backend->capture(api->self, invocation, *target) : NO_SUCH_STORAGE;
        if (obstacle)
            replay_remark(replay, "an object was not captured, since %s", obstacle);
    }
}

void invocation_capture(struct invocation *invocation, struct capture_target target,
                        const void *contents, uint64_t size)
{
    struct replay *replay = invocation->replay;
    if (replay->stores_pointers && target.storage & CL_IDENTITY &&
        !(contents = invocation_relocated(invocation, TO_RECORDING, contents, size)))
        return;
    struct payload capture = {PAYLOAD_CAPTURE, target.level, target.storage, 0, size, contents, 0};
    ARRAY_PUSH(&invocation->results, capture);
    PAYLOAD_FOREACH (payload, invocation->call) {
        if (!payloads_share_subject(payload, &capture) || payload->size != size ||
            !invocation_load(invocation, payload))
            continue;
        invocation->differs |= memcmp(payload->data, contents, size) != 0;
        replay->options->observer.compared(replay->options->observer.user, size, 0);
    }
}
