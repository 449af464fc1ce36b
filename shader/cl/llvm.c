#include "shader/cl/llvm.h"

#include <ctype.h>

#include "base/text.h"
#include "shader/cl/builtins.h"

enum { MAX_NUMBER = 1 << 20, MAX_CALL_DEPTH = 64 };

#define NO_VALUE SIZE_MAX

struct instruction {
    const char *text; /* from its opcode on */
    const char *callee;
    size_t result;
    size_t inputs; /* the values that a phi or select chooses from, constants aside */
};

struct use {
    const struct instruction *by;
    size_t position; /* among the operands, or a call's arguments */
    struct use *next;
};

/* What becomes of a parameter. */
struct usage {
    uint32_t uses;
    uint32_t atomics;
    bool mixed; /* with other pointers, so that `uses` may be theirs */
    bool lost;
    bool returned;
};

struct value {
    struct use *uses;
    struct usage *usage; /* of a parameter, once known */
};

struct llvm_body {
    ARRAY(struct value) values; /* by number: the parameters come first */
    ARRAY(const struct instruction *) instructions;
    enum { UNDECIDED, EXACT, INEXACT } exactness;
};

/* The number after a sigil such as % or !, or NO_VALUE. */
static size_t number_at(const char *sigil)
{
    size_t number = isdigit((unsigned char)sigil[1]) ? strtoul(sigil + 1, NULL, 10) : NO_VALUE;
    return number < MAX_NUMBER ? number : NO_VALUE;
}

static struct value *value_at(struct llvm_body *body, size_t number)
{
    while (body->values.count <= number)
        ARRAY_PUSH(&body->values, (struct value){0});
    return &body->values.items[number];
}

static const char *symbol_at(struct arena *arena, const char *at)
{
    return arena_copy(arena, at + 1, strcspn(at + 1, "("));
}

static bool is_merge(const struct instruction *instruction)
{
    return starts_with(instruction->text, "phi ") || starts_with(instruction->text, "select ");
}

/* A phi's blocks and a select's condition are numbered like values. */
static bool is_input(const struct instruction *instruction, const char *operand, size_t position)
{
    if (starts_with(instruction->text, "phi "))
        return operand[-2] == '[';
    return position > 0 || !starts_with(instruction->text, "select ");
}

static void read_operands(struct arena *arena, struct llvm_body *body,
                          struct instruction *instruction, const char *operands)
{
    size_t position = 0;
    int depth = 0;
    for (const char *at = operands; *at; at++) {
        depth += (strchr("([{<", *at) != NULL) - (strchr(")]}>", *at) != NULL);
        position += *at == ',' && depth == 0;
        if (*at != '%' || number_at(at) == NO_VALUE || !is_input(instruction, at, position))
            continue;
        struct value *value = value_at(body, number_at(at));
        struct use *use = arena_alloc(arena, sizeof *use);
        *use = (struct use){instruction, position, value->uses};
        value->uses = use;
        instruction->inputs++;
    }
}

static void read_instruction(struct arena *arena, struct llvm_body *body, const char *line)
{
    struct instruction *instruction = arena_alloc(arena, sizeof *instruction);
    const char *equals = *line == '%' ? strstr(line, " = ") : NULL;
    instruction->result = equals ? number_at(line) : NO_VALUE;
    if (instruction->result != NO_VALUE)
        value_at(body, instruction->result);
    const char *text = instruction->text = equals ? equals + strlen(" = ") : line;
    const char *callee =
        starts_with(text, "call ") || starts_with(text, "tail call ") ? strchr(text, '@') : NULL;
    const char *arguments = callee ? strchr(callee, '(') : NULL;
    if (arguments)
        instruction->callee = symbol_at(arena, callee);
    read_operands(arena, body, instruction, arguments ? arguments + 1 : text);
    ARRAY_PUSH(&body->instructions, instruction);
}

void llvm_module_read(struct llvm_module *module, char *text)
{
    struct llvm_body *body = NULL;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (starts_with(line, "define ") && strchr(line, '@')) {
            body = arena_alloc(&module->arena, sizeof *body);
            const char *name = symbol_at(&module->arena, strchr(line, '@'));
            ARRAY_PUSH(&module->functions, (struct llvm_function){name, line, body});
        } else if (body && starts_with(line, "  ")) {
            read_instruction(&module->arena, body, line + strspn(line, " "));
        } else if (*line == '!' && number_at(line) != NO_VALUE) {
            while (module->metadata.count <= number_at(line))
                ARRAY_PUSH(&module->metadata, NULL);
            module->metadata.items[number_at(line)] = strchr(line, '{');
        }
    }
}

void llvm_module_drop_last(struct llvm_module *module)
{
    struct llvm_body *body = module->functions.items[--module->functions.count].body;
    ARRAY_FREE(&body->values);
    ARRAY_FREE(&body->instructions);
}

void llvm_module_release(struct llvm_module *module)
{
    while (module->functions.count)
        llvm_module_drop_last(module);
    ARRAY_FREE(&module->functions);
    ARRAY_FREE(&module->metadata);
    arena_release(&module->arena);
}

/* One parameter, on its way through a function. */
struct trail {
    struct llvm_module *module;
    struct llvm_body *body;
    int depth;
    struct usage usage;
    ARRAY(size_t) derived; /* the values that come from it */
    size_t *arrivals;      /* by value: how many of its operands do */
    size_t foreign_inputs; /* of the merges among them */
};

