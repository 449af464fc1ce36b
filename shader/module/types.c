/* The packings follow GL 4.6 section 7.6.2.2 and OpenCL C 3.0 section 6.3.5. */
#include "shader/module/types.h"

#include <inttypes.h>
#include <sys/param.h>

enum { MAX_DEPTH = 64, STD140_ALIGNMENT = 16, MAX_VECTOR_LENGTH = 16, MAX_MATRIX_STRIDE = 1 << 24 };
#define MAX_TYPE_SIZE (UINT64_C(1) << 36)

/* What a type inherits from the member that holds it. */
struct placement {
    enum packing packing;
    bool is_row_major;
    uint32_t matrix_stride; /* zero to follow the packing */
    unsigned depth;
};

static const struct data_type *lay_out(struct data_types *types, uint32_t id,
                                       struct placement placement);

static uint64_t aggregate_alignment(uint64_t alignment, enum packing packing)
{
    return packing == PACKING_STD140 ? MAX(alignment, STD140_ALIGNMENT) : alignment;
}

static uint64_t vector_alignment(const struct data_type *component, uint64_t length)
{
    return component->size * (length == 3 ? 4 : length);
}

static bool set_sequence(struct data_type *type, const struct data_type *element, uint64_t length,
                         uint64_t stride)
{
    type->element = element;
    type->length = length;
    type->stride = stride;
    type->depth = element->depth + 1;
    return !__builtin_mul_overflow(length, stride, &type->size) &&
           !__builtin_mul_overflow(length, element->scalars, &type->scalars);
}

// NOLINTBEGIN(misc-no-recursion): at most MAX_DEPTH deep
static bool lay_out_vector(struct data_types *types, struct data_type *type,
                           struct placement placement)
{
    const struct data_type *component =
        lay_out(types, instruction_operand(type->definition, 0), placement);
    uint32_t length = instruction_operand(type->definition, 1);
    if (!component || component->depth || !component->size || length < 2 ||
        length > MAX_VECTOR_LENGTH)
        return false;
    set_sequence(type, component, length, component->size);
    type->alignment = vector_alignment(component, length);
    if (placement.packing == PACKING_NATURAL)
        type->size = type->alignment;
    return true;
}

static bool lay_out_matrix(struct data_types *types, struct data_type *type,
                           struct placement placement)
{
    const struct data_type *column =
        lay_out(types, instruction_operand(type->definition, 0), placement);
    uint32_t columns = instruction_operand(type->definition, 1);
    if (!column || column->op != SpvOpTypeVector || column->length > 4 || columns < 2 ||
        columns > 4)
        return false;
    const struct data_type *component = column->element;
    type->alignment = aggregate_alignment(
        vector_alignment(component, placement.is_row_major ? columns : column->length),
        placement.packing);
    uint64_t stride = placement.matrix_stride ? placement.matrix_stride : type->alignment;
    if (!placement.is_row_major)
        return set_sequence(type, column, columns, stride);
    struct data_type *spread = arena_copy(&types->arena, column, sizeof *column);
    spread->stride = stride;
    set_sequence(type, spread, columns, component->size);
    type->size = stride * column->length;
    return true;
}

static bool lay_out_array(struct data_types *types, struct data_type *type,
                          struct placement placement)
{
    const struct instruction *definition = type->definition;
    const struct data_type *element = lay_out(types, instruction_operand(definition, 0), placement);
    uint64_t length = 0;
    if (!element || (type->op == SpvOpTypeArray &&
                     !module_constant(types->module, instruction_operand(definition, 1), &length)))
        return false;
    type->alignment = aggregate_alignment(element->alignment, placement.packing);
    uint32_t stride = 0;
    module_decoration(types->module, definition->result, NO_MEMBER, SpvDecorationArrayStride,
                      &stride);
    return set_sequence(type, element, length,
                        stride ? stride : roundup(element->size, type->alignment));
}

static bool lay_out_structure(struct data_types *types, struct data_type *type,
                              struct placement placement)
{
    const struct module *module = types->module;
    uint32_t id = type->definition->result;
    bool is_packed = module_decoration(module, id, NO_MEMBER, SpvDecorationCPacked, NULL);
    type->length = type->definition->count;
    type->depth = 1;
    struct member *members = arena_alloc(&types->arena, type->length * sizeof *members);
    type->members = members;
    for (uint32_t i = 0; i < type->length; i++) {
        placement.is_row_major = module_decoration(module, id, i, SpvDecorationRowMajor, NULL);
        placement.matrix_stride = 0;
        module_decoration(module, id, i, SpvDecorationMatrixStride, &placement.matrix_stride);
        const struct data_type *member = lay_out(types, type->definition->operands[i], placement);
        if (!member)
            return false;
        uint64_t alignment = is_packed ? 1 : member->alignment;
        uint32_t declared;
        uint64_t offset = module_decoration(module, id, i, SpvDecorationOffset, &declared)
                              ? declared
                              : roundup(type->size, alignment);
        members[i] = (struct member){module_name(module, id, i), offset, type->scalars, member};
        type->size = MAX(type->size, offset + member->size);
        type->alignment = MAX(type->alignment, alignment);
        type->scalars += member->scalars;
        type->depth = MAX(type->depth, member->depth + 1);
    }
    type->alignment = aggregate_alignment(type->alignment, placement.packing);
    type->size = roundup(type->size, type->alignment);
    return true;
}

