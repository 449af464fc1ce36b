/* Chooses between a command buffer's own calls and those that they imply. */
#include "replay/steps/cl/command_buffers.h"

#include "driver/cl/command_buffer.h"
#include "replay/cl/replay.h"

static bool is_like_origin(const struct cl_replay *cl, struct invocation *creation)
{
    struct command_buffer_origin origin = command_buffer_origin(creation->call, &creation->arena);
    struct cl_command_buffer_revisions revisions = cl->command_buffers.revisions;
    char name[CL_TEXT_SIZE] = "";
    DRIVER(cl, clGetPlatformInfo)(cl->driver.platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    return strcmp(name, origin.platform) == 0 && revisions.base >= origin.revision &&
           cl_command_buffer_form(creation->call->function, revisions);
}

/* These act between two commands. */
static bool probes_each_command(const struct probes *probes)
{
    return probes->guard || probes->last_call || probes->capture.last_call ||
           probes->snapshots.count;
}

static void find_functions(struct cl_driver *driver)
{
    __typeof__(&clGetExtensionFunctionAddressForPlatform) find =
        driver->entries[FN_clGetExtensionFunctionAddressForPlatform];
    for (size_t id = 0; id < FUNCTION_COUNT; id++) {
        if (!(functions[id].flags & FUNCTION_EXPANDED))
            continue;
        char *symbol = cl_command_buffer_symbol(&functions[id]);
        driver->entries[id] = find(driver->platform, symbol);
        free(symbol);
    }
}

static void choose(struct cl_replay *cl, struct invocation *creation)
{
    struct cl_command_buffers *self = &cl->command_buffers;
    self->is_chosen = true;
    self->revisions = cl_command_buffer_revisions(DRIVER(cl, clGetDeviceInfo), cl->driver.device);
    if (probes_each_command(&replay_options(cl->replay)->probes))
        return;
    self->are_run =
        command_buffers_can_be_repeated(replay_summary(cl->replay)) && is_like_origin(cl, creation);
    if (self->are_run)
        find_functions(&cl->driver);
    else
        replay_remark(cl->replay, "command buffers are replayed as plain commands");
}

void cl_command_buffers_admit(struct cl_replay *cl, struct invocation *invocation)
{
    struct cl_command_buffers *self = &cl->command_buffers;
    const struct call *call = invocation->call;
    bool is_implied = call->function->flags & FUNCTION_IMPLIED;
    if (!self->is_chosen && call_id(call) == FN_clCreateCommandBufferKHR)
        choose(cl, invocation);
    invocation->skip = is_implied == self->are_run;
    if (self->are_run &&
        (call->function->flags & FUNCTION_WORK || call_id(call) == FN_clEnqueueCommandBufferKHR))
        self->due = sync_plan_at(&replay_options(cl->replay)->sync, call->number) ?: self->due;
}
