#include "shader/cl/llvm_branches.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "proto/word.h"

enum { UNKNOWN = -1, ANY_BLOCK = -1 };

/* A part of a line. */
struct field {
    char *start;
    char *end;
};

struct block {
    int64_t label;
    struct field text;
    int64_t only_successor; /* or ANY_BLOCK */
    bool reached;
};

struct function {
    struct map values;          /* by number: the value plus one */
    ARRAY(struct block) blocks; /* by ascending label; the first has none */
    int64_t selector;           /* of the switch whose cases are being read */
    bool has_decided;
};

static char *find(struct field field, const char *text)
{
    return memmem(field.start, (size_t)(field.end - field.start), text, strlen(text));
}

static struct field line_at(char *start)
{
    return (struct field){start + strspn(start, " "), strchrnul(start, '\n')};
}

/* The text between two commas that no brackets enclose. Empty past the last. */
static struct field field_at(struct field line, size_t index)
{
    struct field field = {line.start, line.start};
    for (int depth = 0; field.end < line.end; field.end++) {
        depth += (strchr("([{<", *field.end) != NULL) - (strchr(")]}>", *field.end) != NULL);
        if (*field.end != ',' || depth != 0)
            continue;
        if (index-- == 0)
            return field;
        field.start = field.end + 1;
    }
    return index ? (struct field){line.end, line.end} : field;
}

/* The number after the last %, or -1. */
static int64_t last_number(struct field field)
{
    const char *sigil = memrchr(field.start, '%', (size_t)(field.end - field.start));
    return sigil && isdigit((unsigned char)sigil[1]) ? strtoll(sigil + 1, NULL, 10) : -1;
}

/* The value of the field's last word. Negative constants count as unknown. */
static int64_t value_of(const struct function *function, struct field field)
{
    char *space = memrchr(field.start, ' ', (size_t)(field.end - field.start));
    struct field word = {space ? space + 1 : field.start, field.end};
    if (*word.start == '%')
        return (int64_t)word_from_pointer(map_get(&function->values, (uint64_t)last_number(word))) -
               1;
    if (starts_with(word.start, "false") || starts_with(word.start, "0.000000e+00"))
        return 0;
    if (starts_with(word.start, "true"))
        return 1;
    char *end = NULL;
    int64_t value = strtoll(word.start, &end, 10);
    return end > word.start && end == word.end && value >= 0 && value <= INT32_MAX ? value
                                                                                   : UNKNOWN;
}

static void set_value(struct function *function, uint64_t number, int64_t value)
{
    if (value != UNKNOWN)
        map_put(&function->values, number, word_to_pointer((uint64_t)value + 1));
}

static void blank(struct field field)
{
    for (char *at = field.start; at < field.end; at++) {
        if (*at == '%')
            *at = '#';
    }
}

static int64_t compare(struct field text, int64_t a, int64_t b)
{
    static const struct {
        const char *pattern; /* the letter in front gives the signedness, or what a NaN does */
        bool holds[3];       /* if a is less, equal and greater */
    } predicates[] = {
        {"* ?([ou])eq *", {0, 1, 0}}, {"* ?([ou])ne *", {1, 0, 1}}, {"* ?lt *", {1, 0, 0}},
        {"* ?le *", {1, 1, 0}},       {"* ?gt *", {0, 0, 1}},       {"* ?ge *", {0, 1, 1}},
    };
    if (a == UNKNOWN || b == UNKNOWN)
        return UNKNOWN;
    int64_t result = UNKNOWN;
    char *line = memory_copy(text.start, (size_t)(text.end - text.start));
    for (size_t i = 0; i < LENGTH_OF(predicates); i++) {
        if (fnmatch(predicates[i].pattern, line, FNM_EXTMATCH) == 0)
            result = predicates[i].holds[1 + (a > b) - (a < b)];
    }
    free(line);
    return result;
}

static int64_t choose(struct function *function, struct field text, int64_t condition)
{
    int64_t if_true = value_of(function, field_at(text, 1));
    int64_t if_false = value_of(function, field_at(text, 2));
    if (condition == UNKNOWN)
        return if_true == if_false ? if_true : UNKNOWN;
    function->has_decided = true;
    blank(field_at(text, condition ? 2 : 1));
    return condition ? if_true : if_false;
}

