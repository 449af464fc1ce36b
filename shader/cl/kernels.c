#include "shader/cl/kernels.h"

#include "shader/cl/llvm.h"
#include "shader/cl/llvm_branches.h"

/* The lists of metadata that describe a kernel's arguments. */
enum column {
    COLUMN_SPACE,
    COLUMN_ACCESS,
    COLUMN_TYPE,
    COLUMN_QUALIFIERS,
    COLUMN_NAME,
    COLUMN_COUNT
};

static const char *const column_keys[COLUMN_COUNT] = {
    "!kernel_arg_addr_space !", "!kernel_arg_access_qual !", "!kernel_arg_base_type !",
    "!kernel_arg_type_qual !",  "!kernel_arg_name !",
};

/* The list from its opening brace, or "". */
static const char *find_column(const struct llvm_module *module, const char *header,
                               const char *key)
{
    const char *reference = strstr(header, key);
    size_t number = reference ? strtoul(reference + strlen(key), NULL, 10) : SIZE_MAX;
    const char *list = number < module->metadata.count ? module->metadata.items[number] : NULL;
    return list ? list : "";
}

/* The next item of a list such as {i32 1, !"text"}, without its quotes; NULL at the end. */
static const char *take_cell(struct arena *arena, const char **list)
{
    const char *start = *list + strspn(*list, "{, !");
    if (!*start || *start == '}')
        return NULL;
    bool quoted = *start == '"';
    start += quoted;
    size_t length = strcspn(start, quoted ? "\"" : ",}");
    *list = start + length + (quoted && start[length]);
    return arena_copy(arena, start, length);
}

/* Clang spells float3* as "float __attribute__((ext_vector_type(3)))*". */
static char *type_name(const char *spelling)
{
    static const char vector[] = " __attribute__((ext_vector_type(";
    const char *attribute = strstr(spelling, vector);
    if (!attribute)
        return memory_printf("%s", spelling);
    char *rest;
    unsigned long width = strtoul(attribute + strlen(vector), &rest, 10);
    return memory_printf("%.*s%lu%s", (int)(attribute - spelling), spelling, width,
                         rest + strspn(rest, ")"));
}

static enum resource_kind kind_of(const char *const *cells)
{
    if (strstr(cells[COLUMN_QUALIFIERS], "pipe"))
        return RESOURCE_PIPE;
    if (strcmp(cells[COLUMN_ACCESS], "none") != 0)
        return RESOURCE_IMAGE;
    if (strcmp(cells[COLUMN_SPACE], "i32 1") == 0)
        return RESOURCE_GLOBAL_POINTER;
    if (strcmp(cells[COLUMN_SPACE], "i32 2") == 0)
        return RESOURCE_CONSTANT_POINTER;
    return strcmp(cells[COLUMN_SPACE], "i32 3") == 0 ? RESOURCE_LOCAL_POINTER : RESOURCE_VALUE;
}

static uint32_t qualifiers_of(const char *const *cells)
{
    uint32_t qualifiers = strstr(cells[COLUMN_QUALIFIERS], "volatile") ? QUALIFIER_COHERENT : 0;
    if (strstr(cells[COLUMN_QUALIFIERS], "const") || strcmp(cells[COLUMN_ACCESS], "read_only") == 0)
        qualifiers |= QUALIFIER_READONLY;
    if (strcmp(cells[COLUMN_ACCESS], "write_only") == 0)
        qualifiers |= QUALIFIER_WRITEONLY;
    return qualifiers;
}

static void describe_kernel(Pb__Kernel *kernel, struct llvm_module *module,
                            const struct llvm_function *function)
{
    kernel->exact = llvm_is_exact(module, function);
    const char *columns[COLUMN_COUNT];
    for (int i = 0; i < COLUMN_COUNT; i++)
        columns[i] = find_column(module, function->header, column_keys[i]);
    for (size_t index = 0;; index++) {
        const char *cells[COLUMN_COUNT];
        for (int i = 0; i < COLUMN_COUNT; i++) {
            cells[i] = take_cell(&module->arena, &columns[i]);
            if (!cells[i])
                return;
        }
        const char *name = cells[COLUMN_NAME];
        Pb__Resource *argument = facts_add_argument(kernel, name, strlen(name));
        argument->kind = kind_of(cells);
        argument->type = type_name(cells[COLUMN_TYPE]);
        argument->qualifiers = qualifiers_of(cells);
        argument->certain = true;
        if (argument->kind != RESOURCE_VALUE)
            llvm_follow_parameter(module, function, index, argument);
    }
}

/* NULL if another function or metadata starts first: those would outlive a case's text. */
static const char *end_of_function(const char *definition)
{
    const char *end = definition;
    while ((end = strchr(end + 1, '\n')) && end[1] != '}') {
        if (end[1] == '!' || strncmp(end + 1, "define ", strlen("define ")) == 0)
            return NULL;
    }
    return end;
}

/* Each case is read as one more function of the module, which it then leaves again. */
static void add_cases(Pb__Kernel *kernel, struct llvm_module *module, const char *definition)
{
    const char *end = end_of_function(definition);
    for (uint32_t i = 0; end && i < kernel->n_arguments && i < CASE_ARGUMENTS; i++) {
        for (uint32_t value = 0;
             kernel->arguments[i]->kind == RESOURCE_VALUE && value < CASE_VALUES; value++) {
            char *text = memory_copy(definition, (size_t)(end - definition));
            if (llvm_blank_untaken(text, i, value)) {
                llvm_module_read(module, text);
                describe_kernel(facts_add_case(kernel, i, value), module,
                                &module->functions.items[module->functions.count - 1]);
                llvm_module_drop_last(module);
            }
            free(text);
        }
    }
}

Pb__SourceFacts *kernels_read(char *text)
{
    struct llvm_module module = {0};
    char *uncut = memory_copy(text, strlen(text));
    llvm_module_read(&module, text);
    Pb__SourceFacts *facts = facts_create();
    facts->compiled = true;
    for (size_t i = 0; i < module.functions.count; i++) {
        struct llvm_function function = module.functions.items[i];
        if (!strstr(function.header, " spir_kernel "))
            continue;
        Pb__Kernel *kernel = facts_add_kernel(facts, function.name, strlen(function.name));
        describe_kernel(kernel, &module, &function);
        add_cases(kernel, &module, uncut + (function.header - text));
    }
    free(uncut);
    llvm_module_release(&module);
    return facts;
}
