#include "shader/module/debug_types.h"

#include <spirv/unified1/OpenCLDebugInfo100.h>

enum {
    FIRST_ARGUMENT = 2,
    MAX_ALIASES = 64,
    MAX_DEPTH = 16,
    MAX_PARTS = 1 << 12, /* of one parameter's type */
    MAX_SIZE = 1 << 24,
    MAX_VECTOR_LENGTH = 16,
};

/* Where the instructions have their arguments. */
enum { FUNCTION_TYPE = 1, FIRST_PARAMETER = 2 };
enum { COMPOSITE_TAG = 1, COMPOSITE_SIZE = 7, FIRST_MEMBER = 9 };
enum { MEMBER_TYPE = 1, MEMBER_OFFSET = 6, MEMBER_SIZE = 7 };

struct reader {
    const struct module *module;
    unsigned depth;
    unsigned parts;
};

static uint32_t argument(const struct instruction *at, size_t index)
{
    return instruction_operand(at, FIRST_ARGUMENT + index);
}

static const struct instruction *referent(const struct module *module, const struct instruction *at,
                                          size_t index)
{
    return module_definition(module, argument(at, index));
}

/* Zero if it is no constant. */
static uint64_t constant(const struct module *module, const struct instruction *at, size_t index)
{
    uint64_t value = 0;
    module_constant(module, argument(at, index), &value);
    return value;
}

static uint32_t number_of(const struct module *module, const struct instruction *at)
{
    bool is_debug = at->op == SpvOpExtInst &&
                    strcmp(module_instruction_set(module, at), "OpenCL.DebugInfo.100") == 0;
    return is_debug ? instruction_operand(at, 1) : OpenCLDebugInfo100DebugInfoNone;
}

static const struct instruction *unaliased(const struct module *module,
                                           const struct instruction *type)
{
    for (int i = 0; i < MAX_ALIASES; i++) {
        uint32_t number = number_of(module, type);
        if (number == OpenCLDebugInfo100DebugTypedef)
            type = referent(module, type, 1);
        else if (number == OpenCLDebugInfo100DebugTypeQualifier)
            type = referent(module, type, 0);
        else
            break;
    }
    return type;
}

/* `length` is that of a vector, or zero. */
static bool read_numbers(const struct module *module, const struct instruction *basic,
                         uint32_t length, Pb__DataType *type)
{
    static const char *const names[][4] = {
        [OpenCLDebugInfo100Float] = {NULL, "half", "float", "double"},
        [OpenCLDebugInfo100Signed] = {"char", "short", "int", "long"},
        [OpenCLDebugInfo100SignedChar] = {"char"},
        [OpenCLDebugInfo100Unsigned] = {"uchar", "ushort", "uint", "ulong"},
        [OpenCLDebugInfo100UnsignedChar] = {"uchar"},
    };
    uint32_t encoding = argument(basic, 2);
    if (number_of(module, basic) != OpenCLDebugInfo100DebugTypeBasic ||
        encoding >= LENGTH_OF(names) || length > MAX_VECTOR_LENGTH)
        return false;
    for (size_t i = 0; i < LENGTH_OF(*names); i++) {
        if (constant(module, basic, 1) == 8U << i && names[encoding][i]) {
            type->numbers = memory_printf("%s%.0u", names[encoding][i], length);
            type->size = (uint64_t)(length == 3 ? 4 : length ? length : 1) << i;
        }
    }
    return type->size;
}

static Pb__DataType *type_create(void)
{
    Pb__DataType *type = memory_zeroed(sizeof *type);
    pb__data_type__init(type);
    return type;
}

// NOLINTBEGIN(misc-no-recursion): at most MAX_DEPTH deep

static Pb__DataType *read_type(struct reader *reader, const struct instruction *at);

/* Lower bounds, which are zero or absent, follow the lengths. */
static bool read_array(struct reader *reader, const struct instruction *at, size_t dimension,
                       Pb__DataType *type)
{
    type->length = constant(reader->module, at, 1 + dimension);
    if (!type->length || type->length > MAX_SIZE || dimension == MAX_DEPTH)
        return false;
    bool is_last = !constant(reader->module, at, 2 + dimension);
    type->element = is_last ? read_type(reader, referent(reader->module, at, 0)) : type_create();
    if (!type->element || (!is_last && !read_array(reader, at, dimension + 1, type->element)))
        return false;
    type->size = type->length * type->element->size;
    return type->size <= MAX_SIZE;
}

static bool read_structure(struct reader *reader, const struct instruction *at, Pb__DataType *type)
{
    const struct module *module = reader->module;
    type->size = constant(module, at, COMPOSITE_SIZE) / 8;
    for (size_t i = FIRST_MEMBER; FIRST_ARGUMENT + i < at->count; i++) {
        const struct instruction *described = referent(module, at, i);
        if (number_of(module, described) != OpenCLDebugInfo100DebugTypeMember)
            return false;
        Pb__DataMember *member = memory_zeroed(sizeof *member);
        pb__data_member__init(member);
        type->members = memory_resize(type->members, type->n_members + 1, sizeof(Pb__DataMember *));
        type->members[type->n_members++] = member;
        member->name = memory_printf("%s", instruction_string(referent(module, described, 0), 0));
        member->offset = constant(module, described, MEMBER_OFFSET) / 8;
        member->type = read_type(reader, referent(module, described, MEMBER_TYPE));
        if (!member->type || member->type->size * 8 != constant(module, described, MEMBER_SIZE) ||
            member->offset + member->type->size > type->size)
            return false;
    }
    return argument(at, COMPOSITE_TAG) == OpenCLDebugInfo100Structure && type->n_members &&
           type->size <= MAX_SIZE;
}

static bool read_parts(struct reader *reader, const struct instruction *at, Pb__DataType *type)
{
    const struct module *module = reader->module;
    switch (number_of(module, at)) {
    case OpenCLDebugInfo100DebugTypeVector:
        return read_numbers(module, unaliased(module, referent(module, at, 0)), argument(at, 1),
                            type);
    case OpenCLDebugInfo100DebugTypeArray:
        return read_array(reader, at, 0, type);
    case OpenCLDebugInfo100DebugTypeComposite:
        return read_structure(reader, at, type);
    default:
        return read_numbers(module, at, 0, type);
    }
}

static Pb__DataType *read_type(struct reader *reader, const struct instruction *at)
{
    Pb__DataType *type = type_create();
    bool is_read = ++reader->depth <= MAX_DEPTH && ++reader->parts <= MAX_PARTS &&
                   read_parts(reader, unaliased(reader->module, at), type);
    reader->depth--;
    if (is_read)
        return type;
    pb__data_type__free_unpacked(type, NULL);
    return NULL;
}

// NOLINTEND(misc-no-recursion)

const char *debug_function_name(const struct module *module, const struct instruction *at)
{
    if (number_of(module, at) != OpenCLDebugInfo100DebugFunction)
        return NULL;
    return instruction_string(referent(module, at, 0), 0);
}

Pb__DataType *debug_parameter_type(const struct module *module, const struct instruction *function,
                                   size_t index)
{
    const struct instruction *signature = referent(module, function, FUNCTION_TYPE);
    if (number_of(module, signature) != OpenCLDebugInfo100DebugTypeFunction)
        return NULL;
    const struct instruction *type =
        unaliased(module, referent(module, signature, FIRST_PARAMETER + index));
    if (number_of(module, type) == OpenCLDebugInfo100DebugTypePointer)
        type = referent(module, type, 0);
    return read_type(&(struct reader){.module = module}, type);
}