/* `text` starts at the opcode. */
static int64_t evaluate(struct function *function, struct field text)
{
    int64_t a = value_of(function, field_at(text, 0));
    int64_t b = value_of(function, field_at(text, 1));
    bool are_known = a != UNKNOWN && b != UNKNOWN;
    if (starts_with(text.start, "icmp ") || starts_with(text.start, "fcmp "))
        return compare(text, a, b);
    if (starts_with(text.start, "select "))
        return choose(function, text, a);
    if (starts_with(text.start, "freeze "))
        return a;
    if (starts_with(text.start, "and "))
        return are_known || !a || !b ? a & b : UNKNOWN;
    if (starts_with(text.start, "or i1 ") && (a == 1 || b == 1))
        return 1;
    if (starts_with(text.start, "or "))
        return are_known ? a | b : UNKNOWN;
    return starts_with(text.start, "xor ") && are_known ? a ^ b : UNKNOWN;
}

/* A switch has its default on its first line, and each case on a line of its own. */
static void read_terminator(struct function *function, struct block *block, struct field line)
{
    int64_t value = value_of(function, field_at(line, 0));
    if (starts_with(line.start, "switch "))
        function->selector = value;
    if (value == UNKNOWN || !find(line, ", label %"))
        return;
    if (starts_with(line.start, "br "))
        block->only_successor = last_number(field_at(line, value ? 1 : 2));
    else if (value == function->selector)
        block->only_successor = last_number(field_at(line, 1));
    function->has_decided |= block->only_successor != ANY_BLOCK;
}

static void read_blocks(struct function *function, char *text)
{
    ARRAY_PUSH(&function->blocks, (struct block){-1, {text, text}, ANY_BLOCK, true});
    for (char *at = strchrnul(text, '\n'); *at; at = strchrnul(at, '\n')) {
        struct field line = line_at(++at);
        if (isdigit((unsigned char)*at))
            ARRAY_PUSH(&function->blocks,
                       (struct block){strtoll(at, NULL, 10), line, ANY_BLOCK, false});
        struct block *block = &function->blocks.items[function->blocks.count - 1];
        block->text.end = line.end;
        char *equals = *line.start == '%' ? find(line, " = ") : NULL;
        if (equals)
            set_value(function, (uint64_t)last_number((struct field){line.start, equals}),
                      evaluate(function, (struct field){equals + strlen(" = "), line.end}));
        else
            read_terminator(function, block, line);
    }
}

static int by_label(const void *label, const void *block)
{
    int64_t a = *(const int64_t *)label;
    int64_t b = ((const struct block *)block)->label;
    return (a > b) - (a < b);
}

static struct block *block_labelled(const struct function *function, int64_t label)
{
    struct block *block =
        bsearch(&label, function->blocks.items, function->blocks.count, sizeof *block, by_label);
    return block ? block : function->blocks.items;
}

static bool leads_to(const struct block *block, int64_t label)
{
    return block->reached && (block->only_successor == ANY_BLOCK || block->only_successor == label);
}

/* Returns whether it reached a new block. */
static bool reach_successors(const struct function *function, const struct block *block)
{
    bool is_new = false;
    for (struct field rest = block->text; (rest.start = find(rest, "label %"));) {
        rest.start += strlen("label %");
        struct block *next = block_labelled(function, strtoll(rest.start, NULL, 10));
        if (!next->reached && leads_to(block, next->label))
            is_new = next->reached = true;
    }
    return is_new;
}

static void blank_phi_inputs(const struct function *function, const struct block *block)
{
    for (struct field rest = block->text; (rest.start = find(rest, " = phi "));) {
        struct field phi = line_at(rest.start);
        for (struct field input = field_at(phi, 0); input.start < phi.end;
             input = field_at((struct field){input.end, phi.end}, 1)) {
            if (!leads_to(block_labelled(function, last_number(input)), block->label))
                blank(input);
        }
        rest.start = phi.end;
    }
}

bool llvm_blank_untaken(char *text, size_t parameter, uint32_t value)
{
    struct function function = {.selector = UNKNOWN};
    set_value(&function, parameter, value);
    read_blocks(&function, text);
    for (bool is_new = function.has_decided; is_new;) {
        is_new = false;
        ARRAY_FOREACH (block, &function.blocks)
            is_new |= reach_successors(&function, block);
    }
    for (size_t i = 0; function.has_decided && i < function.blocks.count; i++) {
        const struct block *block = &function.blocks.items[i];
        if (block->reached)
            blank_phi_inputs(&function, block);
        else
            blank(block->text);
    }
    map_free(&function.values, NULL);
    ARRAY_FREE(&function.blocks);
    return function.has_decided;
}
