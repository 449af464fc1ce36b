/* Holds the start of each input against the code's type for it. What does not fit is a likely cause
 * once the code touches that input. */
#include <sys/param.h>

#include "base/text.h"
#include "shader/bytecode/floats.h"
#include "shader/interpreter/causes/inspector.h"

enum {
    MAX_INPUT_BYTES = 2048,
    WORD = sizeof(uint32_t),
    SMALL_INTEGER = 1 << 23,
    LEAST_INTEGERS_IN_BUFFER = 4,
    PADDING_WORDS_FOR_DATA_WORD = 8,
    MAX_OPERATIONS_TO_USE = 1 << 12,
};

/* The first bytes of an input, and what a walk over its type has found in them. */
struct input {
    const struct module *module;
    const uint8_t *data;
    const uint8_t *states;
    uint64_t size;
    unsigned work_left; /* a stranger's types may overlap or be empty */
    bool is_member[MAX_INPUT_BYTES];
    uint64_t end; /* of the last scalar */
    bool has_member_data;
    unsigned floats; /* that are not zero */
    unsigned integers;
    struct subobject first_integer;
};

/* Zero unless the bytes are exactly known. */
static uint64_t known_bits(const struct input *input, uint64_t offset, unsigned size)
{
    for (unsigned i = 0; i < size; i++) {
        if (input->states[offset + i] != BYTE_DEFINED)
            return 0;
    }
    return word_load(input->data + offset, size);
}

static void visit_scalar(struct input *input, const struct data_type *type, uint64_t offset)
{
    uint64_t size = MIN(type->size, input->size - offset);
    memset(input->is_member + offset, true, size);
    input->end = MAX(input->end, size ? offset + size : 0);
    uint64_t bits = size == type->size && size <= sizeof bits ? known_bits(input, offset, size) : 0;
    input->has_member_data |= bits != 0;
    if (!bits || type->op != SpvOpTypeFloat || size < sizeof(float))
        return;
    int64_t integer = sign_extend(bits, size);
    input->floats++;
    if (integer > -SMALL_INTEGER / 2 && integer < SMALL_INTEGER && !input->integers++)
        input->first_integer = (struct subobject){type, offset};
}

/* Clang makes the padding at the end of a widely aligned structure an array of bytes. */
static uint64_t declared_members(const struct data_type *type)
{
    const struct member *last =
        type->members && type->length ? &type->members[type->length - 1] : NULL;
    return type->length - (last && !*last->name && type->alignment > sizeof(uint64_t) &&
                           last->type->op == SpvOpTypeArray && last->type->stride == 1 &&
                           last->type->size < type->alignment);
}

// NOLINTNEXTLINE(misc-no-recursion): types have a limited depth
static void visit_type(struct input *input, const struct data_type *type, uint64_t offset)
{
    if (offset >= input->size || !input->work_left)
        return;
    input->work_left--;
    /* Only one member of a union is in its type. */
    bool is_union =
        type->members &&
        starts_with(module_name(input->module, type->definition->result, NO_MEMBER), "union.");
    if (is_union || (!type->members && !type->element)) {
        visit_scalar(input, type, offset);
    } else if (type->members) {
        for (uint64_t i = 0; i < declared_members(type) && input->work_left; i++)
            visit_type(input, type->members[i].type, offset + type->members[i].offset);
    } else {
        for (uint64_t i = 0;
             (!type->length || i < type->length) && offset < input->size && input->work_left;
             i++, offset += type->stride)
            visit_type(input, type->element, offset);
    }
}

/* A fill and the 1.0 that ends a point are no sign of another layout. Returns false unless a fair
 * part of the padding has data. */
