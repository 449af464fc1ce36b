#include "triage/verdict/oclgrind.h"

#include <fnmatch.h>
#include <stdio.h>

#include "triage/verdict/bisect.h"

#define KERNEL_HEADING "\tKernel: "
#define RACES "OCLGRIND_DATA_RACES=1"

enum { MAX_LINES = 24 };

/* By the first line of a report. What has no entry is no proof, but leaves a doubt. */
static const struct complaint {
    const char *pattern;
    const char *instruction; /* part of one that it quotes */
    const char *fault;
    const char *fix;
} complaints[] = {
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
     "make every work-item of the group reach it"},
    {"*[Uu]ninitialized *", "", "uses an uninitialised value", "write the variable first"},
};

struct account {
    string_list lines;
    slice launches; /* of its kernel */
    const struct complaint *complaint;
};

struct inspection {
    struct inquiry *inquiry;
    const struct source *oclgrind;
    const char *experiment;
    struct plan plan;
    bool is_shrunk;
    bool has_doubt;
    bool has_given_up; /* on some kernel, so that its results mean nothing */
};

static bool quotes(const struct account *account, const char *text)
{
    ARRAY_FOREACH (line, &account->lines) {
        if (strstr(*line, text))
            return true;
    }
    return false;
}

/* It takes bytes that came by a fill, a map, an atomic exchange or a host pointer for
 * uninitialised, the rest of a buffer after a write to part of it, and the padding of structures
 * and vectors too. In a shrunk run, what an earlier kernel made is incomplete. */
static bool is_known_false(const struct inspection *inspection, const struct account *account)
{
    bool is_about_values = strstr(account->lines.items[0], "ninitialized");
    bool is_false = is_about_values && (quotes(account, "llvm.mem") || quotes(account, "%struct") ||
                                        quotes(account, " x "));
    const struct flow *flow = &inspection->inquiry->flow;
    uint64_t last = account->launches.items[account->launches.count - 1]->call.number;
    ARRAY_FOREACH (operation, &flow->operations) {
        if (operation->call.number <= last)
            is_false |=
                (is_about_values &&
                 (operation->bypasses_writes || operation->traits & TRAIT_ATOMIC_ORDER)) ||
                (inspection->is_shrunk && operation->runs_code && operation->call.number < last);
    }
    return is_false;
}

static void weigh(struct inspection *inspection, struct account *account)
{
    const char *kernel = account->lines.items[1] + strlen(KERNEL_HEADING);
    ARRAY_FOREACH (operation, &inspection->inquiry->flow.operations) {
        if (operation->kernel && strcmp(operation->kernel, kernel) == 0)
            ARRAY_PUSH(&account->launches, operation);
    }
    inspection->has_doubt = true;
    if (!account->launches.count || is_known_false(inspection, account))
        return;
    for (size_t i = 0; i < LENGTH_OF(complaints) && !account->complaint; i++) {
        if (fnmatch(complaints[i].pattern, account->lines.items[0], 0) == 0 &&
            quotes(account, complaints[i].instruction))
            account->complaint = &complaints[i];
    }
}

static void account_free(struct account *account)
{
    string_list_free(&account->lines);
    ARRAY_FREE(&account->launches);
}

/* A report is a line, then indented ones that start with the kernel's name. Returns the first that
 * proves a fault, or zero. */
static struct account read_log(struct inspection *inspection, const char *path)
{
    struct account account = {0};
    FILE *log = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    for (bool more = log; more;) {
        more = getline(&line, &capacity, log) > 0;
        if (!more || *line != '\t') {
            if (account.lines.count > 1 && starts_with(account.lines.items[1], KERNEL_HEADING))
                weigh(inspection, &account);
            if (account.complaint)
                break;
            account_free(&account);
        }
        if (more && account.lines.count < MAX_LINES) {
            line[strcspn(line, "\n")] = '\0';
            inspection->has_given_up |= strstr(line, "OCLGRIND FATAL ERROR") != NULL;
            string_list_add(&account.lines, line);
        }
    }
    free(line);
    if (log)
        fclose(log);
    return account;
}

struct launch_search {
    struct inspection inspection;
    const slice *launches;
};

static bool complains_by(void *context, size_t index)
{
    struct launch_search *search = context;
    struct inspection *inspection = &search->inspection;
    inspection->plan.probes.last_call = search->launches->items[index]->call.number;
    struct run run = inquiry_replay(inspection->inquiry, inspection->oclgrind,
                                    inspection->experiment, inspection->plan);
    struct account account = read_log(inspection, run.log_path);
    run_discard(&run);
    account_free(&account);
    return account.complaint;
}

