#include "check/finding.h"

#include <inttypes.h>

#include "base/text.h"

static char *escape_name(const char *name)
{
    return name && *name ? text_escape(name, strlen(name)) : NULL;
}

static void replace(char **field, char *text)
{
    free(*field);
    *field = text;
}

const char *severity_name(enum severity severity)
{
    static const char *const names[SEVERITY_COUNT] = {"note", "warning", "error"};
    return names[severity];
}

const char *finding_object(struct finding *finding, const char *kind, uint64_t number,
                           const char *label, const char *shader_name)
{
    replace(&finding->label, escape_name(label));
    replace(&finding->shader_name, escape_name(shader_name));
    replace(&finding->object, finding->label
                                  ? text_printf("%s %" PRIu64 " \"%s\"", kind, number, label)
                                  : text_printf("%s %" PRIu64, kind, number));
    return finding->object;
}

void finding_summary(struct finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    replace(&finding->summary, text_vprintf(format, args));
    va_end(args);
}

void finding_detail(struct finding *finding, const char *heading, struct call_mark call,
                    const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct finding_detail detail = {heading, call, text_vprintf(format, args)};
    va_end(args);
    ARRAY_PUSH(&finding->details, detail);
}

void finding_fix(struct finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    replace(&finding->fix, text_vprintf(format, args));
    va_end(args);
}

__attribute__((format(printf, 2, 3))) static void append(char **text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *tail = memory_vprintf(format, args);
    va_end(args);
    replace(text, memory_printf("%s%s", *text, tail));
    free(tail);
}

/* `heading_format` takes the heading. */
static void append_details(char **text, const struct finding *finding, struct locator locator,
                           const char *heading_format)
{
    ARRAY_FOREACH (detail, &finding->details) {
        struct call_mark call = detail->call;
        append(text, heading_format, detail->heading);
        if (call.number)
            append(text, "call %" PRIu64 " %s (%s)", call.number, call_mark_name(call),
                   locator_locate(locator, call.site));
        append(text, "%s", detail->text);
    }
    if (finding->fix) {
        append(text, heading_format, "fix");
        append(text, "%s", finding->fix);
    }
}

char *finding_format(const struct finding *finding, struct locator locator)
{
    const struct hazard *hazard = &finding->hazard;
    char *text =
        memory_printf("%s: %s: %s [%s]", locator_locate(locator, hazard->call.site),
                      severity_name(hazard->severity), finding->summary, hazard->rule->name);
    append_details(&text, finding, locator, "\n  %-11s ");
    append(&text, "\n");
    return text;
}

char *finding_message(const struct finding *finding, struct locator locator)
{
    char *text = memory_printf("%s", finding->summary);
    append_details(&text, finding, locator, "; %s: ");
    return text;
}

void finding_release(struct finding *finding)
{
    ARRAY_FOREACH (detail, &finding->details)
        free(detail->text);
    ARRAY_FREE(&finding->details);
    free(finding->summary);
    free(finding->object);
    free(finding->label);
    free(finding->shader_name);
    free(finding->fix);
    free(finding->kernel);
    ARRAY_FOREACH (location, &finding->shader_locations)
        free(*location);
    ARRAY_FREE(&finding->shader_locations);
}
