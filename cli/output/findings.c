#include "cli/output/findings.h"

#include <inttypes.h>

void findings_print(const struct report *report, FILE *stream)
{
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(report->checker, i)); i++) {
        char *text = finding_format(finding, report->locator);
        fputs(text, stream);
        free(text);
        if (finding->count > 1)
            fprintf(stream, "  seen %" PRIu64 " times\n", finding->count);
    }
}

static json_t *stack_json(struct locator locator, uint32_t site)
{
    struct stack stack;
    locations_stack(locator.locations, site, &stack);
    json_t *frames = json_array();
    for (size_t i = 0; i < stack.count; i++)
        json_array_append_new(frames, json_text(stack.frames[i]->text));
    return frames;
}

static json_t *debug_groups_json(struct annotation annotation)
{
    json_t *names = annotation.debug_groups ? json_array() : json_null();
    for (const char *name = annotation.debug_groups; name && *name; name = strchr(name, '\n') + 1)
        json_array_append_new(names, json_sized_text(name, strcspn(name, "\n")));
    return names;
}

static json_t *frame_json(struct annotation annotation)
{
    return annotation.frame ? json_unsigned(annotation.frame) : json_null();
}

static json_t *finding_json(const struct finding *finding, struct locator locator)
{
    const struct hazard *hazard = &finding->hazard;
    struct call_mark earlier = hazard->earlier;
    char *message = finding_annotated_message(finding, locator);
    const struct json_field fields[] = {
        {"rule", json_text(hazard->rule->name)},
        {"severity", json_text(severity_name(hazard->severity))},
        {"call", json_unsigned(hazard->call.number)},
        {"function", json_text(call_mark_name(hazard->call))},
        {"location", json_text(locator_locate(locator, hazard->call.site))},
        {"stack", stack_json(locator, hazard->call.site)},
        {"debug_groups", debug_groups_json(finding->annotation)},
        {"frame", frame_json(finding->annotation)},
        {"earlier_call", earlier.number ? json_unsigned(earlier.number) : json_null()},
        {"earlier_function", json_text(earlier.number ? call_mark_name(earlier) : NULL)},
        {"earlier_location",
         json_text(earlier.number ? locator_locate(locator, earlier.site) : NULL)},
        {"earlier_stack", earlier.number ? stack_json(locator, earlier.site) : json_null()},
        {"earlier_debug_groups", debug_groups_json(finding->earlier_annotation)},
        {"earlier_frame", frame_json(finding->earlier_annotation)},
        {"object", json_text(finding->object)},
        {"label", json_text(finding->label)},
        {"shader_name", json_text(finding->shader_name)},
        {"count", json_unsigned(finding->count)},
        {"message", json_text(message)},
        {"fix", json_text(finding->fix)},
    };
    free(message);
    json_t *object = json_add_fields(json_object(), fields, LENGTH_OF(fields));
    if (finding->is_in_launch) {
        const uint64_t *id = finding->invocation;
        json_object_set_new(object, "shader_line",
                            finding->shader_line ? json_unsigned(finding->shader_line)
                                                 : json_null());
        json_object_set_new(object, "invocation",
                            json_pack("[o, o, o]", json_unsigned(id[0]), json_unsigned(id[1]),
                                      json_unsigned(id[2])));
    }
    return object;
}

json_t *findings_json(const struct report *report)
{
    json_t *findings = json_array();
    const struct finding *finding;
    for (size_t i = 0; (finding = checker_finding(report->checker, i)); i++)
        json_array_append_new(findings, finding_json(finding, report->locator));
    return json_pack("{s:o, s:o}", "findings", findings, "suppressed",
                     json_unsigned(checker_totals(report->checker).suppressed));
}
