#include "check/stored_findings.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"

static const char last_heading[] = "found";

static char *text_or_empty(const char *text)
{
    return (char *)(text ? text : "");
}

static Pb__CallMark *store_mark(struct call_mark mark, struct arena *arena)
{
    Pb__CallMark stored = PB__CALL_MARK__INIT;
    stored.number = mark.number;
    stored.site = mark.site;
    stored.function = (char *)call_mark_name(mark);
    stored.thread = mark.thread;
    return mark.number ? arena_copy(arena, &stored, sizeof stored) : NULL;
}

Pb__Finding *stored_finding_make(const struct finding *finding, struct arena *arena)
{
    Pb__Finding stored = PB__FINDING__INIT;
    stored.rule = (char *)finding->hazard.rule->name;
    stored.severity = finding->hazard.severity;
    stored.call = store_mark(finding->hazard.call, arena);
    stored.earlier = store_mark(finding->hazard.earlier, arena);
    stored.summary = finding->summary;
    stored.object = text_or_empty(finding->object);
    stored.label = text_or_empty(finding->label);
    stored.shader_name = text_or_empty(finding->shader_name);
    stored.fix = text_or_empty(finding->fix);
    stored.details = arena_alloc(arena, finding->details.count * sizeof(Pb__Finding__Detail *));
    ARRAY_FOREACH (detail, &finding->details) {
        Pb__Finding__Detail line = PB__FINDING__DETAIL__INIT;
        line.heading = (char *)detail->heading;
        line.call = store_mark(detail->call, arena);
        line.text = detail->text;
        stored.details[stored.n_details++] = arena_copy(arena, &line, sizeof line);
    }
    return arena_copy(arena, &stored, sizeof stored);
}

static struct call_mark load_mark(const Pb__CallMark *stored)
{
    if (!stored)
        return (struct call_mark){0};
    const struct function *function = function_find(stored->function);
    return (struct call_mark){stored->number, stored->site,
                              function ? function->id : FUNCTION_COUNT,
                              (uint16_t)(stored->thread % MAX_THREADS)};
}

static const struct rule *find_rule(const char *name)
{
    const struct rule *const tables[] = {gl_rules, cl_rules};
    for (size_t i = 0; i < LENGTH_OF(tables); i++) {
        for (const struct rule *rule = tables[i]; rule->name; rule++) {
            if (strcmp(rule->name, name) == 0)
                return rule;
        }
    }
    return NULL;
}

static char *load_text(const char *stored)
{
    return *stored ? text_escape(stored, strlen(stored)) : NULL;
}

static void describe(struct finding *finding, const Pb__Finding *stored)
{
    finding_summary(finding, "%s", stored->summary);
    finding->object = load_text(stored->object);
    finding->label = load_text(stored->label);
    finding->shader_name = load_text(stored->shader_name);
    finding->fix = load_text(stored->fix);
    /* These were looked up by numbers that mean other calls here. */
    free(finding->annotation.debug_groups);
    free(finding->earlier_annotation.debug_groups);
    finding->annotation = finding->earlier_annotation = (struct annotation){0};
    for (size_t i = 0; i < stored->n_details; i++) {
        const Pb__Finding__Detail *line = stored->details[i];
        size_t length = strlen(line->heading);
        finding_detail(finding,
                       text_plain_length(line->heading, length) == length ? line->heading : "",
                       load_mark(line->call), "%s", line->text);
    }
    finding_detail(finding, last_heading, (struct call_mark){0},
                   "as the program ran; the trace starts too late to show it");
}

bool finding_is_stored(const struct finding *finding)
{
    size_t count = finding->details.count;
    return count && finding->details.items[count - 1].heading == last_heading;
}

/* A variant may hold ids, which the two passes number differently. */
static uint64_t key_of(const struct hazard *hazard)
{
    uint64_t words[] = {word_from_pointer(hazard->rule), hazard->severity, hazard->call.site,
                        hazard->earlier.site};
    return hash_bytes(words, sizeof words, 0).low;
}

void stored_findings_report(struct checker *checker, const Pb__Facts *facts)
{
    const Pb__Excerpt *excerpt = facts->excerpt;
    if (!excerpt)
        return;
    checker_omit(checker, OMITTED_BEGINNING,
                 !excerpt->is_checked || (checker_options(checker)->strict && !excerpt->is_strict));
    for (size_t kind = 0; kind < MIN(excerpt->n_omissions, OMISSION_COUNT); kind++)
        checker_omit(checker, kind, excerpt->omissions[kind]);

    struct map found = {0};
    const struct finding *own;
    for (size_t i = 0; (own = checker_finding(checker, i)); i++)
        map_put(&found, key_of(&own->hazard), (void *)own);
    for (size_t i = 0; i < facts->n_findings; i++) {
        const Pb__Finding *stored = facts->findings[i];
        struct hazard hazard = {find_rule(stored->rule), MIN(stored->severity, SEVERITY_ERROR),
                                load_mark(stored->call), load_mark(stored->earlier), .variant = ~i};
        checker_omit(checker, OMITTED_BEGINNING, !hazard.rule);
        struct finding *finding = hazard.rule && !map_get(&found, key_of(&hazard))
                                      ? checker_report(checker, &hazard)
                                      : NULL;
        if (finding)
            describe(finding, stored);
    }
    map_free(&found, NULL);
}
