#include "check/failures.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "proto/constant.h"

enum { MAX_PENDING = 32, MAX_NOTES = 5, MAX_QUOTED = 300 };

/* The first line that reports an error, or else the first. */
static char *quote(const struct payload *text)
{
    char *all = memory_copy(text->data, text->size);
    const char *error = strcasestr(all, "error");
    const char *line = error ? error : all + strspn(all, "\r\n");
    while (line > all && line[-1] != '\n')
        line--;
    char *quoted = text_escape(line, MIN(strcspn(line, "\r\n"), MAX_QUOTED));
    free(all);
    return quoted;
}

struct failure failure_of(const struct call *call, char *invalidity)
{
    struct failure failure = {call_mark(call), call->function->api, call->error,
                              .gravest = SEVERITY_ERROR};
    failure.invalidity = invalidity;
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_TEXT && payload->size && !failure.driver_text)
            failure.driver_text = quote(payload);
    }
    return failure;
}

bool failure_overwrite(struct failure *failure, struct range written)
{
    struct range before = range_common(failure->range, (struct range){0, written.start});
    struct range after = range_common(failure->range, (struct range){written.end, UINT64_MAX});
    bool keeps_before =
        range_is_empty(after) ||
        (!range_is_empty(before) && before.end - before.start > after.end - after.start);
    failure->range = keeps_before ? before : after;
    return range_is_empty(failure->range);
}

void failure_release(struct failure *failure)
{
    free(failure->invalidity);
    free(failure->driver_text);
}

void failures_remove_if(struct failures *failures,
                        bool (*is_over)(struct failure *failure, const void *context),
                        const void *context)
{
    size_t kept = 0;
    ARRAY_FOREACH (failure, &failures->pending) {
        if (is_over(failure, context))
            failure_release(failure);
        else
            failures->pending.items[kept++] = *failure;
    }
    failures->pending.count = kept;
}

static bool is_at(struct failure *failure, const void *place)
{
    return failure == place;
}

static bool is_repeated_by(struct failure *failure, const void *context)
{
    const struct failure *later = context;
    return failure->call.site == later->call.site &&
           failure->call.function == later->call.function && failure->error == later->error &&
           failure->context == later->context && failure->effect == later->effect &&
           failure->subject == later->subject && failure->part == later->part &&
           range_covers(later->range, failure->range);
}

void failures_add(struct failures *failures, struct failure failure)
{
    failures_remove_if(failures, is_repeated_by, &failure);
    if (failures->pending.count == MAX_PENDING) {
        struct failure *oldest = failures->pending.items;
        checker_omit(failures->checker, OMITTED_FAILURES,
                     !oldest->is_reported && oldest->gravest > SEVERITY_NOTE);
        failure_report_alone(failures, oldest, SEVERITY_NOTE);
        failures_remove_if(failures, is_at, oldest);
    }
    ARRAY_PUSH(&failures->pending, failure);
}

static void describe(struct finding *finding, const struct failure *failure, const char *outcome)
{
    const char *name = failure->error ? api_error_name(failure->api, failure->error) : NULL;
    char *error = name             ? memory_printf(" with %s", name)
                  : failure->error ? memory_printf(" with error %" PRId32, failure->error)
                                   : memory_printf("%s", "");
    finding_summary(finding, "%s fails%s%s", call_mark_name(failure->call), error, outcome);
    free(error);
    if (failure->invalidity)
        finding_detail(finding, "because", (struct call_mark){0}, "%s", failure->invalidity);
    if (failure->driver_text)
        finding_detail(finding, "driver says", (struct call_mark){0}, "%s", failure->driver_text);
}

/* A negative test fails on purpose, over and over. */
static struct finding *report(struct failures *failures, struct failure *failure,
                              enum severity severity, struct call_mark user)
{
    struct hazard hazard = {failures->rule, severity, failure->call, user,
                            .variant = (uint32_t)failure->error};
    bool is_surplus = severity == SEVERITY_NOTE && failures->notes >= MAX_NOTES;
    if (failure->is_reported)
        return NULL;
    failure->is_reported = true;
    if (is_surplus)
        hazard =
            (struct hazard){failures->rule, .call = {.number = failure->call.number,
                                                     .site = failures->first_surplus.site,
                                                     .function = failures->first_surplus.function}};
    if (is_surplus && !failures->first_surplus.number)
        hazard.call = failures->first_surplus = failure->call;
    struct finding *finding = checker_report(failures->checker, &hazard);
    failures->notes += finding && severity == SEVERITY_NOTE;
    if (finding && is_surplus)
        describe(finding, failure,
                 "; this note also counts the later failures that are not listed, which "
                 "`gpusync dump` shows");
    return is_surplus ? NULL : finding;
}

struct finding *failure_report_use(struct failures *failures, struct failure *failure,
                                   struct call_mark user)
{
    static const char *const lacks[] = {
        [FAILED_CONTENTS] = "reads what it should have written",
        [FAILED_BINDING] = "uses the binding that it should have changed",
        [FAILED_UNIFORM] = "runs without the value that it should have set",
        [FAILED_ARGUMENT] = "is made without the argument that it should have set",
        [FAILED_PROGRAM] = "is made without the program",
    };
    enum severity severity =
        MIN(failure->gravest, failure->invalidity ? SEVERITY_ERROR : SEVERITY_WARNING);
    struct finding *finding = report(failures, failure, severity, user);
    failure->is_used = true;
    if (!finding)
        return NULL;
    char *outcome = memory_printf(", and %s %s", call_mark_name(user), lacks[failure->effect]);
    describe(finding, failure, outcome);
    free(outcome);
    finding_detail(finding, "needed by", user, "%s", "");
    if (!failure->invalidity && severity > SEVERITY_NOTE)
        finding_detail(finding, "note", (struct call_mark){0},
                       "the trace does not show whether the driver was right to refuse it");
    finding_fix(finding, "%s call %" PRIu64 ", and check its result",
                failure->invalidity ? "correct" : "find out why the driver refuses",
                failure->call.number);
    return finding;
}

void failure_report_alone(struct failures *failures, struct failure *failure,
                          enum severity severity)
{
    struct finding *finding =
        report(failures, failure, MIN(severity, failure->gravest), (struct call_mark){0});
    if (finding)
        describe(finding, failure, "");
}

void failures_finish(struct failures *failures)
{
    ARRAY_FOREACH (failure, &failures->pending)
        failure_report_alone(failures, failure, SEVERITY_NOTE);
}

void failures_free(struct failures *failures)
{
    ARRAY_FOREACH (failure, &failures->pending)
        failure_release(failure);
    ARRAY_FREE(&failures->pending);
}
