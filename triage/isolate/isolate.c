#include "triage/isolate/isolate.h"

#include <unistd.h>

#include "base/temporary.h"
#include "generated/cl.pb-c.h"
#include "proto/note.h"
#include "triage/cut/cut.h"
#include "triage/isolate/state.h"
#include "triage/public/public.h"
#include "triage/reduce/candidate.h"
#include "triage/reduce/references.h"
#include "triage/reduce/slice.h"

enum { FIRST_HANG_SECONDS = 10, MAX_ROUNDS = 3 };

/* As a float it is about 0.75. */
enum { OTHER_FILLER = 0x3f };

/* So that the program's other kernels can go. */
static void make_only_kernel(struct call *call, uint64_t handle, struct arena *arena)
{
    Pb__ClNote *note = note_unpack(call, &pb__cl_note__descriptor, arena);
    struct elements handles = call_elements(call, ARG_kernels);
    for (size_t i = 0; note && i < handles.count && i < note->n_kernels; i++) {
        if (elements_at(handles, i) != handle)
            continue;
        struct call made = CALL_MAKE(call, clCreateKernel, call_arg(call, ARG_program));
        const char *name = note->kernels[i]->name;
        note->kernels += i;
        note->n_kernels = 1;
        made.number = call->number;
        made.result = handle;
        made.payloads =
            arena_copy(arena, &(struct payload){.role = PAYLOAD_NOTE}, sizeof(struct payload));
        made.payload_count = 1;
        rewrite_note(&made, &note->base, arena);
        call_set_pointee(&made, ARG_kernel_name, PAYLOAD_ARGUMENT, name, strlen(name), arena);
        *call = made;
        return;
    }
}

static void drop_other_api(struct call_list *list, bool keeps_cl)
{
    size_t kept = 0;
    ARRAY_FOREACH (call, &list->calls) {
        if ((call->function->api == API_CL) == keeps_cl)
            list->calls.items[kept++] = *call;
    }
    list->calls.count = kept;
}

/* One launch needs no event, no second API, no second thread in OpenCL, and no line of the
 * program's. */
static void strip(struct call_list *list, uint64_t launch_number)
{
    struct call *launch = call_list_find(list, launch_number);
    if (!launch || !list->facts)
        return;
    call_drop_pointee(launch, ARG_event);
    call_drop_pointee(launch, ARG_event_wait_list);
    call_set(launch, ARG_num_events_in_wait_list, 0);
    ARRAY_FOREACH (call, &list->calls) {
        if (call_id(call) == FN_clCreateKernelsInProgram)
            make_only_kernel(call, call_arg(launch, ARG_kernel), &list->arena);
        call->site = 0;
        call->thread = call->function->api == API_CL ? 0 : call->thread;
    }
    drop_other_api(list, launch->function->api == API_CL);
    list->facts->n_sites = list->facts->n_modules = list->facts->n_lines = 0;
}

static const char *begin(struct isolator *isolator)
{
    const struct reduce_options *options = isolator->options->reduce;
    struct trial_options replay = isolator->suspect;
    replay.trace_path = trace_summary(options->trace)->path;
    replay.sync = SYNC_EVERYWHERE(SYNC_FINISH);
    struct cut_result cut = cut_write(&(struct cut_options){
        options->trace, options->report->checker, range_at(isolator->options->launch, 1), replay,
        isolator->candidate_path, .stands_alone = true});
    bool is_cut = !cut.error && !cut.lacking.count;
    struct call_list list =
        is_cut ? call_list_read(isolator->candidate_path) : (struct call_list){0};
    strip(&list, cut.first);
    is_cut = is_cut && call_list_write(&list, isolator->candidate_path) == 0;
    call_list_free(&list);
    cut_result_free(&cut);
    if (!is_cut)
        return "its inputs could not all be captured";
    return isolator_try_file(isolator) ? NULL : "it does not fail by itself";
}

/* A miscompile may read bytes that the code does not, and need them to be other than zero. */
static bool make_public(struct isolator *isolator)
{
    bool is_accepted = false;
    struct trace *trace = isolator_open(isolator);
    for (int attempt = 0; trace && attempt < 2 && !is_accepted; attempt++) {
        struct public_result result = public_write(
            trace, isolator->candidate_path,
            &(struct public_options){&isolator->code, isolator->options->reduce->report->facts,
                                     .filler = attempt ? OTHER_FILLER : 0});
        is_accepted = !result.error && !result.lost_source && isolator_try_file(isolator);
        if (is_accepted)
            isolator->result->has_unfollowed_reads = result.has_unfollowed_reads;
        free(result.lost_source);
    }
    trace_close(trace);
    return is_accepted;
}

static bool drop_unused_calls(struct isolator *isolator)
{
    struct trace *trace = isolator_open(isolator);
    if (!trace)
        return false;
    struct dependency_graph graph = graph_read(trace, isolator->options->reduce->report->checker);
    size_t count = graph.nodes.count;
    bool *kept = memory_zeroed(count + 1);
    size_t launch = graph_find(&graph, isolator_best(isolator)->examination.last_launch);
    kept[launch < count ? launch : count] = true;
    slice_grow(&graph, kept, SLICE_DATA, count);
    bool is_written = candidate_write(&(struct candidate){.kept = kept}, trace, &graph,
                                      isolator->candidate_path) == 0;
    free(kept);
    graph_free(&graph);
    trace_close(trace);
    return is_written && isolator_try_file(isolator);
}

