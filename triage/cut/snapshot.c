/* Nothing in the range changes a storage before the first call that touches it. So a replay
 * captures each storage at the entry of that call. */
#include "triage/cut/snapshot.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/temporary.h"
#include "model/sharing/sharing.h"
#include "proto/gl/roles.h"
#include "proto/note.h"

struct first_touch {
    uint64_t call;
    struct storage storage;
    struct initial_contents *contents;
    void *captured; /* packed; NULL until it has come */
};

struct survey {
    struct snapshot *snapshot;
    const struct cut_options *options;
    struct model model;
    const struct gl_context *last_context;
    struct map made_current; /* the number of the last such call, by thread */
    struct map touched;      /* by storage and level */
    ARRAY(struct first_touch) touches;
};

static void note_allocation(struct survey *survey, const struct call *call)
{
    const struct gl_storage *root =
        gl_call_allocated_storage(gl_model_current(survey->model.gl, call->thread), call);
    if (!root || call->function->bound == BOUND_RENDERBUFFER)
        return;
    map_put(&survey->snapshot->allocations, call->number, word_to_pointer(root->id));
    map_put(&survey->snapshot->last_allocations, root->id, word_to_pointer(call->number));
}

static void note_share(struct snapshot *snapshot, const struct cl_memory *memory)
{
    const struct share *share = memory ? memory->storage->share : NULL;
    if (!share)
        return;
    struct initial_share initial = {share->memory->size, share->memory->image, share->is_acquired};
    free(map_put(&snapshot->shares, share->memory->object.created.number,
                 memory_copy(&initial, sizeof initial)));
}

static void note_sharing(struct survey *survey, const struct call *call)
{
    struct cl_model *model = survey->model.cl;
    struct elements handles = call_elements(call, ARG_mem_objects);
    note_share(survey->snapshot, cl_model_made_memory(model, call));
    for (size_t i = 0; i < handles.count; i++)
        note_share(survey->snapshot, cl_model_memory(model, elements_at(handles, i)));
}

static void note_touch(struct survey *survey, const struct call *call, struct storage storage)
{
    struct snapshot *snapshot = survey->snapshot;
    if (map_put(&survey->touched, dependencies_key(storage.id, storage.level), survey))
        return;
    struct initial_contents *contents = snapshot_find(snapshot, storage.root, storage.level);
    if (!contents) {
        contents = memory_zeroed(sizeof *contents);
        *contents = (struct initial_contents){
            {.storage = storage}, .name = storage_name(&storage), call->number};
        contents->level.storage.label = NULL;
        map_put(&snapshot->contents, dependencies_key(storage.root, storage.level), contents);
    }
    ARRAY_PUSH(&survey->touches, (struct first_touch){call->number, storage, .contents = contents});
}

static void note_accesses(struct survey *survey, const struct call *call)
{
    access_array accesses = {0};
    accesses_collect(&accesses, &survey->model, NULL, call);
    ARRAY_FOREACH (access, &accesses) {
        const struct gl_texture *texture =
            access->levels && access->gl ? (void *)access->gl->object : NULL;
        if (!texture)
            note_touch(survey, call, access->storage);
        for (uint32_t levels = access->levels; texture && levels; levels &= levels - 1)
            note_touch(
                survey, call,
                storage_of_gl_texture(texture, __builtin_ctz(levels) - texture->first_level));
    }
    ARRAY_FREE(&accesses);
}

static void note_context(struct survey *survey, const struct call *call)
{
    const struct gl_context *context = gl_model_current(survey->model.gl, call->thread);
    if (context && survey->last_context && context != survey->last_context)
        survey->snapshot->has_several_contexts = true;
    survey->last_context = context ? context : survey->last_context;
}

static void note_resize(struct survey *survey, const struct call *call)
{
    if (gl_call_role(call) == GL_ROLE_MAKE_CURRENT && call->result)
        map_put(&survey->made_current, call->thread, word_to_pointer(call->number));
    if (gl_call_role(call) != GL_ROLE_SWAP)
        return;
    const Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, &survey->snapshot->arena);
    uint64_t number = word_from_pointer(map_get(&survey->made_current, call->thread));
    if (note && note->draw_size)
        map_put(&survey->snapshot->window_sizes, number, note->draw_size);
}

static void read_calls(struct survey *survey)
{
    struct trace *trace = survey->options->trace;
    struct range calls = survey->options->calls;
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace)) && call->number < calls.end;) {
        if (call->phase & CALL_ENTERS && call->number >= calls.start)
            note_accesses(survey, call);
        model_apply(&survey->model, call);
        note_context(survey, call);
        if (call->phase & CALL_RETURNS && call->number < calls.start && call_is_numbered(call)) {
            note_allocation(survey, call);
            note_resize(survey, call);
            if (call->function->flags & FUNCTION_SHARES_WITH_GL)
                note_sharing(survey, call);
        }
    }
    survey->snapshot->has_several_contexts |= survey->model.cl->sharing != NULL;
}

static void find_needed(struct snapshot *snapshot, const struct dependencies *dependencies,
                        struct range calls)
{
    struct demand demand = {0};
    for (size_t i = dependencies->commands.count; i-- > 0;) {
        const struct command *command = &dependencies->commands.items[i];
        if (range_contains(calls, command->call.number))
            demand_take(&demand, command);
        if (command->call.number >= calls.start)
            continue;
        ARRAY_FOREACH (use, &command->uses) {
            struct initial_contents *contents = map_get(&snapshot->contents, use->storage);
            if (contents && use->mode & ACCESS_WRITES && demand_wants(&demand, use))
                contents->is_needed = true;
        }
    }
    demand_free(&demand);
}

