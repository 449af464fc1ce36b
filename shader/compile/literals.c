#include "shader/compile/literals.h"

#include <fnmatch.h>
#include <math.h>

#include "base/hash.h"
#include "base/lexer.h"
#include "proto/word.h"
#include "shader/module/module.h"

/* A result with no more bits than this came from arithmetic that needed no rounding. */
enum { SHORT_BITS = 16 };

struct literal {
    double value; /* rounded to its type */
    const char *suffix;
    bool is_rounded_float;
    bool is_short; /* or an integer */
};

static bool is_short(double value)
{
    int exponent;
    double scaled = ldexp(frexp(value, &exponent), SHORT_BITS);
    return !isfinite(value) || scaled == floor(scaled);
}

static struct literal literal_at(struct token token)
{
    char *suffix;
    double value = strtod(token.text, &suffix);
    bool is_float = !strchr("lLhH", *suffix ?: ' ') && isfinite((float)value);
    bool is_integer = suffix <= token.text + strspn(token.text, "0123456789") ||
                      strncasecmp(token.text, "0x", 2) == 0;
    return (struct literal){is_float ? (float)value : value, suffix,
                            is_float && !is_integer && (float)value != value,
                            is_integer || is_short(value)};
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

static unsigned folding_of(struct token function)
{
    static const char *const patterns[] = {
        "@(?(a)@(sin|cos|tan)?(h)|@(exp|log)?(2)|pow)",
        "@(?(u)int|bool|[iub]vec?|floor|ceil|trunc|round?(Even)|fract|mod|step|sign)",
    };
    char name[sizeof "roundEven"] = "";
    if (function.length && function.length < sizeof name)
        memcpy(name, function.text, function.length);
    return (fnmatch(patterns[0], name, FNM_EXTMATCH) == 0 ? FOLDS_APPROXIMATION : 0) |
           (fnmatch(patterns[1], name, FNM_EXTMATCH) == 0 ? FOLDS_JUMP : 0);
}

/* What an expression is made of, as far as its tokens tell. */
enum { HAS_CONSTANT = 1, HAS_ROUNDED_FLOAT = 2, HAS_VARIABLE = 4 };

struct parenthesis {
    unsigned folding;  /* that of the function before it */
    unsigned contents; /* so far */
};

struct scan {
    struct map constants; /* the contents of their initialisers, by the hash of the name */
    ARRAY(struct parenthesis) open;
    uint64_t declared; /* the constant whose initialiser this is, or 0 */
};

static void scan_contents(struct scan *scan, unsigned contents)
{
    if (scan->open.count)
        scan->open.items[scan->open.count - 1].contents |= contents;
    else if (scan->declared)
        map_put(&scan->constants, scan->declared,
                (void *)((uintptr_t)map_get(&scan->constants, scan->declared) | contents));
}

/* Returns the enum folding of the call that it ends. */
static unsigned scan_close(struct scan *scan)
{
    struct parenthesis call = scan->open.items[--scan->open.count];
    scan_contents(scan, call.contents);
    if (call.contents & HAS_VARIABLE)
        return 0;
    return call.folding & (call.contents & HAS_ROUNDED_FLOAT ? ~0U : FOLDS_APPROXIMATION);
}

static unsigned find_foldings(const char *text)
{
    struct scan scan = {0};
    unsigned foldings = 0;
    bool is_in_declaration = false;
    struct lexer lexer = lexer_of_string(text);
    struct token previous = {0};
    for (struct token token = lexer_next(&lexer), next; token.length;
         previous = token, token = next) {
        next = lexer_next(&lexer);
        if (token_is(token, "(")) {
            ARRAY_PUSH(&scan.open, (struct parenthesis){folding_of(previous), HAS_CONSTANT});
        } else if (token_is(token, ")") && scan.open.count) {
            foldings |= scan_close(&scan);
        } else if (token_is(token, "const") || token_is(token, ";")) {
            is_in_declaration = token_is(token, "const") && !scan.open.count;
            scan.declared = 0;
        } else if (token.kind == TOKEN_NUMBER) {
            scan_contents(&scan, literal_at(token).is_short ? HAS_CONSTANT : HAS_ROUNDED_FLOAT);
        } else if (token.kind == TOKEN_IDENTIFIER && !token_is(previous, ".") &&
                   !token_is(next, "(")) {
            uint64_t name = hash_bytes(token.text, token.length, 0).low;
            unsigned known = (uintptr_t)map_get(&scan.constants, name);
            if (is_in_declaration && !scan.open.count &&
                (token_is(next, "=") ||
                 (token_is(next, "[") && !known && !token_is(previous, "="))))
                scan.declared = name;
            else
                scan_contents(&scan, known ?: HAS_VARIABLE);
        }
    }
    ARRAY_FREE(&scan.open);
    map_free(&scan.constants, NULL);
    return foldings;
}

void literals_add(struct literals *literals, const char *text)
{
    struct lexer lexer = lexer_of_string(text);
    for (struct token token; (token = lexer_next(&lexer)).length;) {
        if (token.kind == TOKEN_NUMBER)
            map_put(&literals->values, word_from_double(literal_at(token).value), literals);
    }
    literals->foldings |= find_foldings(text);
}

/* False unless it is a constant of type float or double. */
static bool float_constant_of(const struct module *module, const struct instruction *constant,
                              double *value)
{
    const struct instruction *type = module_definition(module, constant->type);
    uint64_t bits;
    if (constant->op != SpvOpConstant || type->op != SpvOpTypeFloat ||
        instruction_operand(type, 0) < 32 || !module_constant(module, constant->result, &bits))
        return false;
    *value = constant->count == 1 ? word_to_float(bits) : word_to_double(bits);
    return true;
}

static bool is_folded(const struct module *module, const struct instruction *constant,
                      const struct literals *literals)
{
    double value;
    return float_constant_of(module, constant, &value) && !is_short(value) &&
           !map_get(&literals->values, word_from_double(fabs(value)));
}

void literals_mark_others(const struct literals *literals, ProtobufCBinaryData *spirv)
{
    struct module *module = module_create(spirv->data, spirv->len);
    if (!module)
        return;
    byte_array marked = {0};
    ARRAY_APPEND(&marked, spirv->data, spirv->len);
    ARRAY_FOREACH (constant, &module->instructions) {
        uint32_t words[] = {4 << SpvWordCountShift | SpvOpDecorate, constant->result,
                            DECORATION_FOLDED, (literals->foldings & FOLDS_APPROXIMATION) != 0};
        if (is_folded(module, constant, literals))
            ARRAY_APPEND(&marked, (const uint8_t *)words, sizeof words);
    }
    free(spirv->data);
    *spirv = (ProtobufCBinaryData){marked.count, marked.items};
    module_destroy(module);
}

static bool instructions_agree(struct module *const modules[2], size_t index)
{
    const struct instruction *a = &modules[0]->instructions.items[index];
    const struct instruction *b = &modules[1]->instructions.items[index];
    double values[2];
    if (float_constant_of(modules[0], a, &values[0]) &&
        float_constant_of(modules[1], b, &values[1]))
        return values[0] == values[1] || fabs(values[0] - values[1]) < 0x1p-10 * fabs(values[0]);
    return a->op == b->op && a->count == b->count &&
           (a->op == SpvOpDecorate ||
            memcmp(a->operands, b->operands, a->count * sizeof *a->operands) == 0);
}

bool differ_only_by_rounding(ProtobufCBinaryData first, ProtobufCBinaryData second)
{
    struct module *modules[] = {module_create(first.data, first.len),
                                module_create(second.data, second.len)};
    bool agree = modules[0] && modules[1] && modules[0]->id_bound == modules[1]->id_bound;
    for (size_t i = 0;
         agree && i < modules[0]->instructions.count && i < modules[1]->instructions.count; i++)
        agree = instructions_agree(modules, i);
    module_destroy(modules[0]);
    module_destroy(modules[1]);
    return agree;
}