static bool set_scalar(struct data_type *type, uint32_t bits)
{
    type->size = type->alignment = bits / 8;
    type->scalars = 1;
    return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

static bool describe(struct data_types *types, struct data_type *type, struct placement placement)
{
    static const struct data_type handle = {
        .op = SpvOpTypeSampler, .size = 8, .alignment = 8, .scalars = 1};
    uint32_t bits = instruction_operand(type->definition, 0);
    switch (type->op) {
    case SpvOpTypeVoid:
    case SpvOpTypeOpaque:
        return true;
    case SpvOpTypeBool:
        return set_scalar(type, types->module->is_kernel ? 8 : 32);
    case SpvOpTypeInt:
        return set_scalar(type, bits);
    case SpvOpTypeFloat:
        return set_scalar(type, bits) && bits >= 16;
    case SpvOpTypePointer:
    case SpvOpTypeImage:
    case SpvOpTypeSampler:
    case SpvOpTypeEvent:
        return set_scalar(type, 64);
    case SpvOpTypeSampledImage:
        type->alignment = handle.alignment;
        return set_sequence(type, &handle, 2, handle.size);
    case SpvOpTypeVector:
        return lay_out_vector(types, type, placement);
    case SpvOpTypeMatrix:
        return lay_out_matrix(types, type, placement);
    case SpvOpTypeArray:
    case SpvOpTypeRuntimeArray:
        return lay_out_array(types, type, placement);
    case SpvOpTypeStruct:
        return lay_out_structure(types, type, placement);
    default:
        return false;
    }
}

static const struct data_type *lay_out(struct data_types *types, uint32_t id,
                                       struct placement placement)
{
    const struct instruction *definition = module_definition(types->module, id);
    if (definition->op == SpvOpTypeStruct)
        placement = (struct placement){placement.packing, .depth = placement.depth};
    if (++placement.depth > MAX_DEPTH || placement.matrix_stride >= MAX_MATRIX_STRIDE)
        return NULL;
    uint64_t key = (uint64_t)id << 32 | placement.matrix_stride << 8 | placement.is_row_major << 4 |
                   placement.packing;
    struct data_type *type = map_get(&types->known, key);
    if (type)
        return type;
    struct data_type described = {definition, definition->op, .alignment = 1};
    if (!describe(types, &described, placement) || described.size > MAX_TYPE_SIZE ||
        described.scalars > described.size || described.depth > MAX_DEPTH)
        return NULL;
    type = arena_copy(&types->arena, &described, sizeof described);
    map_put(&types->known, key, type);
    return type;
}
// NOLINTEND(misc-no-recursion)

const struct data_type *data_type_of(struct data_types *types, uint32_t id, enum packing packing)
{
    return lay_out(types, id, (struct placement){.packing = packing});
}

void data_types_free(struct data_types *types)
{
    map_free(&types->known, NULL);
    arena_release(&types->arena);
}

struct subobject data_type_child(const struct data_type *type, uint64_t index)
{
    if (type->members && index < type->length)
        return (struct subobject){type->members[index].type, type->members[index].offset};
    if (type->element && (index < type->length || type->op == SpvOpTypeRuntimeArray))
        return (struct subobject){type->element, index * type->stride};
    return (struct subobject){0};
}

static struct subobject descend(struct subobject outer, uint64_t index)
{
    struct subobject inner = data_type_child(outer.type, index);
    return (struct subobject){inner.type, outer.offset + inner.offset};
}

static size_t member_with_scalar(const struct data_type *type, uint64_t index)
{
    size_t low = 0;
    for (size_t high = type->length; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(type->members[middle].first_scalar <= index ? &low : &high) = middle;
    }
    return low;
}

static struct subobject find_scalar(const struct data_type *type, uint64_t index,
                                    bool splits_vectors)
{
    struct subobject part = {index < type->scalars ? type : NULL, 0};
    while (part.type && part.type->depth &&
           (splits_vectors || part.type->members || data_type_is_array(part.type))) {
        type = part.type;
        size_t child =
            type->members ? member_with_scalar(type, index) : index / type->element->scalars;
        index -= type->members ? type->members[child].first_scalar : child * type->element->scalars;
        part = descend(part, child);
    }
    return part;
}

struct subobject data_type_scalar(const struct data_type *type, uint64_t index)
{
    return find_scalar(type, index, true);
}

struct subobject data_type_leaf(const struct data_type *type, uint64_t index)
{
    return find_scalar(type, index, false);
}

static size_t member_named(const struct data_type *type, const char *name, size_t length)
{
    size_t i = 0;
    while (i < type->length &&
           (strncmp(type->members[i].name, name, length) != 0 || type->members[i].name[length]))
        i++;
    return i;
}

struct subobject data_type_follow(const struct data_type *type, const char *path)
{
    struct subobject part = {type, 0};
    while (*path && part.type) {
        if (*path == '[' && part.type->element) {
            char *end;
            part = descend(part, strtoull(path + 1, &end, 10));
            path = end + (*end == ']');
        } else if (*path != '[' && part.type->members) {
            path += *path == '.';
            size_t length = strcspn(path, ".[");
            part = descend(part, member_named(part.type, path, length));
            path += length;
        } else {
            part.type = NULL;
        }
    }
    return part;
}

char *data_type_path(const struct data_type *type, int64_t offset)
{
    char *path = memory_copy("", 0);
    for (;;) {
        char *longer;
        if (data_type_is_array(type) && type->stride) {
            int64_t stride = (int64_t)type->stride;
            int64_t index = offset / stride - (offset % stride < 0);
            longer = memory_printf("%s[%" PRId64 "]", path, index);
            offset = offset % stride + (offset % stride < 0 ? stride : 0);
            type = type->element;
        } else if (type->members && type->length) {
            const struct member *member = &type->members[type->length - 1];
            while (member > type->members && (int64_t)member->offset > offset)
                member--;
            if (!*member->name)
                return path;
            longer = memory_printf("%s.%s", path, member->name);
            offset -= (int64_t)member->offset;
            type = member->type;
        } else {
            return path;
        }
        free(path);
        path = longer;
    }
}