/* Without the lines of LLVM's code, which start with two spaces and do not follow a place. */
static const char *quote(struct inquiry *inquiry, const string_list *lines)
{
    char *text = memory_printf("%s", inquiry_text(inquiry, "%s", lines->items[0]));
    for (size_t i = 2; i < lines->count; i++) {
        const char *line = lines->items[i] + 1;
        if (!*line || (*line == ' ' && !strstr(lines->items[i - 1], "At line")))
            continue;
        char *longer = memory_printf("%s\n  %s", text, inquiry_text(inquiry, "%s", line));
        free(text);
        text = longer;
    }
    const char *kept = arena_copy(&inquiry->result.arena, text, strlen(text));
    free(text);
    return kept;
}

static void conclude(const struct inspection *inspection, const struct account *account)
{
    struct inquiry *inquiry = inspection->inquiry;
    struct launch_search search = {*inspection, &account->launches};
    const struct operation *launch =
        account->launches.items[bisect(account->launches.count - 1, complains_by, &search)];
    inquiry_conclude(inquiry, (struct conclusion){
                                  VERDICT_APPLICATION,
                                  .message = inquiry_text(
                                      inquiry,
                                      "The program is at fault: kernel %s %s, at call %" PRIu64
                                      ". To mend it: %s.",
                                      launch->kernel, account->complaint->fault,
                                      launch->call.number, account->complaint->fix),
                                  .details = quote(inquiry, &account->lines),
                                  .call = launch->call,
                              });
}

static struct run inspect(struct inspection *inspection)
{
    struct inquiry *inquiry = inspection->inquiry;
    unsigned replays = inquiry->result.replays;
    inspection->plan.sync = (struct sync_plan){SYNC_FINISH, 0, UINT64_MAX};
    struct run run =
        inquiry_replay(inquiry, inspection->oclgrind, inspection->experiment, inspection->plan);
    struct account account = read_log(inspection, run.log_path);
    if (inspection->has_given_up && run_finished(&run))
        run = (struct run){OUTCOME_FAILED, .message = "it cannot simulate a kernel",
                           .path = run.path};
    const char *result = run_describe(inquiry, &run);
    if (account.complaint) {
        conclude(inspection, &account);
        result = inquiry_text(inquiry, "kernel %s %s", account.launches.items[0]->kernel,
                              account.complaint->fault);
    } else if (run_finished(&run)) {
        result =
            inquiry_text(inquiry, "%s%s%s",
                         inspection->has_doubt ? "only reports that may be false" : "no fault",
                         inspection->is_shrunk ? "" : "; ", inspection->is_shrunk ? "" : result);
    }
    inquiry_add_row(inquiry, inspection->oclgrind, inspection->experiment,
                    inquiry->result.replays - replays, result);
    account_free(&account);
    return run;
}

void oclgrind_inspect(struct inquiry *inquiry, struct source *oclgrind, bool shrinks)
{
    struct inspection races = {inquiry, oclgrind, "races and bounds", .plan.settings = {RACES}};
    struct run run = oclgrind->first = inspect(&races);
    if (run.kind == OUTCOME_HUNG && shrinks && !races.has_doubt) {
        races.experiment = "the same, shrunk";
        races.plan.settings[1] = "OCLGRIND_QUICK=1";
        races.is_shrunk = true;
        run = inspect(&races);
    }
    inquiry->is_cleared = run_finished(&run) && !races.has_doubt;
    /* This check gives up on many kernels, so it runs apart. */
    if (!inquiry->is_cleared || races.is_shrunk)
        return;
    struct inspection values = {
        inquiry, oclgrind, "uninitialised values",
        .plan.settings = {"OCLGRIND_UNINITIALIZED=1", "OCLGRIND_MAX_ERRORS=20"}};
    run = inspect(&values);
    inquiry->is_initialised = run_finished(&run) && !values.has_doubt;
}

bool oclgrind_depends_on_optimiser(struct inquiry *inquiry)
{
    ARRAY_FOREACH (source, &inquiry->sources) {
        if (!source->is_oclgrind || !run_finished(&source->first))
            continue;
        struct plan plan = plan_of_sync(SYNC_FINISH, 0, UINT64_MAX);
        plan.settings[0] = "OCLGRIND_BUILD_OPTIONS=-cl-opt-disable";
        struct run run = inquiry_replay(inquiry, source, "unoptimised", plan);
        bool differs =
            run_finished(&run) &&
            inquiry_contrast(inquiry, &source->first, &run).likeness == LIKENESS_DIFFERENT;
        inquiry_add_row(inquiry, source, "unoptimised", 1, run_describe(inquiry, &run));
        run_discard(&run);
        return differs;
    }
    return false;
}
