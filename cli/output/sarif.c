#include "cli/output/sarif.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "proto/version.h"
#include "viewer/json.h"

static json_t *message_json(json_t *text)
{
    return json_pack("{s:o}", "text", text);
}

/* A relative path stays relative, and a reader resolves it in the repository. */
static json_t *uri_json(const char *path)
{
    text_buffer uri = {0};
    put(&uri, *path == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        put_printf(&uri, (isascii(*at) && isalnum(*at)) || strchr("/-._~", *at) ? "%c" : "%%%02X",
                   *at);
    return json_take(&uri);
}

/* Without a line it names the program or library, since code hosts refuse a result with no file. */
static json_t *location_json(const struct location *location)
{
    const Pb__Line *line = location->line;
    const char *path = line ? line->file : location->module ? location->module->path : "unknown";
    json_t *physical = json_pack("{s:{s:o}}", "artifactLocation", "uri", uri_json(path));
    if (line && line->line)
        json_object_set_new(physical, "region",
                            json_pack("{s:o}", "startLine", json_unsigned(line->line)));
    json_t *json = json_pack("{s:o}", "physicalLocation", physical);
    if (line && *line->function)
        json_object_set_new(
            json, "logicalLocations",
            json_pack("[{s:o, s:s}]", "name", json_escaped(line->function), "kind", "function"));
    return json;
}

static json_t *call_message(const char *heading, struct call_mark call)
{
    text_buffer text = {0};
    put_printf(&text, "%s%scall %" PRIu64 " %s", heading, *heading ? " " : "", call.number,
               call_mark_name(call));
    return message_json(json_take(&text));
}

static json_t *stack_json(struct call_mark call, struct locator locator)
{
    struct stack stack;
    locations_stack(locator.locations, call.site, &stack);
    json_t *frames = json_array();
    for (size_t i = 0; i < stack.count; i++)
        json_array_append_new(frames,
                              json_pack("{s:o}", "location", location_json(stack.frames[i])));
    return json_pack("{s:o, s:o}", "message", call_message("", call), "frames", frames);
}

static json_t *related_json(const struct finding *finding, struct locator locator)
{
    json_t *related = json_array();
    ARRAY_FOREACH (detail, &finding->details) {
        if (!detail->call.number)
            continue;
        json_t *location = location_json(locations_own(locator.locations, detail->call.site));
        json_object_set_new(location, "id", json_unsigned(json_array_size(related)));
        json_object_set_new(location, "message", call_message(detail->heading, detail->call));
        json_array_append_new(related, location);
    }
    return related;
}

/* Square brackets would make a link of a label. */
static json_t *result_message(const struct finding *finding, struct locator locator)
{
    char *message = finding_annotated_message(finding, locator);
    text_buffer text = {0};
    for (const char *at = message; *at; at++) {
        put(&text, *at == ']' && at[1] == '(' ? "\\" : "");
        put_bytes(&text, at, 1);
    }
    free(message);
    return message_json(json_take(&text));
}

static json_t *result_json(const struct finding *finding, struct locator locator, size_t rule_index)
{
    const struct hazard *hazard = &finding->hazard;
    json_t *stacks = json_pack("[o]", stack_json(hazard->call, locator));
    if (hazard_has_two_calls(hazard))
        json_array_append_new(stacks, stack_json(hazard->earlier, locator));
    return json_pack("{s:s, s:o, s:s, s:o, s:[o], s:o, s:o, s:o}", "ruleId", hazard->rule->name,
                     "ruleIndex", json_unsigned(rule_index), "level",
                     severity_name(hazard->severity), "message", result_message(finding, locator),
                     "locations",
                     location_json(locations_own(locator.locations, hazard->call.site)),
                     "relatedLocations", related_json(finding, locator), "stacks", stacks,
                     "occurrenceCount", json_unsigned(finding->count));
}

/* Adds the rule if it is new. */
static size_t rule_index(json_t *rules, const struct rule *rule)
{
    size_t index;
    json_t *known;
    json_array_foreach(rules, index, known)
    {
        if (strcmp(json_string_value(json_object_get(known, "id")), rule->name) == 0)
            return index;
    }
    json_array_append_new(rules, json_pack("{s:s}", "id", rule->name));
    return index;
}

static json_t *omissions_json(const struct report *report)
{
    struct omissions omissions = checker_omissions(report->checker);
    json_t *notifications = json_array();
    for (enum omission kind = 0; kind < OMISSION_COUNT; kind++) {
        char *text = omission_format(&omissions, kind);
        if (text)
            json_array_append_new(notifications, json_pack("{s:s, s:{s:o}}", "level", "warning",
                                                           "message", "text", json_text(text)));
        free(text);
    }
    return notifications;
}

void sarif_print(const struct report *report, const struct trace *trace, enum status status)
{
    json_t *rules = json_array();
    json_t *results = json_array();
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(report->checker, i)); i++)
        json_array_append_new(results, result_json(finding, report->locator,
                                                   rule_index(rules, finding->hazard.rule)));
    json_t *tool = json_pack("{s:{s:s, s:s, s:o}}", "driver", "name", "gpusync", "version",
                             GPUSYNC_VERSION, "rules", rules);
    bool has_finished = (status == STATUS_OK || status == STATUS_FOUND) && !trace_damage(trace);
    json_t *invocation = json_pack("{s:b, s:o}", "executionSuccessful", has_finished,
                                   "toolExecutionNotifications", omissions_json(report));
    json_print(json_pack("{s:s, s:s, s:[{s:o, s:[o], s:o}]}", "$schema",
                         "https://json.schemastore.org/sarif-2.1.0.json", "version", "2.1.0",
                         "runs", "tool", tool, "invocations", invocation, "results", results));
}
