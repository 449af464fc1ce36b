#include "triage/export/helpers.h"

#include "base/hash.h"
#include "base/lexer.h"
#include "triage/export/literal.h"

#define HEADING "\n@"

extern const char helpers_text[];
__asm__(".pushsection .rodata\n"
        "helpers_text: .incbin \"triage/export/helpers.c.in\"\n"
        ".byte 0\n"
        ".popsection");

struct helper {
    const char *name;
    const char *text;
};

typedef ARRAY(struct helper) helper_list;

static uint64_t key_of(const char *name, size_t length)
{
    return hash_bytes(name, length, 0).low;
}

static void note_names(struct map *used, const char *code)
{
    struct lexer lexer = lexer_of_string(code);
    for (struct token token; (token = lexer_next(&lexer)).length;) {
        if (token.kind == TOKEN_IDENTIFIER)
            map_put(used, key_of(token.text, token.length), used);
    }
}

/* The text with the type's words in place of $N, $T, $F, $B and $M. */
static const char *for_type(struct script *script, const char *text, const struct c_type *type)
{
    text_buffer result = {0};
    for (; *text; text++) {
        if (*text != '$')
            ARRAY_PUSH(&result, *text);
        else if (*++text == 'N')
            put(&result, type->word);
        else if (*text == 'B')
            put(&result, type->bits ? type->bits : type->name);
        else if (*text == 'M')
            put(&result, type->least ? type->least : "0");
        else
            put(&result, *text == 'T' ? type->name : type->format);
    }
    return script_take(script, &result);
}

static helper_list list_helpers(struct script *script)
{
    helper_list helpers = {0};
    for (const char *next = strstr(helpers_text, HEADING); next;) {
        const char *start = next + strlen(HEADING);
        next = strstr(start, HEADING);
        char *text =
            arena_copy(&script->scratch, start, next ? (size_t)(next - start) : strlen(start));
        const char *name = strsep(&text, "\n");
        if (!strchr(name, '$'))
            ARRAY_PUSH(&helpers, (struct helper){name, text});
        for (enum type type = TYPE_I8; strchr(name, '$') && type <= TYPE_F64; type++)
            ARRAY_PUSH(&helpers, (struct helper){for_type(script, name, &c_types[type]),
                                                 for_type(script, text, &c_types[type])});
    }
    return helpers;
}

void helpers_append(text_buffer *file, const char *code)
{
    struct script scratch = {0};
    struct map used = {0};
    helper_list helpers = list_helpers(&scratch);
    note_names(&used, code);
    for (size_t i = helpers.count; i-- > 0;) {
        struct helper *helper = &helpers.items[i];
        if (map_get(&used, key_of(helper->name, strlen(helper->name))))
            note_names(&used, helper->text);
        else
            helper->text = NULL;
    }
    ARRAY_FOREACH (helper, &helpers) {
        if (helper->text)
            put_printf(file, "%s\n", helper->text);
    }
    ARRAY_FREE(&helpers);
    map_free(&used, NULL);
    script_free(&scratch);
}

bool helpers_define(const char *name)
{
    size_t length = strlen(name);
    for (const char *next = helpers_text; (next = strstr(next, HEADING));) {
        next += strlen(HEADING);
        if (strncmp(next, name, length) == 0 && next[length] == '\n')
            return true;
    }
    return false;
}
