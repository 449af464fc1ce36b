#include "check/finding.h"

#include <inttypes.h>
#include <stdio.h>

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

/* An observation has the number of the call before it. */
bool hazard_has_two_calls(const struct hazard *hazard)
{
    struct call_mark call = hazard->call, earlier = hazard->earlier;
    return earlier.number && (earlier.number != call.number || earlier.function != call.function);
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

/* How a text is laid out, and how much it says. */
struct form {
    const char *heading;      /* a format, which starts each part */
    const char *continuation; /* starts a part's further lines; NULL leaves out the stacks */
    bool has_annotations;
};

#define LINE_HEADING "\n  %-11s "
#define INLINE_HEADING "; %s: "

enum { MAX_PRINTED_FRAMES = 8 };

static void put_annotation(text_buffer *text, struct annotation annotation)
{
    const char *separator = "in debug group ";
    for (const char *name = annotation.debug_groups; name && *name; separator = " > ") {
        int length = (int)strcspn(name, "\n");
        put_printf(text, "%s\"%.*s\"", separator, length, name);
        name += length + 1;
    }
    if (annotation.frame)
        put_printf(text, "%sframe %" PRIu64, annotation.debug_groups ? ", " : "in ",
                   annotation.frame);
}

static void put_frame(text_buffer *text, const char *opening, const struct location *frame)
{
    put_printf(text, "%s %s", opening, frame->text);
    if (frame->line && *frame->line->function) {
        put(text, " in ");
        put_escaped(text, frame->line->function, strlen(frame->line->function));
    }
}

/* Of the frames inside the user's own, only the one that made the call is shown. */
static void put_stack(text_buffer *text, const struct stack *stack, const char *continuation)
{
    put_frame(text, "at", stack->frames[0]);
    size_t first = stack->own ? stack->own : 1;
    if (first > 1)
        put_printf(text, ", through %zu more", first - 1);
    for (size_t i = first; i < stack->count; i++) {
        put(text, continuation);
        if (i == first + MAX_PRINTED_FRAMES && i + 1 < stack->count) {
            put_printf(text, "and %zu more", stack->count - i);
            return;
        }
        put_frame(text, "from", stack->frames[i]);
    }
}

static void put_origin(text_buffer *text, struct call_mark call, struct annotation annotation,
                       struct locator locator, struct form form)
{
    struct stack stack = {.count = 0};
    if (form.continuation && call.number)
        locations_stack(locator.locations, call.site, &stack);
    bool is_annotated = form.has_annotations && (annotation.debug_groups || annotation.frame);
    if (!is_annotated && stack.count <= 1)
        return;
    char heading[sizeof "call 18446744073709551615"];
    snprintf(heading, sizeof heading, "call %" PRIu64, call.number);
    put_printf(text, form.heading, heading);
    if (is_annotated)
        put_annotation(text, annotation);
    if (stack.count > 1) {
        put(text, is_annotated ? form.continuation : "");
        put_stack(text, &stack, form.continuation);
    }
}

static void put_parts(text_buffer *text, const struct finding *finding, struct locator locator,
                      struct form form)
{
    const struct hazard *hazard = &finding->hazard;
    ARRAY_FOREACH (detail, &finding->details) {
        struct call_mark call = detail->call;
        put_printf(text, form.heading, detail->heading);
        if (call.number)
            put_printf(text, "call %" PRIu64 " %s (%s)", call.number, call_mark_name(call),
                       locator_locate(locator, call.site));
        put(text, detail->text);
    }
    put_origin(text, hazard->call, finding->annotation, locator, form);
    if (hazard_has_two_calls(hazard))
        put_origin(text, hazard->earlier, finding->earlier_annotation, locator, form);
    if (finding->fix) {
        put_printf(text, form.heading, "fix");
        put(text, finding->fix);
    }
}

static char *format_lines(const struct finding *finding, struct locator locator, struct form form)
{
    const struct hazard *hazard = &finding->hazard;
    text_buffer text = {0};
    put_printf(&text, "%s: %s: %s [%s]", locator_locate(locator, hazard->call.site),
               severity_name(hazard->severity), finding->summary, hazard->rule->name);
    put_parts(&text, finding, locator, form);
    put_bytes(&text, "\n", sizeof "\n");
    return text.items;
}

char *finding_format(const struct finding *finding, struct locator locator)
{
    return format_lines(finding, locator, (struct form){LINE_HEADING, "\n              ", true});
}

char *finding_format_briefly(const struct finding *finding, struct locator locator)
{
    return format_lines(finding, locator, (struct form){.heading = LINE_HEADING});
}

static char *format_message(const struct finding *finding, struct locator locator, bool annotated)
{
    text_buffer text = {0};
    put_printf(&text, "%s", finding->summary);
    put_parts(&text, finding, locator, (struct form){INLINE_HEADING, NULL, annotated});
    put_bytes(&text, "", 1);
    return text.items;
}

char *finding_message(const struct finding *finding, struct locator locator)
{
    return format_message(finding, locator, false);
}

char *finding_annotated_message(const struct finding *finding, struct locator locator)
{
    return format_message(finding, locator, true);
}

void finding_release(struct finding *finding)
{
    ARRAY_FOREACH (detail, &finding->details)
        free(detail->text);
    ARRAY_FREE(&finding->details);
    ARRAY_FREE(&finding->repeats);
    free(finding->summary);
    free(finding->object);
    free(finding->label);
    free(finding->shader_name);
    free(finding->fix);
    free(finding->kernel);
    free(finding->annotation.debug_groups);
    free(finding->earlier_annotation.debug_groups);
    ARRAY_FOREACH (location, &finding->shader_locations)
        free(*location);
    ARRAY_FREE(&finding->shader_locations);
}
