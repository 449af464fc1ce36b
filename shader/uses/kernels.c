/* The facts of an OpenCL program, whose resources and switches are its kernels' arguments. */
#include <sys/param.h>

#include "shader/uses/flow.h"
#include "shader/uses/signature.h"

/* An argument that is given a value. */
struct supposition {
    size_t argument;
    uint32_t value;
};

static bool has_relaxed_math(const char *options)
{
    return strstr(options, "-cl-fast-relaxed-math") || strstr(options, "-cl-mad-enable") ||
           strstr(options, "-cl-unsafe-math-optimizations");
}

/* A program's constants keep their initialisers. */
static void set_constants(struct flow *flow)
{
    ARRAY_FOREACH (at, &flow->module->instructions) {
        if (at->op == SpvOpVariable && instruction_operand(at, 0) == SpvStorageClassUniformConstant)
            flow_id(flow, at->result)->contents = flow_operand(flow, at, 1)->value;
    }
}

/* Sets the uses of the kernel's arguments, and returns a bit for each argument that it branches
 * on. `supposed` may be NULL. */
static uint64_t describe(struct flow *flow, const struct instruction *function,
                         const struct supposition *supposed, Pb__Kernel *kernel)
{
    size_t count = kernel->n_arguments;
    struct abstract_value *values = memory_zeroed(count * sizeof *values);
    const struct summary *summary;
    size_t first = 0;
    do {
        size_t end = MIN(first + MAX_TARGETS, count);
        for (size_t i = 0; i < count; i++) {
            const struct instruction *type = module_definition(flow->module, function[1 + i].type);
            bool is_number = type->op == SpvOpTypeInt || type->op == SpvOpTypeFloat;
            values[i] = supposed && supposed->argument == i ? known_value(supposed->value)
                                                            : unknown_value();
            if (is_number && i < CASE_ARGUMENTS)
                values[i].switches = UINT64_C(1) << i;
            if (kernel->arguments[i]->kind != RESOURCE_VALUE && i >= first && i < end)
                values[i].targets = UINT64_C(1) << (i - first);
        }
        summary = flow_follow(flow, function->result, values, count);
        for (size_t i = first; i < end; i++)
            summary_describe(summary, i - first, kernel->arguments[i]);
        first = end;
    } while (first < count);
    free(values);
    kernel->exact = !summary->is_inexact;
    return summary->switches;
}

/* Keeps the case only if it tells more than the kernel's own facts. */
static void add_case(struct flow *flow, const struct instruction *function,
                     struct supposition supposed, Pb__Kernel *kernel)
{
    Pb__Kernel *narrowed = facts_add_case(kernel, supposed.argument, supposed.value);
    for (size_t i = 0; i < kernel->n_arguments; i++) {
        const Pb__Resource *declared = kernel->arguments[i];
        Pb__Resource *copy = facts_add_argument(narrowed, declared->name, strlen(declared->name));
        copy->kind = declared->kind;
        copy->qualifiers = declared->qualifiers;
    }
    describe(flow, function, &supposed, narrowed);
    for (size_t i = 0; i < kernel->n_arguments; i++) {
        if (narrowed->arguments[i]->uses != kernel->arguments[i]->uses ||
            narrowed->arguments[i]->certain != kernel->arguments[i]->certain)
            return;
    }
    pb__case__free_unpacked(kernel->cases[--kernel->n_cases], NULL);
}

static void add_kernel(struct flow *flow, const struct signatures *signatures,
                       const struct instruction *entry_point, Pb__SourceFacts *facts)
{
    const struct instruction *function =
        module_definition(flow->module, instruction_operand(entry_point, 1));
    const char *name = instruction_string(entry_point, 2);
    if (function->op != SpvOpFunction || strcmp(name, WORKAROUND_KERNEL) == 0)
        return;
    Pb__Kernel *kernel = facts_add_kernel(facts, name, strlen(name));
    signatures_declare(signatures, function, kernel);
    uint64_t switches = describe(flow, function, NULL, kernel);
    for (size_t i = 0; i < CASE_ARGUMENTS; i++) {
        for (uint32_t value = 0; switches >> i & 1 && value < CASE_VALUES; value++)
            add_case(flow, function, (struct supposition){i, value}, kernel);
    }
}

Pb__SourceFacts *kernels_describe(const struct module *module, const Pb__Source *source)
{
    Pb__SourceFacts *facts = facts_create();
    struct signatures signatures = signatures_find(module);
    struct flow flow = flow_create(module);
    flow.has_relaxed_math = has_relaxed_math(source->options);
    set_constants(&flow);
    ARRAY_FOREACH (at, &module->instructions) {
        if (at->op == SpvOpEntryPoint)
            add_kernel(&flow, &signatures, at, facts);
    }
    flow_release(&flow);
    signatures_release(&signatures);
    return facts;
}
