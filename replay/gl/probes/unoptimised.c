#include "replay/gl/probes/unoptimised.h"

#include "base/lexer.h"
#include "base/text.h"

/* The start of a line of the joined strings. */
struct place {
    size_t offset;
    long line; /* as #line would give it */
};

/* What the text so far has set. */
struct scan {
    struct place line_start; /* of the current line */
    long conditionals;
    long braces;
    bool numbers_next_line; /* before GLSL 3.30, #line gives the number of its own line */
    bool awaits_place;      /* a #version or #extension follows the last place that was chosen */
};

static long count_lines(const char *start, const char *end)
{
    long count = 0;
    for (; start < end; start++)
        count += *start == '\n';
    return count;
}

/* `name` is the token after the #. */
static void take_directive(struct scan *scan, struct token name, struct lexer lexer)
{
    struct token operand = lexer_next(&lexer);
    long number = operand.kind == TOKEN_NUMBER ? (int)strtol(operand.text, NULL, 10) : -1;
    if (token_is(name, "version"))
        scan->numbers_next_line = number >= 300 || number == 100;
    /* Which branch the driver takes is not known here. */
    if (token_is(name, "line") && number >= 0 && scan->conditionals <= 0)
        scan->line_start.line = number - scan->numbers_next_line;
    scan->awaits_place |= token_is(name, "version") || token_is(name, "extension");
    scan->conditionals += token_starts_with(name, "if") - token_is(name, "endif");
}

/* Mesa refuses an #extension after the pragma, which must also be outside functions and in every
 * branch. Returns the first such place, with the operand of the #line that restores its number,
 * or else the end. */
static struct place find_place(const char *text)
{
    struct scan scan = {.line_start.line = 1};
    struct place chosen = {0};
    struct lexer lexer = lexer_of_string(text);
    for (struct token token; (token = lexer_next_raw(&lexer)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_DIRECTIVE) {
            struct lexer ahead = lexer;
            struct token name = lexer_next(&ahead);
            take_directive(&scan, name, ahead);
        } else if (token.kind == TOKEN_NEWLINE) {
            const char *next = token.text + token.length;
            scan.line_start.line += count_lines(text + scan.line_start.offset, next);
            scan.line_start.offset = next - text;
            if (scan.awaits_place && scan.conditionals <= 0 && scan.braces <= 0) {
                chosen = scan.line_start;
                chosen.line -= !scan.numbers_next_line;
                scan.awaits_place = false;
            }
        } else if (!token.in_directive) {
            scan.braces += token_is(token, "{") - token_is(token, "}");
        }
    }
    return scan.awaits_place ? (struct place){strlen(text), scan.line_start.line} : chosen;
}

void replay_gl_turn_optimiser_off(struct invocation *invocation)
{
    const struct call *call = invocation->call;
    enum arg_key key = call_has(call, ARG_strings) ? ARG_strings : ARG_string;
    char **strings = word_to_pointer(*invocation_arg(invocation, key));
    size_t count = strings ? (uint32_t)call_arg(call, ARG_count) : 0;
    if (count == 0 || count > call->payload_count)
        return;
    text_buffer joined = {0};
    for (size_t i = 0; i < count; i++)
        put(&joined, strings[i]);
    ARRAY_PUSH(&joined, '\0');
    struct place place = find_place(joined.items);
    ARRAY_FREE(&joined);

    size_t index = 0;
    while (place.offset > strlen(strings[index]))
        place.offset -= strlen(strings[index++]);
    char *changed = memory_printf("%.*s\n#pragma optimize(off)\n#line %ld\n%s", (int)place.offset,
                                  strings[index], place.line, strings[index] + place.offset);
    strings[index] = arena_copy(&invocation->arena, changed, strlen(changed));
    free(changed);
    /* Each of the copies ends with a NUL. */
    if (call_has(call, ARG_length))
        *invocation_arg(invocation, ARG_length) = 0;
}
