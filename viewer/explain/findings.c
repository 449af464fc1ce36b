#include "viewer/explain/findings.h"

#include <sys/param.h>

#include "check/launch/sanitizer.h"
#include "viewer/json.h"

enum { SEARCH_SECONDS = 2, EXPLAINING_SECONDS = 10, MAX_EXPLAINED = 32, CALLS_IN_LONG_RUN = 20000 };

struct found_fault {
    const struct finding *finding;
    struct fault fault;
};

struct search {
    const struct report *report;
    size_t seen_findings;
    ARRAY(struct found_fault) faults;
    bool has_doubt;
    struct root_bytes wrong; /* its range is empty if there is none */
    uint64_t wrong_call;
};

/* Undoes json_unsigned(). */
static uint64_t unsigned_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_string(value) ? strtoull(json_string_value(value), NULL, 10)
                                 : (uint64_t)json_integer_value(value);
}

static void take_faults(void *user, const struct traced_launch *launch, bool is_preferred)
{
    struct search *search = user;
    (void)is_preferred;
    search->has_doubt |= launch->doubt || launch->result.doubt;
    for (const struct finding *finding;
         (finding = checker_finding(search->report->checker, search->seen_findings));
         search->seen_findings++) {
        ARRAY_FOREACH (fault, &launch->result.faults) {
            if (finding->is_in_launch && finding->hazard.call.number == launch->call.number &&
                finding->hazard.variant == fault->key + launch->kernel->index &&
                search->faults.count < MAX_EXPLAINED)
                ARRAY_PUSH(&search->faults, (struct found_fault){finding, *fault});
        }
    }
}

static void take_wrong_result(void *user, const struct compared_result *result)
{
    struct search *search = user;
    if (!result->bytes.wrong || search->wrong_call || search->has_doubt)
        return;
    search->wrong = (struct root_bytes){result->storage->root, result->level,
                                        range_at(result->bytes.first.offset, 1)};
    search->wrong_call = result->last_write;
}

/* Returns how many launches were not examined in full. */
static uint64_t search_calls(struct search *search, struct trace *trace, struct code_cache *code,
                             struct range calls, double seconds)
{
    struct report report = *search->report;
    bool is_long =
        MIN(calls.end - calls.start, trace_summary(trace)->last_call) > CALLS_IN_LONG_RUN;
    struct coverage coverage =
        sanitize_trace(trace, &report,
                       &(struct sanitizer_options){
                           seconds, calls.start, calls.end - 1, .only_preferred = is_long,
                           .compares = true, .margin = BLAME_MARGIN, .code = code, .user = search,
                           .launched = take_faults, .compared = take_wrong_result});
    uint64_t left_out = coverage.launches - coverage.launches_examined;
    coverage_free(&coverage);
    return left_out;
}

static bool launches_binary(struct trace *trace, const struct report *report,
                            struct code_cache *code)
{
    struct execution *execution = execution_create(
        trace, &(struct execution_options){code, report->facts, .only_lists = true});
    bool is_binary = false;
    for (const struct traced_launch *launch; !is_binary && (launch = execution_next(execution));)
        is_binary =
            launch->kernel->code && launch->kernel->code->source->language == LANGUAGE_SPIRV;
    execution_destroy(execution);
    return is_binary;
}

static bool has_error(const struct report *report)
{
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(report->checker, i)); i++) {
        if (finding->hazard.severity == SEVERITY_ERROR)
            return true;
    }
    return false;
}

/* The verdict may come from a launch that the short search did not reach. */
static void search_verdict(struct search *search, struct trace *trace, struct code_cache *code,
                           const json_t *verdict)
{
    const json_t *value = json_object_get(verdict, "wrong_value");
    uint64_t call = unsigned_at(verdict, "call");
    bool is_missing = call && unsigned_at(verdict, "shader_line") && !json_is_object(value);
    ARRAY_FOREACH (found, &search->faults)
        is_missing &= found->finding->hazard.call.number != call;
    if (is_missing)
        search_calls(search, trace, code, range_at(call, 1), EXPLAINING_SECONDS);
    search->wrong = (struct root_bytes){unsigned_at(value, "storage"), unsigned_at(value, "level"),
                                        range_at(unsigned_at(value, "offset"), 1)};
    search->wrong_call = unsigned_at(value, "call");
}

/* Without a verdict, only a launch's output that is surely not allowed is worth a notice. */
static bool is_wrong_output(const json_t *explanation)
{
    const json_t *field = json_array_get(json_object_get(explanation, "fields"), 0);
    return json_is_true(json_object_get(field, "is_wrong")) &&
           json_array_size(json_object_get(explanation, "steps")) &&
           !json_array_size(json_object_get(explanation, "remarks"));
}

static void explain(struct explained_findings *explained, const struct search *search,
                    struct trace *trace, const json_t *verdict)
{
    struct facts_cache *facts = search->report->facts;
    struct explanations explanations = {&explained->code, facts, .seconds = EXPLAINING_SECONDS};
    ARRAY_FOREACH (found, &search->faults)
        ARRAY_PUSH(&explanations.list, (struct explanation){found->finding->hazard.call.number,
                                                            .fault = &found->fault});
    struct chosen_element element = {0};
    if (search->wrong_call &&
        element_choose_at(&element, trace, facts, search->wrong, search->wrong_call))
        ARRAY_PUSH(&explanations.list, element_question(&element, search->wrong_call));
    if (explanations.list.count)
        explanations_find(&explanations, trace);
    for (size_t i = 0; i < explanations.list.count; i++) {
        bool is_fault = i < search->faults.count;
        json_t *json = explanation_json(&explanations, &explanations.list.items[i],
                                        is_fault ? NULL : &element, &explained->sources);
        if (is_fault)
            map_put(&explained->findings, (uintptr_t)search->faults.items[i].finding, json);
        else if (verdict || is_wrong_output(json))
            explained->wrong_value = json;
        else
            json_decref(json);
    }
    element_free(&element);
    explanations_free(&explanations);
}

struct explained_findings findings_explain(struct trace *trace, const struct report *report,
                                           const struct explained_findings_options *options)
{
    struct explained_findings explained = {.code.analysis = facts_cache_analysis(report->facts)};
    if (options->hides_binaries && launches_binary(trace, report, &explained.code))
        return explained;
    struct search search = {.report = report};
    explained.launches_left_out =
        search_calls(&search, trace, &explained.code, options->calls, SEARCH_SECONDS);
    if (options->verdict)
        search_verdict(&search, trace, &explained.code, options->verdict);
    else if (has_error(report))
        search.wrong_call = 0;
    explain(&explained, &search, trace, options->verdict);
    ARRAY_FREE(&search.faults);
    return explained;
}

static void release_json(void *json)
{
    json_decref(json);
}

void explained_findings_free(struct explained_findings *explained)
{
    map_free(&explained->findings, release_json);
    json_decref(explained->wrong_value);
    ARRAY_FREE(&explained->sources);
    code_cache_free(&explained->code);
}
