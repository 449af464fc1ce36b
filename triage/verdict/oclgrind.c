#include "triage/verdict/oclgrind.h"

#include <fnmatch.h>
#include <stdio.h>

#include "triage/verdict/bisect.h"

#define KERNEL_HEADING "\tKernel: "
#define RACES "OCLGRIND_DATA_RACES=1"

enum { MAX_LINES = 24 };

/* By the first line of a report. What has no entry is no proof, but leaves a doubt. */
static const struct fault_pattern {
    const char *pattern;
    const char *instruction; /* part of an instruction that the report quotes */
    const char *fault;
    const char *fix;
} fault_patterns[] = {
    {"* data race at *", "_image", "has a data race on an image",
     "OpenCL C has no image atomics: update a buffer with atomic functions, then copy it to the "
     "image"},
    {"* data race at local *", "", "has a data race in local memory",
     "put barrier(CLK_LOCAL_MEM_FENCE) between the two accesses"},
    {"* data race at *", "", "has a data race in global memory",
     "use atomic functions, a barrier within one work-group, or two launches"},
    {"Invalid read of size *", "", "reads out of bounds", "test the index, or enlarge the object"},
    {"Invalid write of size *", "", "writes out of bounds",
     "test the index, or enlarge the object"},
    {"Work-group divergence *", "", "has a barrier or copy that not all work-items reach alike",
     "make every work-item of the work-group reach it"},
    {"*[Uu]ninitialized *", "", "uses an uninitialised value", "write the variable first"},
};

struct oclgrind_report {
    string_list lines;
    slice launches; /* of its kernel */
    const struct fault_pattern *fault_pattern;
};

struct inspection {
    struct triage_state *state;
    const struct participant *oclgrind;
    const char *experiment;
    struct plan plan;
    bool is_shrunk;
    bool has_uncertain_report;
    bool has_given_up; /* on some kernel, so that its results mean nothing */
};

static bool quotes(const struct oclgrind_report *report, const char *text)
{
    ARRAY_FOREACH (line, &report->lines) {
        if (strstr(*line, text))
            return true;
    }
    return false;
}

/* Oclgrind takes bytes that came by a fill, a map, an atomic exchange or a host pointer for
 * uninitialised, the rest of a buffer after a write to part of it, and the padding of structures
 * and vectors too. In a shrunk run, what an earlier kernel made is incomplete. */
static bool is_known_false(const struct inspection *inspection,
                           const struct oclgrind_report *report)
{
    bool is_about_values = strstr(report->lines.items[0], "ninitialized");
    bool is_false = is_about_values && (quotes(report, "llvm.mem") || quotes(report, "%struct") ||
                                        quotes(report, " x "));
    const struct flow *flow = &inspection->state->flow;
    uint64_t last = report->launches.items[report->launches.count - 1]->call.number;
    ARRAY_FOREACH (operation, &flow->operations) {
        if (operation->call.number <= last)
            is_false |=
                (is_about_values &&
                 (operation->bypasses_writes || operation->properties & CODE_ATOMIC_ORDER)) ||
                (inspection->is_shrunk && operation->runs_code && operation->call.number < last);
    }
    return is_false;
}

static void classify_report(struct inspection *inspection, struct oclgrind_report *report)
{
    const char *kernel = report->lines.items[1] + strlen(KERNEL_HEADING);
    ARRAY_FOREACH (operation, &inspection->state->flow.operations) {
        if (operation->kernel && strcmp(operation->kernel, kernel) == 0)
            ARRAY_PUSH(&report->launches, operation);
    }
    inspection->has_uncertain_report = true;
    if (!report->launches.count || is_known_false(inspection, report))
        return;
    for (size_t i = 0; i < LENGTH_OF(fault_patterns) && !report->fault_pattern; i++) {
        if (fnmatch(fault_patterns[i].pattern, report->lines.items[0], 0) == 0 &&
            quotes(report, fault_patterns[i].instruction))
            report->fault_pattern = &fault_patterns[i];
    }
}

static void oclgrind_report_free(struct oclgrind_report *report)
{
    string_list_free(&report->lines);
    ARRAY_FREE(&report->launches);
}

/* A report is a line, then indented ones that start with the kernel's name. Returns the first that
 * proves a fault, or zero. */
static struct oclgrind_report read_log(struct inspection *inspection, const char *path)
{
    struct oclgrind_report report = {0};
    FILE *log = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    for (bool more = log; more;) {
        more = getline(&line, &capacity, log) > 0;
        if (!more || *line != '\t') {
            if (report.lines.count > 1 && starts_with(report.lines.items[1], KERNEL_HEADING))
                classify_report(inspection, &report);
            if (report.fault_pattern)
                break;
            oclgrind_report_free(&report);
        }
        if (more && report.lines.count < MAX_LINES) {
            line[strcspn(line, "\n")] = '\0';
            inspection->has_given_up |= strstr(line, "OCLGRIND FATAL ERROR") != NULL;
            string_list_add(&report.lines, line);
        }
    }
    free(line);
    if (log)
        fclose(log);
    return report;
}

