#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "viewer/contents/export.h"
#include "viewer/json.h"

static const char *as_string(text_buffer *text)
{
    ARRAY_PUSH(text, '\0');
    text->count = 0;
    return text->items;
}

static void numbers_follow_their_type(void **state)
{
    (void)state;
    const struct {
        enum type type;
        uint64_t word;
        const char *text;
    } numbers[] = {
        {TYPE_U64, UINT64_MAX, "18446744073709551615"},
        {TYPE_I64, (uint64_t)INT64_MIN, "-9223372036854775808"},
        {TYPE_U32, 0, "0"},
        {TYPE_POINTER, 0, "NULL"},
        {TYPE_POINTER, 0xbeef, "0xbeef"},
        {TYPE_F32, word_from_float(0.1F), "0.1"},
        {TYPE_F32, word_from_float(-0.0F), "-0"},
        {TYPE_F32, word_from_float(99), "99"},
        {TYPE_F32, word_from_float(1.05F), "1.05"},
        {TYPE_F32, word_from_float(1e-20F), "1e-20"},
        {TYPE_F32, word_from_float(-INFINITY), "-inf"},
        {TYPE_F64, word_from_double(NAN), "nan"},
        {TYPE_F64, word_from_double(0.1 + 0.2), "0.30000000000000004"},
    };
    text_buffer text = {0};
    for (size_t i = 0; i < LENGTH_OF(numbers); i++) {
        put_number(&text, numbers[i].type, numbers[i].word);
        assert_string_equal(as_string(&text), numbers[i].text);
    }
    ARRAY_FREE(&text);
}

static void reals_read_back_exactly(void **state)
{
    (void)state;
    text_buffer text = {0};
    for (uint32_t bits = 0; bits < word_from_float(INFINITY); bits += 9973) {
        put_number(&text, TYPE_F32, bits);
        assert_int_equal(word_from_float(strtof(as_string(&text), NULL)), bits);
        uint64_t wide = word_from_double(bits / 1e5);
        put_number(&text, TYPE_F64, wide);
        assert_int_equal(word_from_double(strtod(as_string(&text), NULL)), wide);
    }
    ARRAY_FREE(&text);
}

static void quotations_keep_lines_and_no_other_control(void **state)
{
    (void)state;
    static const char source[] = "a\r\n\tb\033[0m\n\n\r\nc";
    text_buffer text = {0};
    put_quotation(&text, source, strlen(source));
    assert_string_equal(as_string(&text),
                        "    | a\n    |     b\\x1b[0m\n    | \n    | \n    | c\n");
    ARRAY_FREE(&text);
}

static void json_replaces_only_invalid_bytes(void **state)
{
    (void)state;
    json_t *string = json_text("\xc3\xa9\xff=\xed\xa0\x80\xe2\x82");
    assert_string_equal(json_string_value(string), "\u00e9\ufffd=\ufffd\ufffd\ufffd\ufffd\ufffd");
    json_decref(string);
}

static void csv_headings_are_never_formulas(void **state)
{
    (void)state;
    static const char *const names[] = {"=A1", "+1", "-1", "@a", "\t=1", "a\",=1\n=2\033\xff"};
    struct typed_data typed = {0};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        ARRAY_PUSH(&typed.columns, (struct field){.name = names[i]});
    char written[100] = "";
    FILE *stream = fmemopen(written, sizeof written, "w");
    assert_non_null(stream);
    export_csv(stream, &typed);
    assert_int_equal(fclose(stream), 0);
    assert_string_equal(written, "index,\"'=A1\",\"'+1\",\"'-1\",\"'@a\",\"\\t=1\","
                                 "\"a\"\",=1\\n=2\\x1b\\xff\"\n");
    ARRAY_FREE(&typed.columns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_follow_their_type),
        cmocka_unit_test(reals_read_back_exactly),
        cmocka_unit_test(quotations_keep_lines_and_no_other_control),
        cmocka_unit_test(json_replaces_only_invalid_bytes),
        cmocka_unit_test(csv_headings_are_never_formulas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
