/* The layout of a type that is spelled in GLSL or OpenCL C. A wrong layout is worse than none, so
 * anything unusual, such as a macro or an attribute, ends the attempt. */
#include "base/lexer.h"
#include "shader/layout/layout.h"

enum { MAX_DEPTH = 8, MAX_SIZE = 1 << 24 };

/* A token, and the lexer that stands after it. */
struct position {
    struct token token;
    struct lexer lexer;
};

struct parser {
    struct layout *layout;
    unsigned depth;
    struct position at;
};

/* A type: its fields are in `table`, whose stride is its size. Zero alignment is a failure. */
struct shape {
    struct table table;
    uint64_t alignment;
};

static struct position after(struct position at)
{
    at.token = lexer_next(&at.lexer);
    return at;
}

static struct position start_of(const char *text)
{
    return after((struct position){.lexer = lexer_of_string(text)});
}

static bool is(struct position at, const char *text)
{
    return token_is(at.token, text);
}

static struct token take(struct parser *parser)
{
    struct token token = parser->at.token;
    parser->at = after(parser->at);
    return token;
}

static bool accept(struct parser *parser, const char *text)
{
    bool found = is(parser->at, text);
    if (found)
        take(parser);
    return found;
}

static uint64_t aligned(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static struct shape failure(struct shape *shape)
{
    ARRAY_FREE(&shape->table.fields);
    return (struct shape){0};
}

/* Adds `count` of `part` to the end of `whole`: with subscripts, unless the count is zero. */
static void append(struct parser *parser, struct shape *whole, const struct shape *part,
                   const char *name, uint64_t count)
{
    struct table *table = &whole->table;
    uint64_t start = aligned(table->stride, part->alignment);
    uint64_t stride = aligned(part->table.stride, part->alignment);
    for (unsigned i = 0; i < (count ? count : 1) && table->fields.count < MAX_FIELDS; i++) {
        const char *stem = count ? layout_printf(parser->layout, "%s[%u]", name, i) : name;
        ARRAY_FOREACH (field, &part->table.fields) {
            if (layout_is_too_large(parser->layout))
                return;
            table_add_vector(parser->layout, table,
                             layout_printf(parser->layout, "%s%s", stem, field->name),
                             start + i * stride + field->offset, field->scalar, 1);
        }
    }
    table->stride = start + (count ? count * stride : part->table.stride);
    whole->alignment = whole->alignment > part->alignment ? whole->alignment : part->alignment;
}

static const struct {
    const char *stem;
    uint8_t encoding;
    uint8_t size;
    bool is_glsl; /* then a vector of three has no padding of its own */
} stems[] = {
    {"char", ENCODING_INT, 1, false},     {"uchar", ENCODING_UINT, 1, false},
    {"short", ENCODING_INT, 2, false},    {"ushort", ENCODING_UINT, 2, false},
    {"int", ENCODING_INT, 4, false},      {"uint", ENCODING_UINT, 4, false},
    {"long", ENCODING_INT, 8, false},     {"ulong", ENCODING_UINT, 8, false},
    {"half", ENCODING_FLOAT, 2, false},   {"float", ENCODING_FLOAT, 4, false},
    {"double", ENCODING_FLOAT, 8, false}, {"vec", ENCODING_FLOAT, 4, true},
    {"dvec", ENCODING_FLOAT, 8, true},    {"ivec", ENCODING_INT, 4, true},
    {"uvec", ENCODING_UINT, 4, true},     {"bvec", ENCODING_UINT, 4, true},
};

static struct shape built_in(struct parser *parser, const char *word)
{
    struct shape shape = {0};
    size_t length = strcspn(word, "123456789");
    char *end;
    unsigned long count = strtoul(word + length, &end, 10);
    if (*end || count == 1 || (count > 4 && count != 8 && count != 16))
        return shape;
    bool is_matrix = token_is((struct token){.text = word, .length = length}, "mat");
    struct token stem = {.text = is_matrix ? "vec" : word, .length = length};
    for (size_t i = 0; i < LENGTH_OF(stems); i++) {
        if (!token_is(stem, stems[i].stem) || (stems[i].is_glsl && !count))
            continue;
        count += !count;
        table_add_vector(parser->layout, &shape.table, "", 0,
                         scalar_plain(stems[i].encoding, stems[i].size), count);
        shape.alignment = (count + (count == 3)) * stems[i].size;
        shape.table.stride = stems[i].is_glsl ? count * stems[i].size : shape.alignment;
    }
    if (is_matrix && shape.alignment) {
        struct shape column = shape;
        shape = (struct shape){0};
        append(parser, &shape, &column, "", count);
        failure(&column);
    }
    return shape;
}

static struct shape parse_type(struct parser *parser);

/* "[N]" gives N, nothing gives 0, and anything else more than MAX_SIZE. */
static uint64_t parse_count(struct parser *parser)
{
    if (!accept(parser, "["))
        return 0;
    struct token number = take(parser);
    char *end;
    uint64_t count = strtoull(number.text, &end, 0);
    if (end != number.text + number.length)
        return MAX_SIZE + 1;
    return accept(parser, "]") && count && count <= MAX_SIZE ? count : MAX_SIZE + 1;
}

/* Members, up to a closing brace or the end. */
static struct shape parse_members(struct parser *parser) // NOLINT(misc-no-recursion): MAX_DEPTH
{
    struct shape whole = {0};
    while (parser->at.token.length && !is(parser->at, "}")) {
        struct shape part = parse_type(parser);
        bool valid = part.alignment;
        do {
            struct token name = take(parser);
            uint64_t count = parse_count(parser);
            valid &= !layout_is_too_large(parser->layout) && token_is_word(name) &&
                     count * part.table.stride <= MAX_SIZE;
            if (valid)
                append(parser, &whole, &part,
                       layout_printf(parser->layout, ".%.*s", (int)name.length, name.text), count);
        } while (valid && accept(parser, ","));
        failure(&part);
        if (!valid || whole.table.stride > MAX_SIZE ||
            !(accept(parser, ";") || !parser->at.token.length || is(parser->at, "}")))
            return failure(&whole);
    }
    if (whole.alignment)
        whole.table.stride = aligned(whole.table.stride, whole.alignment);
    return whole;
}

static struct shape parse_type(struct parser *parser) // NOLINT(misc-no-recursion): MAX_DEPTH
{
    struct shape shape = {0};
    if (parser->depth == MAX_DEPTH)
        return shape;
    parser->depth++;
    while (accept(parser, "const") || accept(parser, "volatile"))
        continue;
    if (accept(parser, "struct") && is(after(parser->at), "{"))
        take(parser);
    const char *sign = accept(parser, "unsigned") ? "u" : "";
    struct token word = take(parser);
    if (token_is(word, "{")) {
        shape = parse_members(parser);
        shape = accept(parser, "}") ? shape : failure(&shape);
    } else if (token_is_word(word)) {
        shape = built_in(
            parser, layout_printf(parser->layout, "%s%.*s", sign, (int)word.length, word.text));
    }
    parser->depth--;
    return shape;
}

/* A type, an array of a type, or members without their braces. */
static struct shape parse_whole(struct parser *parser, const char *text)
{
    parser->at = start_of(text);
    struct shape element = parse_type(parser);
    uint64_t count = parse_count(parser);
    struct shape whole = {0};
    if (element.alignment && !parser->at.token.length && count * element.table.stride <= MAX_SIZE) {
        append(parser, &whole, &element, "", count);
        whole.table.stride = aligned(whole.table.stride, element.alignment);
        whole.table.type = layout_printf(parser->layout, "%s", text);
    } else {
        parser->at = start_of(text);
        whole = parse_members(parser);
        whole.table.type = "struct";
    }
    failure(&element);
    return parser->at.token.length ? failure(&whole) : whole;
}

struct layout *layout_of_type(const char *name, const char *type)
{
    struct layout *layout = layout_create();
    struct parser parser = {.layout = layout};
    struct table table = parse_whole(&parser, type).table;
    table.name = layout_printf(layout, "%s", name);
    table.rows = UINT64_MAX;
    table.is_array = true;
    ARRAY_PUSH(&layout->tables, table);
    return layout_finish(layout);
}
