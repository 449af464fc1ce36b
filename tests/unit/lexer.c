#include "base/lexer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <time.h>

#include <cmocka.h>

#include "base/text.h"

/* Each token as a letter for its kind, its text and a bar. The text has no NUL after it, so that a
 * sanitizer notices a read past its end. */
static void assert_tokens(struct lexer *lexer, const char *source, const char *expected)
{
    static const char letters[] = "$inCsHpDLBN";
    size_t size = strlen(source);
    char *exact = memory_resize(memory_copy(source, size), size ? size : 1, 1);
    lexer_continue(lexer, exact, size);
    text_buffer text = {0};
    for (struct token token; (token = lexer_next_raw(lexer)).kind != TOKEN_END;)
        put_printf(&text, "%c%.*s|", letters[token.kind], (int)token.length, token.text);
    ARRAY_PUSH(&text, '\0');
    assert_string_equal(text.items, expected);
    ARRAY_FREE(&text);
    free(exact);
}

static void text_splits_into_tokens(void **state)
{
    (void)state;
    static const char *const examples[][2] = {
        {"", ""},
        {"a_1+=b.x;", "ia_1|p+|p=|ib|p.|ix|p;|"},
        {"1.5e-3f .5 0x1e-2 0x1p+2 1e-x 2.", "n1.5e-3f|n.5|n0x1e|p-|n2|n0x1p+2|n1e|p-|ix|n2.|"},
        {"a/*/ \n*/b// c\nd", "ia|B/*/ \n*/|ib|L// c|N\n|id|"},
        {"// a \\\r\nb\r\nc", "L// a \\\r\nb\r|N\n|ic|"},
        {"a /* open", "ia|B/* open|"},
        {"\"a\\\"/*\" \"\\\\\"x", "s\"a\\\"/*\"|s\"\\\\\"|ix|"},
        {"\"open\nx \"a\\\nb\" \"\\", "s\"open|N\n|ix|s\"a\\\nb\"|s\"\\|"},
        {"'\"' '\\'' '/*'", "C'\"'|C'\\''|C'/*'|"},
        {"it's long, isn't '", "iit|p'|is|ilong|p,|iisn|C't '|"},
        {"\xef\xbb\xbf /**/ #if a # b\nx #", "B/**/|D#|iif|ia|p#|ib|N\n|ix|p#|"},
        {"a \\\n#b \\", "ia|p#|ib|p\\|"},
        {"#include <a//b>\ninclude <a>", "D#|iinclude|H<a//b>|N\n|iinclude|p<|ia|p>|"},
    };
    for (size_t i = 0; i < LENGTH_OF(examples); i++)
        assert_tokens(&(struct lexer){0}, examples[i][0], examples[i][1]);
    assert_tokens(&(struct lexer){.keeps_all_marks = true}, "\"%d\"\\\n", "p\"|p%|id|p\"|p\\|N\n|");
}

static void pieces_continue_each_other(void **state)
{
    (void)state;
    struct lexer lexer = {0};
    assert_tokens(&lexer, "a /* b", "ia|B/* b|");
    assert_tokens(&lexer, "", "");
    assert_tokens(&lexer, " c */ \"", "B c */|s\"|");
    assert_tokens(&lexer, "d\" // e", "sd\"|L// e|");
    assert_tokens(&lexer, "\n#include ", "L|N\n|D#|iinclude|");
    assert_tokens(&lexer, "<f>", "H<f>|");
}

static void tokens_know_their_body_and_directive(void **state)
{
    (void)state;
    const char *source = "#a \\\n /* \n */ \"bc\"\nd";
    struct lexer lexer = lexer_of_string(source);
    assert_int_equal(lexer_next(&lexer).kind, TOKEN_DIRECTIVE);
    assert_null(lexer_next(&lexer).body);
    struct token string = lexer_next(&lexer);
    assert_true(string.in_directive);
    assert_ptr_equal(string.body, strchr(source, 'b'));
    assert_ptr_equal(string.body_end, strrchr(source, '"'));
    assert_false(lexer_next(&lexer).in_directive);
    assert_int_equal(lexer_next(&lexer).kind, TOKEN_END);
    assert_int_equal(lexer_next(&lexer).length, 0);
}

static void directives_are_found_outside_comments(void **state)
{
    (void)state;
    const char *source = "x; /*\n#define A\n*/\n#defined B\n#define\n#\ndefine C\ny #define D\n"
                         "# /**/ define \\\r\n E 1 \\\n 2\r\n#define F";
    struct lexer lexer = lexer_of_string(source);
    struct directive directive;
    assert_true(lexer_find_directive(&lexer, "define", &directive));
    assert_ptr_equal(directive.start, strstr(source, "# /**/"));
    assert_true(token_is(directive.operand, "E"));
    assert_string_equal(directive.end, "\n#define F");
    assert_true(lexer_find_directive(&lexer, "define", &directive));
    assert_string_equal(directive.end, "");
    assert_false(lexer_find_directive(&lexer, "define", &directive));
}

/* Quadratic time would take minutes for each of these. */
static void repetition_takes_linear_time(void **state)
{
    (void)state;
    enum { SIZE = 1 << 20, MAX_SECONDS = 20 };
    static const char *const units[] = {"/* ", "\\'", "\\\"", "#include <", "\\\n", "#\n", "1e+"};
    clock_t start = clock();
    for (size_t i = 0; i < LENGTH_OF(units); i++) {
        text_buffer text = {0};
        while (text.count < SIZE)
            put(&text, units[i]);
        struct lexer lexer = lexer_of(text.items, text.count);
        assert_false(lexer_find_directive(&lexer, "define", &(struct directive){0}));
        ARRAY_FREE(&text);
    }
    assert_true(clock() - start < MAX_SECONDS * CLOCKS_PER_SEC);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_splits_into_tokens),
        cmocka_unit_test(pieces_continue_each_other),
        cmocka_unit_test(tokens_know_their_body_and_directive),
        cmocka_unit_test(directives_are_found_outside_comments),
        cmocka_unit_test(repetition_takes_linear_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