struct stage {
    const char *name;
    bool (*run)(struct isolator *isolator);
};

static bool run_stages(struct isolator *isolator, const struct stage *stages, size_t count)
{
    bool progressed = false;
    for (size_t i = 0; i < count; i++) {
        isolator->stage = stages[i].name;
        progressed |= stages[i].run(isolator);
    }
    return progressed;
}

/* Smaller sizes make the runs short, and fewer lines allow smaller sizes. The last steps run even
 * when the time is out, since they take out what is private. */
static void shrink(struct isolator *isolator)
{
    static const struct stage sizes[] = {
        {"the grid", shrink_grid}, {"the arguments", shrink_numbers}, {"the data", shrink_storage}};
    static const struct stage last[] = {
        {"the resources", drop_lost_resources}, {"the calls", drop_unused_calls},
        {"the data", fit_wrong_image},          {"the data", make_public},
        {"the data", simplify_contents},
    };
    static const struct stage code[] = {{"the options", drop_build_options},
                                        {"the source", shrink_sources},
                                        {"the resources", drop_lost_resources},
                                        {"the work-group", shrink_groups}};
    run_stages(isolator, sizes, LENGTH_OF(sizes));
    for (int round = 0; round < MAX_ROUNDS && run_stages(isolator, code, LENGTH_OF(code));
         round++) {
        if (!run_stages(isolator, sizes, LENGTH_OF(sizes)))
            break;
    }
    run_stages(isolator, last, LENGTH_OF(last));
}

static bool find_reference(struct isolator *isolator, size_t index, struct trial_options *reference)
{
    const struct reduce_options *options = isolator->options->reduce;
    struct references references = {options, .common = references_common(options)};
    while (references_next(&references, reference)) {
        if (isolator_is_right_on(isolator, &isolator->accepted.items[index], *reference)) {
            isolator->result->reference = reference->choices[options->suspect.driver->family];
            return true;
        }
    }
    return false;
}

/* A reduction may stray to code that the interpreter gets wrong, or that no driver takes. So the
 * result is the last trace that another driver gets right, if one does the first. */
static size_t choose_result(struct isolator *isolator, size_t first)
{
    struct trial_options reference;
    size_t wrong = isolator->accepted.count - 1;
    if (find_reference(isolator, wrong, &reference) || first == wrong ||
        !find_reference(isolator, first, &reference))
        return wrong;
    while (wrong - first > 1) {
        size_t middle = first + (wrong - first) / 2;
        *(isolator_is_right_on(isolator, &isolator->accepted.items[middle], reference) ? &first
                                                                                       : &wrong) =
            middle;
    }
    return first;
}

static const char *finish(struct isolator *isolator, struct failing_trace *chosen)
{
    const struct isolation_options *options = isolator->options;
    struct isolation *result = isolator->result;
    struct call_list list = call_list_read(chosen->path);
    result->lines = 0;
    ARRAY_FOREACH (call, &list.calls)
        result->lines += text_count_lines(call_source(call, &list.arena) ?: "");
    if (list.facts && options->keeps_paths)
        list.facts->process = trace_summary(options->reduce->trace)->facts->process;
    add_ending(&list, &chosen->examination);
    int error = call_list_write(&list, options->reduce->output_path);
    call_list_free(&list);
    result->wrong = chosen->examination.wrong;
    result->grid = chosen->examination.grid;
    result->hang_seconds = isolator->suspect.limits.work;
    chosen->examination.wrong = (struct wrong_value){0};
    return error ? "its trace cannot be written" : NULL;
}

static const char *isolate(struct isolator *isolator)
{
    const char *obstacle = begin(isolator);
    if (obstacle)
        return obstacle;
    shrink_grid(isolator);
    isolator->is_public = make_public(isolator);
    if (!isolator->is_public && !isolator->options->keeps_paths)
        return "it does not fail once its source is preprocessed and its unread bytes are gone";
    size_t first = isolator->accepted.count - 1;
    shrink(isolator);
    return finish(isolator, &isolator->accepted.items[choose_result(isolator, first)]);
}

struct isolation isolate_launch(const struct isolation_options *options)
{
    const struct reduce_options *reduce = options->reduce;
    struct isolation result = {0};
    struct isolator isolator = {options,
                                &result,
                                "the launch",
                                .code.analysis = reduce->report->analysis,
                                .suspect = references_common(reduce),
                                .candidate_path = temporary_file_path(),
                                .replay_path = temporary_file_path()};
    isolator.suspect.summary = trace_summary(reduce->trace);
    isolator.suspect.choices[reduce->suspect.driver->family] = reduce->suspect;
    isolator.suspect.limits.work = reduce->timeout ?: FIRST_HANG_SECONDS;
    isolator.protects_suspect = !reduce->suspect_is_named && !runs_on_cpu(reduce->suspect);
    result.obstacle = isolate(&isolator);
    ARRAY_FOREACH (trace, &isolator.accepted) {
        unlink(trace->path);
        ARRAY_FREE(&trace->examination.wrong.expectation.values);
    }
    unlink(isolator.candidate_path);
    unlink(isolator.replay_path);
    ARRAY_FREE(&isolator.accepted);
    code_cache_free(&isolator.code);
    arena_clear(&isolator.arena);
    return result;
}