struct launch_search {
    struct inspection inspection;
    const slice *launches;
};

static bool reports_fault_by(void *context, size_t index)
{
    struct launch_search *search = context;
    struct inspection *inspection = &search->inspection;
    inspection->plan.probes.last_call = search->launches->items[index]->call.number;
    struct run run = triage_replay(inspection->state, inspection->oclgrind, inspection->experiment,
                                   inspection->plan);
    struct oclgrind_report report = read_log(inspection, run.log_path);
    run_discard(&run);
    oclgrind_report_free(&report);
    return report.fault_pattern;
}

/* Without the lines of LLVM's code, which start with two spaces and do not follow a place. */
static const char *quote(struct triage_state *state, const string_list *lines)
{
    char *text = memory_printf("%s", triage_text(state, "%s", lines->items[0]));
    for (size_t i = 2; i < lines->count; i++) {
        const char *line = lines->items[i] + 1;
        if (!*line || (*line == ' ' && !strstr(lines->items[i - 1], "At line")))
            continue;
        char *longer = memory_printf("%s\n  %s", text, triage_text(state, "%s", line));
        free(text);
        text = longer;
    }
    const char *kept = arena_copy(&state->result.arena, text, strlen(text));
    free(text);
    return kept;
}

static void conclude(const struct inspection *inspection, const struct oclgrind_report *report)
{
    struct triage_state *state = inspection->state;
    struct launch_search search = {*inspection, &report->launches};
    const struct operation *launch =
        report->launches.items[bisect(report->launches.count - 1, reports_fault_by, &search)];
    triage_conclude(
        state, (struct conclusion){
                   VERDICT_APPLICATION,
                   .message = triage_text(state,
                                          "The program is at fault: kernel %s %s, at call %" PRIu64
                                          ". To fix it: %s.",
                                          launch->kernel, report->fault_pattern->fault,
                                          launch->call.number, report->fault_pattern->fix),
                   .details = quote(state, &report->lines),
                   .call = launch->call,
               });
}

static struct run inspect(struct inspection *inspection)
{
    struct triage_state *state = inspection->state;
    unsigned replays = state->result.replays;
    inspection->plan.sync = (struct sync_plan){SYNC_FINISH, 0, UINT64_MAX};
    struct run run =
        triage_replay(state, inspection->oclgrind, inspection->experiment, inspection->plan);
    struct oclgrind_report report = read_log(inspection, run.log_path);
    if (inspection->has_given_up && run_finished(&run))
        run = (struct run){OUTCOME_FAILED, .message = "it cannot simulate a kernel",
                           .path = run.path};
    const char *result = run_describe(state, &run);
    if (report.fault_pattern) {
        conclude(inspection, &report);
        result = triage_text(state, "kernel %s %s", report.launches.items[0]->kernel,
                             report.fault_pattern->fault);
    } else if (run_finished(&run)) {
        result = triage_text(
            state, "%s%s%s",
            inspection->has_uncertain_report ? "only reports that may be false" : "no fault",
            inspection->is_shrunk ? "" : "; ", inspection->is_shrunk ? "" : result);
    }
    triage_add_row(state, inspection->oclgrind, inspection->experiment,
                   state->result.replays - replays, result);
    oclgrind_report_free(&report);
    return run;
}

void oclgrind_inspect(struct triage_state *state, struct participant *oclgrind, bool shrinks)
{
    struct inspection races = {state, oclgrind, "races and bounds", .plan.settings = {RACES}};
    struct run run = oclgrind->first = inspect(&races);
    if (run.kind == OUTCOME_HUNG && shrinks && !races.has_uncertain_report) {
        races.experiment = "the same, shrunk";
        races.plan.settings[1] = "OCLGRIND_QUICK=1";
        races.is_shrunk = true;
        run = inspect(&races);
    }
    state->oclgrind_is_clean = run_finished(&run) && !races.has_uncertain_report;
    /* This check gives up on many kernels, so it runs apart. */
    if (!state->oclgrind_is_clean || races.is_shrunk)
        return;
    struct inspection values = {
        state, oclgrind, "uninitialised values",
        .plan.settings = {"OCLGRIND_UNINITIALIZED=1", "OCLGRIND_MAX_ERRORS=20"}};
    run = inspect(&values);
    state->is_initialised = run_finished(&run) && !values.has_uncertain_report;
}

bool oclgrind_depends_on_optimiser(struct triage_state *state)
{
    ARRAY_FOREACH (participant, &state->participants) {
        if (!participant->is_oclgrind || !run_finished(&participant->first))
            continue;
        struct plan plan = plan_of_sync(SYNC_FINISH, 0, UINT64_MAX);
        plan.settings[0] = "OCLGRIND_BUILD_OPTIONS=-cl-opt-disable";
        struct run run = triage_replay(state, participant, "unoptimised", plan);
        bool differs =
            run_finished(&run) &&
            triage_compare_runs(state, &participant->first, &run).agreement == AGREEMENT_DIFFERENT;
        triage_add_row(state, participant, "unoptimised", 1, run_describe(state, &run));
        run_discard(&run);
        return differs;
    }
    return false;
}