static bool find_padding_data(const struct input *input, struct likely_cause *cause)
{
    unsigned words = 0;
    unsigned with_data = 0;
    for (uint64_t at = WORD; at + WORD <= input->end && input->work_left; at += WORD) {
        if (word_load(input->is_member + at, WORD))
            continue;
        uint64_t bits = known_bits(input, at, WORD);
        bool is_fill =
            bits == known_bits(input, at - WORD, WORD) && bits == known_bits(input, 0, WORD);
        words++;
        if (!bits || bits == word_from_float(1) || is_fill || with_data++)
            continue;
        cause->site.offset = (int64_t)at;
        cause->site.operands[0] = bits;
        for (cause->next = at; !input->is_member[cause->next];)
            cause->next++;
    }
    return with_data && with_data * PADDING_WORDS_FOR_DATA_WORD >= words;
}

/* The array whose length the binding decides. Its type is NULL if there is none. */
static struct subobject open_array(const struct data_type *type)
{
    struct subobject last = type->members && type->length ? data_type_child(type, type->length - 1)
                                                          : (struct subobject){.type = type};
    return last.type && last.type->op == SpvOpTypeRuntimeArray ? last : (struct subobject){0};
}

/* A buffer may lack the last element's padding, so such a size needs data in the padding too. */
static bool fits_only_packed(const struct data_type *type, uint64_t size, bool has_padding_data,
                             struct likely_cause *cause)
{
    struct subobject array = open_array(type);
    if (!array.type || array.offset >= size || array.type->element->scalars > MAX_INPUT_BYTES)
        return false;
    uint64_t bytes = size - array.offset;
    uint64_t stride = array.type->stride;
    uint64_t packed = 0;
    uint64_t end = 0;
    const struct data_type *element = array.type->element;
    uint64_t members = declared_members(element);
    uint64_t scalars =
        members < element->length ? element->members[members].first_scalar : element->scalars;
    for (uint64_t i = 0; i < scalars; i++) {
        struct subobject scalar = data_type_scalar(element, i);
        packed += scalar.type ? scalar.type->size : 0;
        end = MAX(end, scalar.type ? scalar.offset + scalar.type->size : 0);
    }
    if (!packed || packed >= stride || bytes <= packed || bytes % packed || !(bytes % stride) ||
        (bytes % stride >= end && !has_padding_data))
        return false;
    *cause =
        (struct likely_cause){CAUSE_PACKED_STRIDE,
                              {.offset = (int64_t)array.offset, .size = packed, .limit = bytes},
                              .stride = stride};
    return true;
}

static void add_cause(struct run *run, const struct place *place, struct likely_cause cause)
{
    cause.site.variable = place->variable;
    cause.site.object = place->object;
    cause.site.other.action = ACTION_NONE;
    ARRAY_PUSH(&run->input_causes, cause);
}

static void check_input(struct run *run, const struct variable *variable, const struct place *place)
{
    struct data_type array;
    const struct data_type *type = variable_layout(variable, &array);
    struct input input = {run->bytecode->module, place->memory.data + place->start,
                          place->memory.states + place->start, MIN(place->size, MAX_INPUT_BYTES),
                          .work_left = 4 * MAX_INPUT_BYTES};
    visit_type(&input, type, 0);
    struct likely_cause layout = {.kind = CAUSE_PADDING};
    bool has_padding_data = variable->use.reads && find_padding_data(&input, &layout);
    /* Data that leaves all the padding clear has the right layout, whatever its buffer's size. */
    bool is_shown_right = variable->use.reads && input.has_member_data && !has_padding_data;
    if ((!is_shown_right && fits_only_packed(type, place->size, has_padding_data, &layout)) ||
        has_padding_data) {
        add_cause(run, place, layout);
        return;
    }
    /* A buffer of floats may well keep an index in one of its members. */
    struct subobject integer = input.first_integer;
    if (integer.type && variable->use.reads &&
        (place->space == SPACE_CONSTANT ||
         (input.integers == input.floats && input.integers >= LEAST_INTEGERS_IN_BUFFER)))
        add_cause(run, place,
                  (struct likely_cause){CAUSE_INTEGER_BITS,
                                        .site = {.offset = (int64_t)integer.offset,
                                                 .size = integer.type->size,
                                                 .operands = {known_bits(&input, integer.offset,
                                                                         integer.type->size)}}});
}

