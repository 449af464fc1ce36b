/* Builds, and the binaries that this driver makes. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "replay/cl/replay.h"
#include "shader/cl/build.h"

const struct cl_binary *cl_take_binary(struct cl_replay *cl, uint64_t origin)
{
    struct cl_binary *binary = map_get(&cl->given_binaries, origin);
    if (!binary || !binary->program)
        return binary;
    cl_program program = binary->program;
    size_t size = 0;
    DRIVER(cl, clGetProgramInfo)(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    binary = memory_zeroed(sizeof *binary + size);
    binary->size = size;
    void *bytes = binary->bytes;
    DRIVER(cl, clGetProgramInfo)(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL);
    DRIVER(cl, clReleaseProgram)(program);
    free(map_put(&cl->given_binaries, origin, binary));
    return binary;
}

static void take_binaries_of(struct cl_replay *cl, cl_program program)
{
    ARRAY(uint64_t) origins = {0};
    MAP_FOREACH (entry, &cl->given_binaries) {
        if (((const struct cl_binary *)entry->value)->program == program)
            ARRAY_PUSH(&origins, entry->key);
    }
    ARRAY_FOREACH (origin, &origins)
        cl_take_binary(cl, *origin);
    ARRAY_FREE(&origins);
}

static void turn_optimiser_off(struct invocation *invocation)
{
    char *options =
        memory_printf("%s -cl-opt-disable", (char *)cl_actual(invocation, ARG_options) ?: "");
    cl_pass(invocation, ARG_options, arena_copy(&invocation->arena, options, strlen(options)));
    free(options);
}

/* Relative paths keep the options the same from run to run, which drivers' caches depend on. */
void cl_execute_in_directory(const struct cl_replay *cl, struct invocation *invocation)
{
    static pthread_mutex_t directory_lock = PTHREAD_MUTEX_INITIALIZER;
    struct cl_plan *plan = invocation->state;
    pthread_mutex_lock(&directory_lock);
    int before = open(".", O_PATH | O_CLOEXEC);
    if (chdir(plan->directory) == 0)
        cl_execute(cl, invocation);
    else
        invocation->error = CL_OUT_OF_HOST_MEMORY;
    if (before >= 0) {
        if (fchdir(before) != 0)
            invocation->error = CL_OUT_OF_HOST_MEMORY;
        close(before);
    }
    pthread_mutex_unlock(&directory_lock);
    temporary_directory_remove(plan->directory);
    plan->directory = NULL;
}

static void build_now(struct cl_replay *cl, struct invocation *invocation)
{
    struct cl_plan *plan = cl_plan(invocation);
    if (plan->directory)
        cl_execute_in_directory(cl, invocation);
    else
        cl_execute(cl, invocation);
    plan->is_done = true;
    if (call_id(invocation->call) == FN_clLinkProgram && !invocation->error && invocation->result)
        map_put(&cl->links, invocation->call->number, word_to_pointer(invocation->result));
}

void cl_programs_prepare(struct cl_replay *cl, struct invocation *invocation)
{
    const struct lowered_call *own = invocation_own(invocation);
    if (!lowered_argument(own, ARG_options))
        return;
    /* A link has no program yet, and takes no option for the optimiser. */
    if (lowered_argument(own, ARG_program)) {
        take_binaries_of(cl, cl_actual(invocation, ARG_program));
        if (replay_options(cl->replay)->probes.is_unoptimised)
            turn_optimiser_off(invocation);
    }
    if (own->includes &&
        !(cl_plan(invocation)->directory = cl_build_directory_create(own->includes)))
        replay_fail(cl->replay, "cannot write the included files: %s; set TMPDIR", strerror(errno));
    else if (own->is_prompt)
        build_now(cl, invocation);
}

void cl_keep_binary(struct cl_replay *cl, uint64_t program, uint64_t origin)
{
    const struct cl_handle *handle = cl_handle(cl, OBJECT_cl_program, program);
    if (!handle || DRIVER(cl, clRetainProgram)(word_to_pointer(handle->actual)) != CL_SUCCESS)
        return;
    struct cl_binary *binary = memory_zeroed(sizeof *binary);
    binary->program = word_to_pointer(handle->actual);
    free(map_put(&cl->given_binaries, origin, binary));
}

/* A link's callback gets the program before the link returns it. */
static void bind_linked(struct cl_replay *cl, const struct call *call)
{
    cl_program program = map_get(&cl->links, call_arg(call, ARG_origin));
    if (program)
        cl_bind(cl, OBJECT_cl_program, call_arg(call, ARG_program), word_from_pointer(program));
}

void cl_programs_finish(struct cl_replay *cl, struct invocation *invocation)
{
    const struct call *call = invocation->call;
    if (call_id(call) == FN_clOnProgramBuilt)
        bind_linked(cl, call);
    else if (call_id(call) == FN_clLinkProgram)
        map_remove(&cl->links, call->number);
}
