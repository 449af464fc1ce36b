/* Runs the steps that come before and after a recorded call's own. */
#include "proto/constant.h"
#include "replay/state.h"

static void run_call(struct invocation *invocation, const struct lowered_call *call)
{
    struct replay *replay = invocation->replay;
    const struct function *function = call->function;
    const struct backend_instance *api = replay_api(replay, function->api);
    uint64_t args[MAX_ARGS];
    uint64_t result = 0;
    const char *unexplained = api->self ? marshal_arguments(invocation, api, call, args) : NULL;
    if (replay->failed || (unexplained && call->may_fail))
        return;
    if (unexplained) {
        replay_fail(replay, "argument `%s` comes from something that the trace does not hold",
                    unexplained);
        return;
    }
    int32_t error = api->backend->call(api->self, function, args, &result);
    if (!error && call->maps)
        ((struct host_memory *)call->maps->user)->base = word_to_pointer(result);
    if (!error)
        marshal_bind_created(invocation, api, call, args, result);
    else if (!call->may_fail)
        replay_fail(replay, "the driver refused %s, which the call needs here, with %s (%d)",
                    function->name, api_error_name(function->api, error) ?: "an error", error);
}

static void hand_to(struct invocation *invocation, enum api api, const struct lowered_step *step)
{
    const struct backend_instance *instance = replay_api(invocation->replay, api);
    if (instance->self)
        instance->backend->take(instance->self, invocation, step);
}

static void take(struct call_lowering *lowering, const struct lowered_step *step)
{
    struct invocation *invocation = lowering->user;
    struct replay *replay = invocation->replay;
    /* That failure is about to end the replay, and says more than one of these would. */
    bool has_own_failed = (invocation->error || invocation->unexplained) && !lowering->call->error;
    if (replay->failed || has_own_failed)
        return;
    switch (step->kind) {
    case STEP_CALL:
        run_call(invocation, step->call);
        break;
    case STEP_REFUSE:
        replay_fail(replay, "%s", step->remark.text);
        break;
    case STEP_REMARK:
        replay_remark(replay, "%s", step->remark.text);
        break;
    case STEP_MAPPED:
        host_regions_take(invocation, step);
        hand_to(invocation, lowering->call->function->api, step);
        break;
    case STEP_OPEN:
    case STEP_WRITE:
    case STEP_BASELINE:
    case STEP_SETTLE:
    case STEP_RESTORE_POINTERS:
    case STEP_RELOCATE_POINTERS:
    case STEP_CLOSE:
        host_regions_take(invocation, step);
        break;
    case STEP_CREATE_CONTEXT:
    case STEP_DESTROY_CONTEXT:
    case STEP_CREATE_SURFACE:
    case STEP_DESTROY_SURFACE:
    case STEP_MAKE_CURRENT:
    case STEP_FILL_IMAGE:
    case STEP_AWAIT_FENCE:
    case STEP_SELECT_SUBROUTINES:
        hand_to(invocation, API_GL, step);
        break;
    case STEP_KEEP_BINARY:
    case STEP_WATCH_DELETION:
    case STEP_AWAIT_DELETION:
        hand_to(invocation, API_CL, step);
        break;
    }
}

static bool wants_fill(struct call_lowering *lowering, enum object_kind kind, uint64_t name)
{
    (void)lowering, (void)kind, (void)name;
    return true;
}

static enum address_support address_support(struct call_lowering *lowering)
{
    const struct invocation *invocation = lowering->user;
    return cl_backend_address_support(invocation->replay->cl.self);
}

const struct step_taker replay_step_taker = {take, wants_fill, address_support};
