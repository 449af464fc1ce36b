/* glslang reads a float literal as a double, and computes constant expressions in doubles. A driver
 * uses floats, so its 1.0 - 0.999 is 100 units in the last place from glslang's. */
#include <math.h>

#include "base/lexer.h"
#include "base/text.h"
#include "proto/word.h"
#include "shader/compile/compilation.h"
#include "shader/module/module.h"

/* A result with no more bits than this came from arithmetic that needed no rounding. */
enum { SHORT_BITS = 16 };

struct literal {
    double value; /* rounded to its type */
    const char *suffix;
    bool is_rounded_float;
};

static struct literal literal_at(struct token token)
{
    char *suffix;
    double value = strtod(token.text, &suffix);
    bool is_float = !strchr("lLhH", *suffix ?: ' ') && isfinite((float)value);
    bool is_integer = suffix <= token.text + strspn(token.text, "0123456789") ||
                      strncasecmp(token.text, "0x", 2) == 0;
    return (struct literal){is_float ? (float)value : value, suffix,
                            is_float && !is_integer && (float)value != value};
}

void put_with_float_literals(text_buffer *whole, const char *text)
{
    struct lexer lexer = lexer_of_string(text);
    for (struct token token; (token = lexer_next(&lexer)).length;) {
        struct literal literal =
            token.kind == TOKEN_NUMBER ? literal_at(token) : (struct literal){0};
        if (!literal.is_rounded_float || token.text < text)
            continue;
        put_printf(whole, "%.*s%.17e", (int)(token.text - text), text, literal.value);
        text = literal.suffix;
    }
    put(whole, text);
}

static struct map literals_of(const struct compilation *compilation)
{
    static char present;
    struct map literals = {0};
    for (size_t i = 0; i < compilation->source->n_files; i++) {
        struct lexer lexer = lexer_of_string(compilation->texts[i]);
        for (struct token token; (token = lexer_next(&lexer)).length;) {
            if (token.kind == TOKEN_NUMBER)
                map_put(&literals, word_from_double(literal_at(token).value), &present);
        }
    }
    return literals;
}

static bool is_folded(const struct module *module, const struct instruction *constant,
                      const struct map *literals)
{
    const struct instruction *type = module_definition(module, constant->type);
    uint64_t bits;
    if (constant->op != SpvOpConstant || type->op != SpvOpTypeFloat ||
        instruction_operand(type, 0) < 32 || !module_constant(module, constant->result, &bits))
        return false;
    double value = fabs(constant->count == 1 ? word_to_float(bits) : word_to_double(bits));
    int exponent;
    double scaled = ldexp(frexp(value, &exponent), SHORT_BITS);
    return isfinite(value) && scaled != floor(scaled) &&
           !map_get(literals, word_from_double(value));
}

void mark_folded_constants(struct compilation *compilation)
{
    ProtobufCBinaryData *spirv = &compilation->result->spirv;
    struct module *module = module_create(spirv->data, spirv->len);
    if (!module)
        return;
    struct map literals = literals_of(compilation);
    byte_array marked = {0};
    ARRAY_APPEND(&marked, spirv->data, spirv->len);
    ARRAY_FOREACH (constant, &module->instructions) {
        uint32_t words[] = {4 << SpvWordCountShift | SpvOpDecorate, constant->result,
                            DECORATION_FOLDED, SpvFPFastMathModeMaskNone};
        if (is_folded(module, constant, &literals))
            ARRAY_APPEND(&marked, (const uint8_t *)words, sizeof words);
    }
    free(spirv->data);
    *spirv = (ProtobufCBinaryData){marked.count, marked.items};
    map_free(&literals, NULL);
    module_destroy(module);
}
