/* The target that gives a script to `sanitize`, and what keeps the interpreter quick under both of
 * its targets. tests/make/fuzz.mk has the linker send the calls of each NAME to __wrap_NAME. */
#include "cli/command.h"
#include "model/execution/execution.h"
#include "shader/compile/compile.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/script.h"

/* At the usual limits, one input could rightly take more memory than a fuzzer allows. */
enum { FEW_OPERATIONS = 1 << 16, FEW_IDS = 1 << 16 };
#define SECONDS_FOR_A_LAUNCH 0.003

static const Pb__Script *playing;
static size_t compilations;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(bytecode_create) __real_bytecode_create;
__typeof__(launch_run) __real_launch_run;

/* Stands for the compilers, so a source that has been mutated no longer fits its module. */
Pb__Compiled *__wrap_analysis_compile(struct analysis *analysis, const Pb__Source *source)
{
    (void)analysis;
    (void)source;
    if (!playing || !playing->n_modules)
        return NULL;
    ProtobufCBinaryData spirv = playing->modules[compilations++ % playing->n_modules];
    Pb__Compiled *compiled = memory_zeroed(sizeof *compiled);
    pb__compiled__init(compiled);
    compiled->spirv = (ProtobufCBinaryData){spirv.len, memory_copy(spirv.data, spirv.len)};
    return compiled;
}

/* The modules go to the sources in order, which threads would upset. */
void __wrap_code_cache_compile_ahead(struct code_cache *cache, const struct map *codes,
                                     const volatile sig_atomic_t *is_interrupted)
{
    (void)cache, (void)codes, (void)is_interrupted;
}

struct bytecode *__wrap_bytecode_create(const struct module *module,
                                        const struct bytecode_options *options, char **error)
{
    if (module->id_bound > FEW_IDS) {
        *error = memory_printf("it has too many ids");
        return NULL;
    }
    struct bytecode_options limited = *options;
    limited.max_operations = FEW_OPERATIONS;
    return __real_bytecode_create(module, &limited, error);
}

struct launch_result __wrap_launch_run(const struct launch *launch,
                                       const struct launch_limits *limits)
{
    (void)limits;
    return __real_launch_run(
        launch, &(struct launch_limits){SECONDS_FOR_A_LAUNCH, .threads = 2, .finds_causes = true});
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void script_add_modules(struct arena *arena, Pb__Script *script, struct trace *trace)
{
    struct code_cache cache = {0};
    struct execution *execution =
        execution_create(trace, &(struct execution_options){&cache, .only_lists = true});
    struct map seen = {0};
    for (const struct traced_launch *launch; (launch = execution_next(execution));) {
        struct code *code = launch->kernel->code;
        if (!code || map_get(&seen, (uintptr_t)code))
            continue;
        map_put(&seen, (uintptr_t)code, code);
        Pb__Compiled *compiled = source_compile(code->source, DEBUG_LINES);
        ProtobufCBinaryData spirv = compiled->spirv;
        size_t count = script->n_modules++;
        script->modules = list_widened(arena, script->modules, count, count, sizeof spirv);
        script->modules[count] =
            (ProtobufCBinaryData){spirv.len, arena_copy(arena, spirv.data, spirv.len)};
        pb__compiled__free_unpacked(compiled, NULL);
    }
    map_free(&seen, NULL);
    execution_destroy(execution);
    code_cache_free(&cache);
}

void fuzz_sanitizer(const uint8_t *data, size_t size)
{
    static const char *const options[] = {" --compare", " --compare --json", " --all --strict",
                                          " --compare --calls 30-"};
    struct arena arena = {0};
    playing = script_unpack(&arena, data, size);
    compilations = 0;
    script_write(playing, TRACE, 0);
    fuzz_command(command_sanitize, "sanitize " TRACE "%s",
                 options[playing->choice % LENGTH_OF(options)]);
    playing = NULL;
    arena_clear(&arena);
}
