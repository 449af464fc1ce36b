#include "check/suppressions.h"

#include <fnmatch.h>

#include "base/text.h"
#include "base/text_file.h"

enum term {
    TERM_RULE,
    TERM_LOCATION,
    TERM_OBJECT,
    TERM_KERNEL,
    TERM_LINE,
    TERM_STACK,
    TERM_EARLIER_STACK,
    TERM_COUNT
};

static const char *const term_names[TERM_COUNT] = {"rule", "location", "object",       "kernel",
                                                   "line", "stack",    "earlier_stack"};

/* One line: it matches if each pattern that is not NULL does. */
struct suppression {
    const char *patterns[TERM_COUNT];
};

struct suppressions {
    ARRAY(struct suppression) lines;
    struct arena patterns;
};

static bool matches(const char *pattern, const char *text)
{
    return text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

static bool names_rule(const char *pattern, const struct rule *rules)
{
    while (rules->name && !matches(pattern, rules->name))
        rules++;
    return rules->name;
}

static bool names_any_rule(const char *pattern)
{
    return names_rule(pattern, gl_rules) || names_rule(pattern, cl_rules) ||
           names_rule(pattern, launch_rules);
}

/* A word that ends at one of `ends`, or quoted text. NULL if the quote is not closed. */
static const char *take_word(struct arena *arena, const char **line, const char *ends)
{
    const char *start = *line;
    if (*start != '"' && *start != '\'') {
        *line += strcspn(start, ends);
        return arena_copy(arena, start, (size_t)(*line - start));
    }
    const char *close = strchr(start + 1, *start);
    if (!close)
        return NULL;
    *line = close + 1;
    return arena_copy(arena, start + 1, (size_t)(close - start - 1));
}

/* Returns what is wrong, or NULL. */
static char *parse_term(struct arena *arena, const char **line, struct suppression *suppression)
{
    const char *word = take_word(arena, line, " \t:=#");
    const char *pattern = word;
    enum term term = TERM_RULE;
    if (word && !names_any_rule(word)) {
        while (term < TERM_COUNT && strcasecmp(word, term_names[term]) != 0)
            term++;
        if (term == TERM_COUNT)
            return memory_printf("\"%s\" is not understood; write rule NAME, location FILE:LINE, "
                                 "stack FRAME, earlier_stack FRAME, object NAME, kernel NAME or "
                                 "line NUMBER, with quotes around a "
                                 "name that has spaces",
                                 word);
        *line += strspn(*line, " \t:=");
        pattern = **line == '#' ? "" : take_word(arena, line, " \t");
    }
    if (!pattern)
        return memory_printf("a quotation mark lacks its partner; add it");
    if (!*pattern)
        return memory_printf("nothing follows \"%s\"; add a name or a pattern", word);
    if (suppression->patterns[term])
        return memory_printf("there are two of \"%s\"; give each its own line", term_names[term]);
    if (term == TERM_RULE && !names_any_rule(pattern))
        return memory_printf("there is no rule \"%s\"; use the name in a finding's brackets",
                             pattern);
    suppression->patterns[term] = pattern;
    return NULL;
}

static char *parse_line(struct suppressions *suppressions, const char *line)
{
    struct suppression suppression = {0};
    bool has_terms = false;
    for (line += strspn(line, " \t"); *line && *line != '#'; line += strspn(line, " \t")) {
        char *problem = parse_term(&suppressions->patterns, &line, &suppression);
        if (problem)
            return problem;
        has_terms = true;
    }
    if (has_terms)
        ARRAY_PUSH(&suppressions->lines, suppression);
    return NULL;
}

static char *parse_text(struct suppressions *suppressions, const char *path, char *text)
{
    for (size_t number = 1; text; number++) {
        char *problem = parse_line(suppressions, strsep(&text, "\n"));
        if (problem) {
            char *error = text_printf("%s:%zu: %s", path, number, problem);
            free(problem);
            return error;
        }
    }
    return NULL;
}

struct suppressions *suppressions_load(const char *path, char **error)
{
    char *text = text_file_read(path, "suppressions", error);
    if (!text)
        return NULL;
    struct suppressions *suppressions = memory_zeroed(sizeof *suppressions);
    *error = parse_text(suppressions, path, text);
    free(text);
    if (!*error)
        return suppressions;
    suppressions_destroy(suppressions);
    return NULL;
}

void suppressions_destroy(struct suppressions *suppressions)
{
    if (!suppressions)
        return;
    ARRAY_FREE(&suppressions->lines);
    arena_release(&suppressions->patterns);
    free(suppressions);
}

static bool matches_location(const char *pattern, const char *location)
{
    const char *line = strrchr(location, ':');
    const char *end = line ? line : strrchr(location, '+');
    char *file = memory_copy(location, end ? (size_t)(end - location) : 0);
    bool matched = path_matches(pattern, location) || path_matches(pattern, file);
    free(file);
    return matched;
}

/* The user's own frame, or one that it calls. Its callers do not count, or main.c would stand for
 * every finding. */
static bool matches_call(const char *pattern, struct call_mark call, struct locator locator)
{
    struct stack stack;
    locations_stack(locator.locations, call.site, &stack);
    for (size_t i = 0; i <= stack.own; i++) {
        if (matches_location(pattern, stack.frames[i]->text))
            return true;
    }
    return false;
}

static bool matches_stack(const char *pattern, struct call_mark call, struct locator locator)
{
    struct stack stack;
    locations_stack(locator.locations, call.site, &stack);
    for (size_t i = 0; i < stack.count; i++) {
        const struct location *frame = stack.frames[i];
        if (matches_location(pattern, frame->text) ||
            (frame->line && matches(pattern, frame->line->function)))
            return true;
    }
    return false;
}

static bool matches_object(const char *pattern, const struct finding *finding)
{
    if (!finding->object)
        return false;
    char *unlabelled = memory_copy(finding->object, strcspn(finding->object, "\""));
    if (finding->label)
        unlabelled[strlen(unlabelled) - 1] = '\0';
    bool matched = matches(pattern, unlabelled) || matches(pattern, finding->object) ||
                   matches(pattern, finding->label) || matches(pattern, finding->shader_name);
    free(unlabelled);
    return matched;
}

/* `kernel blur` is also blur, and `program 3 "blur"` is also program 3, 3 and blur. */
static bool matches_kernel(const char *pattern, const char *kernel)
{
    if (!kernel)
        return false;
    const char *quote = strstr(kernel, " \"");
    char *unlabelled = memory_copy(kernel, quote ? (size_t)(quote - kernel) : strlen(kernel));
    char *label = quote && quote[2] ? memory_copy(quote + 2, strlen(quote + 2) - 1) : NULL;
    const char *space = strchr(unlabelled, ' ');
    /* A wildcard is for the name, and must not match the word before it. */
    bool matched = strcmp(pattern, unlabelled) == 0 || strcmp(pattern, kernel) == 0 ||
                   matches(pattern, space ? space + 1 : unlabelled) || matches(pattern, label);
    free(label);
    free(unlabelled);
    return matched;
}

/* A race has two lines, and either names it. */
static bool matches_shader_line(const char *pattern, const struct finding *finding)
{
    ARRAY_FOREACH (location, &finding->shader_locations) {
        if (matches_location(pattern, *location))
            return true;
    }
    return false;
}

enum suppressed suppressions_match(const struct suppressions *suppressions,
                                   const struct finding *finding, struct locator locator)
{
    const struct hazard *hazard = &finding->hazard;
    enum suppressed suppressed = SUPPRESSED_NOT;
    if (!suppressions)
        return suppressed;
    ARRAY_FOREACH (line, &suppressions->lines) {
        const char *rule = line->patterns[TERM_RULE];
        const char *location = line->patterns[TERM_LOCATION];
        const char *object = line->patterns[TERM_OBJECT];
        const char *kernel = line->patterns[TERM_KERNEL];
        const char *stack = line->patterns[TERM_STACK];
        const char *earlier_stack = line->patterns[TERM_EARLIER_STACK];
        const char *shader_line = line->patterns[TERM_LINE];
        if ((rule && !matches(rule, hazard->rule->name)) ||
            (object && !matches_object(object, finding)) ||
            (kernel && !matches_kernel(kernel, finding->kernel)) ||
            (shader_line && !matches_shader_line(shader_line, finding)) ||
            (location && !matches_call(location, hazard->call, locator)) ||
            (stack && !matches_stack(stack, hazard->call, locator)) ||
            (earlier_stack &&
             !(hazard->earlier.number && matches_stack(earlier_stack, hazard->earlier, locator))))
            continue;
        if (!object)
            return SUPPRESSED_ALWAYS;
        suppressed = SUPPRESSED_FOR_OBJECT;
    }
    return suppressed;
}