/* The touches are in the order of their calls. */
static void take_captures(struct trace *trace, struct first_touch *touch,
                          const struct first_touch *end)
{
    for (struct call *call; touch < end && (call = trace_next(trace));) {
        for (; touch < end && touch->call == call->number && call_is_numbered(call); touch++) {
            PAYLOAD_FOREACH (payload, call) {
                if (is_input_capture(call, payload) && payload->origin == touch->storage.id &&
                    payload->arg == touch->storage.level && !touch->captured &&
                    payload->size == region_size(&touch->storage.region) &&
                    trace_load(trace, call, payload))
                    touch->captured = memory_copy(payload->data, payload->size);
            }
        }
    }
}

static char *explain_stop(const struct trial *trial)
{
    const struct outcome *outcome = &trial->outcome;
    if (trial->missing != FAMILY_COUNT)
        return memory_printf("the snapshot needs a driver for %s; `gpusync drivers` lists them",
                             family_name(trial->missing));
    return memory_printf("the replay for the snapshot stops at call %" PRIu64
                         "; `gpusync replay` says why, and --driver names another driver",
                         outcome->call);
}

/* The last of the planned calls need not return, since its inputs are captured before it runs. */
static char *replay(struct survey *survey, const struct snapshot_plan *plan)
{
    struct snapshot *snapshot = survey->snapshot;
    struct trial_options options = survey->options->replay;
    options.probes = (struct probes){plan->calls[plan->count - 1], .snapshots = *plan,
                                     .omits_uploads = true, .skips_unused_programs = true};
    options.output_path = temporary_file_path();
    if (!options.output_path)
        return memory_printf("cannot make a temporary directory: %s; set TMPDIR", strerror(errno));
    struct trial trial = trial_run(&options);
    char *error = NULL;
    trace_close(snapshot->replayed);
    snapshot->replayed = NULL;
    if (trial.missing != FAMILY_COUNT ||
        (trial.outcome.kind != OUTCOME_FINISHED && trial.outcome.call < options.probes.last_call))
        error = explain_stop(&trial);
    else if (trial.outcome.output_error)
        error = memory_printf("cannot keep the snapshot: %s; set TMPDIR",
                              strerror(trial.outcome.output_error));
    else
        snapshot->replayed = trace_open(options.output_path, &error);
    for (enum family family = 0; family < FAMILY_COUNT && !snapshot->driver; family++) {
        if (trial.choices[family].driver)
            snapshot->driver =
                driver_device_name(trial.choices[family].driver, trial.choices[family].index);
    }
    unlink(options.output_path);
    outcome_free(&trial.outcome);
    return error;
}

static char *capture_all(struct survey *survey)
{
    struct first_touch *next = survey->touches.items;
    const struct first_touch *end = next + survey->touches.count;
    while (next < end) {
        struct first_touch *first = next;
        struct snapshot_plan plan = {0};
        for (; next < end; next++) {
            if (plan.count && plan.calls[plan.count - 1] == next->call)
                continue;
            if (plan.count == MAX_SNAPSHOTS)
                break;
            plan.calls[plan.count++] = next->call;
        }
        char *error = replay(survey, &plan);
        if (error)
            return error;
        take_captures(survey->snapshot->replayed, first, next);
    }
    return NULL;
}

/* A renderbuffer cannot. */
static bool can_be_uploaded(const struct snapshot *snapshot, const struct storage *storage)
{
    return storage_api(storage) == API_CL || map_get(&snapshot->last_allocations, storage->root);
}

/* Where two parts of a root overlap, the earlier capture has what was there at first. */
static void place_captures(struct survey *survey)
{
    for (size_t i = survey->touches.count; i-- > 0;) {
        struct first_touch *touch = &survey->touches.items[i];
        const struct region *region = &touch->storage.region;
        byte_array *bytes = &touch->contents->level.bytes;
        if (touch->captured && can_be_uploaded(survey->snapshot, &touch->storage)) {
            bytes_extend(bytes, region_extent(region));
            region_scatter(region, bytes->items, 0, region_size(region), touch->captured);
        } else {
            touch->contents->is_lacking = true;
        }
        free(touch->captured);
    }
}

char *snapshot_take(struct snapshot *snapshot, const struct cut_options *options,
                    const struct dependencies *dependencies)
{
    struct survey survey = {snapshot, .options = options};
    model_init(&survey.model);
    read_calls(&survey);
    model_free(&survey.model);
    map_free(&survey.touched, NULL);
    map_free(&survey.made_current, NULL);
    find_needed(snapshot, dependencies, options->calls);
    size_t needed = 0;
    ARRAY_FOREACH (touch, &survey.touches) {
        if (touch->contents->is_needed)
            survey.touches.items[needed++] = *touch;
    }
    survey.touches.count = needed;
    char *error = capture_all(&survey);
    place_captures(&survey);
    ARRAY_FREE(&survey.touches);
    return error;
}

static void contents_destroy(void *value)
{
    struct initial_contents *contents = value;
    level_snapshot_free(&contents->level);
    free(contents->name);
    free(contents);
}

void snapshot_free(struct snapshot *snapshot)
{
    map_free(&snapshot->contents, contents_destroy);
    map_free(&snapshot->allocations, NULL);
    map_free(&snapshot->last_allocations, NULL);
    map_free(&snapshot->window_sizes, NULL);
    arena_release(&snapshot->arena);
    map_free(&snapshot->shares, free);
    trace_close(snapshot->replayed);
    free(snapshot->driver);
}