/* glslang decorates each member of a block. */
static bool is_restrict(const struct module *module, const struct variable *variable)
{
    return module_decoration(module, variable->id, NO_MEMBER, SpvDecorationRestrict, NULL) ||
           (variable->block_name && module_decoration(module, variable->type->definition->result, 0,
                                                      SpvDecorationRestrict, NULL));
}

static bool uses_conflict(struct memory_use one, struct memory_use other)
{
    return (one.writes || one.atomics) && (other.reads || other.writes || other.atomics);
}

static void check_restrict(struct run *run, const struct place *place)
{
    const struct variable *variables = run->bytecode->variables.items;
    struct memory_use use = variables[place->variable].use;
    for (uint32_t i = 1; i < run->bytecode->variables.count; i++) {
        const struct place *other = &run->places[i];
        if (other != place && other->touched == place->touched &&
            !range_is_empty(range_common(range_at(place->start, place->size),
                                         range_at(other->start, other->size))) &&
            (uses_conflict(use, variables[i].use) || uses_conflict(variables[i].use, use))) {
            add_cause(run, place, (struct likely_cause){CAUSE_RESTRICT, .next = i});
            return;
        }
    }
}

void check_inputs(struct run *run)
{
    for (uint32_t i = 1; i < run->bytecode->variables.count; i++) {
        const struct variable *variable = &run->bytecode->variables.items[i];
        const struct place *place = &run->places[i];
        if (variable->is_resource && !variable->is_program_scope && place->memory.data &&
            (variable->kind == RESOURCE_VALUE || (!run->is_repeat && place->space != SPACE_IMAGE)))
            check_input(run, variable, place);
        if (place->touched && place->space == SPACE_BUFFER &&
            is_restrict(run->bytecode->module, variable))
            check_restrict(run, place);
    }
}

/* A kernel loads its arguments before its first line. */
static uint32_t line_of_first_use(const struct bytecode *bytecode, const struct operation *load)
{
    const struct operation *end = bytecode->operations.items + bytecode->operations.count;
    uint32_t holder = load->result;
    for (const struct operation *next = load + 1; next < MIN(end, load + MAX_OPERATIONS_TO_USE);
         next++) {
        const uint32_t *operands = next->operands;
        if (operands[0] != holder && operands[1] != holder && operands[2] != holder)
            continue;
        if (next->code != OP_MOVE)
            return next->line;
        holder = next->result;
    }
    return load->line;
}

static bool touches(const struct worker *worker, const struct operation *operation, int operand,
                    const struct likely_cause *cause)
{
    uint64_t pointer = operand_row(worker, operation, operand)->values[worker->active[0]];
    bool needs_scalar = cause->kind == CAUSE_INTEGER_BITS && operation->code == OP_LOAD &&
                        worker->places[cause->site.variable].space == SPACE_CONSTANT;
    return pointer_variable(pointer) == cause->site.variable &&
           (!needs_scalar ||
            pointer_offset(pointer) + operation->number == (uint64_t)cause->site.offset);
}

void confirm_input_causes(struct worker *worker, const struct operation *operation)
{
    __typeof__(worker->inspector->unread) *unread = &worker->inspector->unread;
    for (size_t i = unread->count; i-- > 0;) {
        struct likely_cause found = unread->items[i];
        if (!touches(worker, operation, 0, &found) &&
            !(operation->code == OP_COPY && touches(worker, operation, 1, &found)))
            continue;
        bool is_early =
            operation->code == OP_LOAD &&
            worker->bytecode->variables.items[found.site.variable].kind == RESOURCE_VALUE;
        found.site.event =
            lane_event(worker, worker->active[0], ACTION_READ,
                       is_early ? line_of_first_use(worker->bytecode, operation) : operation->line);
        struct likely_cause *cause =
            cause_add(worker, found.kind, &worker->places[found.site.variable], found.site.event);
        if (cause)
            *cause = found;
        ARRAY_REMOVE(unread, i);
    }
}
