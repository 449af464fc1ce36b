#include "shader/uses/signature.h"

#include "base/hash.h"
#include "base/text.h"
#include "shader/module/debug_types.h"

/* What is kept of a kernel. The first two are strings such as "kernel_arg_type.NAME.int*,float,".
 */
enum record { RECORD_TYPES, RECORD_QUALIFIERS, RECORD_DEBUG_FUNCTION };
static const char *const prefixes[] = {"kernel_arg_type.", "kernel_arg_type_qual."};

enum { IMAGE_ACCESS = 7 }; /* the operand of OpTypeImage */

static uint64_t key_of(const char *name, enum record record)
{
    return hash_bytes(name, strcspn(name, "."), record).low;
}

struct signatures signatures_find(const struct module *module)
{
    struct signatures signatures = {.module = module};
    ARRAY_FOREACH (at, &module->instructions) {
        const char *text = at->op == SpvOpString ? instruction_string(at, 0) : "";
        for (enum record record = 0; *text && record < LENGTH_OF(prefixes); record++) {
            if (starts_with(text, prefixes[record]))
                map_put(&signatures.by_name, key_of(text + strlen(prefixes[record]), record), at);
        }
        const char *name = debug_function_name(module, at);
        if (name)
            map_put(&signatures.by_name, key_of(name, RECORD_DEBUG_FUNCTION), at);
    }
    return signatures;
}

void signatures_release(struct signatures *signatures)
{
    map_free(&signatures->by_name, NULL);
}

static const char *find_list(const struct signatures *signatures, const char *kernel,
                             enum record record)
{
    const struct instruction *string = map_get(&signatures->by_name, key_of(kernel, record));
    const char *dot =
        string ? strchr(instruction_string(string, 0) + strlen(prefixes[record]), '.') : NULL;
    return dot ? dot + 1 : "";
}

/* The caller frees it. */
static char *take_item(const char **list)
{
    size_t length = strcspn(*list, ",");
    char *item = memory_copy(*list, length);
    *list += length + ((*list)[length] == ',');
    return item;
}

static enum resource_kind kind_of(const struct instruction *type)
{
    if (type->op != SpvOpTypePointer)
        return type->op == SpvOpTypeImage  ? RESOURCE_IMAGE
               : type->op == SpvOpTypePipe ? RESOURCE_PIPE
                                           : RESOURCE_VALUE;
    switch (instruction_operand(type, 0)) {
    case SpvStorageClassCrossWorkgroup:
        return RESOURCE_GLOBAL_POINTER;
    case SpvStorageClassUniformConstant:
        return RESOURCE_CONSTANT_POINTER;
    case SpvStorageClassWorkgroup:
        return RESOURCE_LOCAL_POINTER;
    default:
        return RESOURCE_VALUE; /* a structure */
    }
}

static uint32_t qualifiers_of(const struct instruction *type, const char *words)
{
    if (type->op == SpvOpTypeImage || type->op == SpvOpTypePipe) {
        uint32_t access = instruction_operand(type, type->op == SpvOpTypeImage ? IMAGE_ACCESS : 0);
        return access == SpvAccessQualifierReadOnly    ? QUALIFIER_READONLY
               : access == SpvAccessQualifierWriteOnly ? QUALIFIER_WRITEONLY
                                                       : 0;
    }
    bool is_constant = strstr(words, "const") || kind_of(type) == RESOURCE_CONSTANT_POINTER;
    return (is_constant ? QUALIFIER_READONLY : 0) |
           (strstr(words, "volatile") ? QUALIFIER_COHERENT : 0);
}

/* Takes `type`, which may be NULL. A number's own name replaces that of a typedef. */
static void set_type(Pb__Resource *argument, Pb__DataType *type)
{
    if (!type || !*type->numbers) {
        argument->aggregate = type;
        return;
    }
    free(argument->type);
    argument->type =
        memory_printf("%s%s", type->numbers, argument->kind == RESOURCE_VALUE ? "" : "*");
    pb__data_type__free_unpacked(type, NULL);
}

void signatures_declare(const struct signatures *signatures, const struct instruction *function,
                        Pb__Kernel *kernel)
{
    const struct module *module = signatures->module;
    const char *types = find_list(signatures, kernel->name, RECORD_TYPES);
    const char *qualifiers = find_list(signatures, kernel->name, RECORD_QUALIFIERS);
    const struct instruction *debug =
        map_get(&signatures->by_name, key_of(kernel->name, RECORD_DEBUG_FUNCTION));
    for (const struct instruction *at = function + 1; at->op == SpvOpFunctionParameter; at++) {
        const struct instruction *type = module_definition(module, at->type);
        const char *name = module_name(module, at->result, NO_MEMBER);
        Pb__Resource *argument = facts_add_argument(kernel, name, strlen(name));
        argument->kind = kind_of(type);
        argument->type = take_item(&types);
        if (debug && argument->kind != RESOURCE_PIPE)
            set_type(argument, debug_parameter_type(module, debug, kernel->n_arguments - 1));
        char *words = take_item(&qualifiers);
        argument->qualifiers = qualifiers_of(type, words);
        free(words);
    }
}