static struct usage follow(struct llvm_module *module, struct llvm_body *body, size_t parameter,
                           int depth);

static void derive(struct trail *trail, const struct instruction *instruction)
{
    if (instruction->result == NO_VALUE)
        return;
    bool first = trail->arrivals[instruction->result]++ == 0;
    if (first)
        ARRAY_PUSH(&trail->derived, instruction->result);
    if (is_merge(instruction))
        trail->foreign_inputs += (first ? instruction->inputs : 0) - 1;
}

static void apply(struct trail *trail, const struct instruction *instruction, struct effect effect)
{
    const struct value *values = trail->body->values.items;
    trail->usage.uses |= effect.uses;
    trail->usage.atomics |= effect.atomics;
    trail->usage.lost |= !effect.known;
    if (effect.atomics && instruction->result != NO_VALUE && values[instruction->result].uses)
        trail->usage.uses |= USE_ATOMIC_RESULT;
}

// NOLINTBEGIN(misc-no-recursion): the depth is bounded

static void follow_call(struct trail *trail, const struct use *use)
{
    ARRAY_FOREACH (function, &trail->module->functions) {
        if (strcmp(function->name, use->by->callee) != 0)
            continue;
        struct usage usage = follow(trail->module, function->body, use->position, trail->depth + 1);
        trail->usage.uses |= usage.uses;
        trail->usage.atomics |= usage.atomics;
        trail->usage.mixed |= usage.mixed;
        trail->usage.lost |= usage.lost;
        if (usage.returned)
            derive(trail, use->by);
        return;
    }
    apply(trail, use->by, builtin_effect(use->by->callee, use->position));
}

static void follow_use(struct trail *trail, const struct use *use)
{
    const char *text = use->by->text;
    /* As a number it may become an offset from another pointer. */
    trail->usage.mixed |= starts_with(text, "ptrtoint ");
    if (starts_with(text, "getelementptr ") && use->position != 1)
        return;
    if (use->by->callee)
        follow_call(trail, use);
    else if (starts_with(text, "load "))
        trail->usage.uses |= USE_READ;
    else if (starts_with(text, "store ") && use->position == 1)
        trail->usage.uses |= USE_WRITE;
    else if (starts_with(text, "atomicrmw ") || starts_with(text, "cmpxchg "))
        apply(trail, use->by, builtin_instruction_effect(text, use->position));
    else if (starts_with(text, "ret "))
        trail->usage.returned = true;
    else if (use->by->result == NO_VALUE || strstr(text, "call "))
        trail->usage.lost = true; /* put in memory, or given to assembly */
    else if (!starts_with(text, "icmp "))
        derive(trail, use->by);
}

static struct usage follow(struct llvm_module *module, struct llvm_body *body, size_t parameter,
                           int depth)
{
    if (depth > MAX_CALL_DEPTH)
        return (struct usage){.lost = true};
    if (parameter >= body->values.count)
        return (struct usage){0};
    struct value *start = &body->values.items[parameter];
    if (start->usage)
        return *start->usage;
    start->usage = arena_alloc(&module->arena, sizeof *start->usage);
    start->usage->lost = true; /* for a function that calls itself */

    struct trail trail = {module, body, .depth = depth};
    trail.arrivals = memory_zeroed(body->values.count * sizeof *trail.arrivals);
    ARRAY_PUSH(&trail.derived, parameter);
    for (size_t i = 0; i < trail.derived.count; i++) {
        for (struct use *use = body->values.items[trail.derived.items[i]].uses; use;
             use = use->next)
            follow_use(&trail, use);
    }
    trail.usage.mixed |= trail.foreign_inputs != 0;
    ARRAY_FREE(&trail.derived);
    free(trail.arrivals);
    return *start->usage = trail.usage;
}

static bool is_exact(const struct llvm_module *module, struct llvm_body *body, int depth)
{
    if (body->exactness != UNDECIDED || depth > MAX_CALL_DEPTH)
        return body->exactness == EXACT;
    body->exactness = INEXACT;
    ARRAY_FOREACH (item, &body->instructions) {
        const char *callee = (*item)->callee;
        struct llvm_body *called = NULL;
        for (size_t i = 0; callee && !called && i < module->functions.count; i++) {
            if (strcmp(module->functions.items[i].name, callee) == 0)
                called = module->functions.items[i].body;
        }
        if (called ? !is_exact(module, called, depth + 1)
                   : builtin_is_inexact((*item)->text, callee))
            return false;
    }
    body->exactness = EXACT;
    return true;
}

// NOLINTEND(misc-no-recursion)

void llvm_follow_parameter(struct llvm_module *module, const struct llvm_function *function,
                           size_t parameter, Pb__Resource *resource)
{
    struct usage usage = follow(module, function->body, parameter, 0);
    facts_assume_uses(resource);
    if (usage.lost)
        return;
    /* Where a pointer is one of several, it is taken at its word: `const` means that the writes
     * are another's. */
    resource->uses = usage.mixed ? usage.uses & resource->uses : usage.uses;
    resource->atomics = resource->uses & USE_ATOMIC ? usage.atomics : 0;
    resource->certain = !usage.mixed || !resource->uses;
}

bool llvm_is_exact(const struct llvm_module *module, const struct llvm_function *function)
{
    return is_exact(module, function->body, 0);
}
