#include "model/execution/code.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/thread.h"
#include "proto/message.h"
#include "shader/compile/compile.h"

static void code_destroy(void *value)
{
    struct code *code = value;
    module_destroy(code->module);
    pb__compiled__free_unpacked(code->compiled, NULL);
    pb__source__free_unpacked(code->source, NULL);
    free(code);
}

static void kernel_destroy(void *value)
{
    struct kernel *kernel = value;
    bytecode_destroy(kernel->bytecode);
    bytecode_destroy(kernel->showing);
    free(kernel->obstacle);
    free(kernel->name);
    free(kernel->entry_point);
    free(kernel);
}

void code_cache_free(struct code_cache *cache)
{
    map_free(&cache->kernels, kernel_destroy);
    map_free(&cache->codes, code_destroy);
}

static bool mentions(const Pb__Source *source, const char *name)
{
    for (size_t i = 0; i < source->n_files; i++) {
        ProtobufCBinaryData text = source->files[i]->contents;
        if (text.len && memmem(text.data, text.len, name, strlen(name)))
            return true;
    }
    return strstr(source->options, name);
}

/* Drivers share a compilation unless the source names a macro in which they differ. */
static uint64_t key_of(const Pb__Source *source)
{
    const Pb__Target *target = source->target;
    Pb__Source bare = *source;
    byte_array packed = {0};
    bare.target = NULL;
    message_append(&packed, &bare.base);
    uint64_t seed = mentions(source, "__OPENCL_VERSION__") ? target->version : 0;
    uint64_t key = hash_bytes(packed.items, packed.count, 2 * seed + !target->n_extensions).low;
    ARRAY_FREE(&packed);
    bool has_doubles = false; /* which decides the type of 0.1 */
    for (size_t i = 0; i < target->n_extensions; i++) {
        const char *name = target->extensions[i];
        key += mentions(source, name) ? hash_bytes(name, strlen(name), 0).low : 0;
        has_doubles |= strstr(name, "_fp64") != NULL;
    }
    return key + has_doubles;
}

struct code *code_cache_code(struct code_cache *cache, const Pb__Source *source,
                             const Pb__Driver *driver)
{
    Pb__Target target = analysis_target(driver);
    Pb__Source targeted = *source;
    targeted.target = &target;
    uint64_t key = key_of(&targeted);
    struct code *code = map_get(&cache->codes, key);
    if (!code) {
        byte_array packed = {0};
        message_append(&packed, &targeted.base);
        code = memory_zeroed(sizeof *code);
        code->source = pb__source__unpack(NULL, packed.count, packed.items);
        map_put(&cache->codes, key, code);
        ARRAY_FREE(&packed);
        if (!code->source)
            memory_exhausted();
    }
    return code;
}

bool code_is_same(const struct code *one, const struct code *other)
{
    if (one == other || !one || !other || !one->compiled || !other->compiled)
        return one == other;
    ProtobufCBinaryData a = one->compiled->spirv, b = other->compiled->spirv;
    return a.len && a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

struct kernel *code_cache_kernel(struct code_cache *cache, struct code *code,
                                 const char *entry_point, const char *name)
{
    const char *identity = code ? entry_point : name;
    uint64_t key = hash_bytes(identity, strlen(identity), (uintptr_t)code).low;
    struct kernel *kernel = map_get(&cache->kernels, key);
    if (!kernel) {
        kernel = memory_zeroed(sizeof *kernel);
        *kernel = (struct kernel){code, memory_printf("%s", entry_point), memory_printf("%s", name),
                                  .index = cache->kernels.count};
        map_put(&cache->kernels, key, kernel);
    }
    return kernel;
}

static Pb__Compiled *ask_for_module(const struct code *code, struct analysis *analysis)
{
    Pb__Compiled *compiled = analysis_compile(analysis, code->source);
    if (compiled)
        return compiled;
    compiled = memory_zeroed(sizeof *compiled);
    pb__compiled__init(compiled);
    compiled->error = analysis_failed(analysis)
                          ? memory_printf("%s does not start", ANALYSIS_PROGRAM)
                          : memory_printf("the compiler crashes or hangs on it");
    return compiled;
}

struct compile_queue {
    const struct analysis *analysis;
    const volatile sig_atomic_t *is_interrupted;
    ARRAY(struct code *) codes;
    atomic_size_t next;
};

static void compile_from_queue(void *context, size_t unused)
{
    (void)unused;
    struct compile_queue *queue = context;
    struct analysis *analysis = analysis_duplicate(queue->analysis);
    for (size_t i; (i = queue->next++) < queue->codes.count &&
                   !(queue->is_interrupted && *queue->is_interrupted);)
        queue->codes.items[i]->compiled = ask_for_module(queue->codes.items[i], analysis);
    analysis_destroy(analysis);
}

void code_cache_compile_ahead(struct code_cache *cache, const struct map *codes,
                              const volatile sig_atomic_t *is_interrupted)
{
    struct compile_queue queue = {cache->analysis, .is_interrupted = is_interrupted};
    MAP_FOREACH (entry, codes) {
        struct code *code = entry->value;
        if (!code->compiled && code->source->language == LANGUAGE_OPENCL_C)
            ARRAY_PUSH(&queue.codes, code);
    }
    if (queue.codes.count > 1)
        thread_spread(compile_from_queue, &queue, queue.codes.count);
    ARRAY_FREE(&queue.codes);
}

static char *compile(struct code *code, struct analysis *analysis)
{
    if (!code->compiled)
        code->compiled = ask_for_module(code, analysis);
    ProtobufCBinaryData spirv = code->compiled->spirv;
    if (!code->module)
        code->module = module_create(spirv.data, spirv.len);
    return code->module ? NULL
                        : memory_printf("%s", *code->compiled->error ? code->compiled->error
                                                                     : "its SPIR-V is not valid");
}

struct bytecode_options math_options_of(const char *options)
{
    bool is_relaxed = strstr(options, "-cl-fast-relaxed-math");
    return (struct bytecode_options){
        .fast_math = is_relaxed || strstr(options, "-cl-unsafe-math-optimizations") ||
                     strstr(options, "-cl-no-signed-zeros"),
        .finite_math = is_relaxed || strstr(options, "-cl-finite-math-only"),
    };
}

static struct bytecode *lower(const struct kernel *kernel, const Pb__GlProgram *reflection,
                              bool shows_values, char **error)
{
    struct bytecode_options settings = math_options_of(kernel->code->source->options);
    settings.entry_point = kernel->entry_point;
    settings.reflection = reflection;
    settings.shows_values = shows_values;
    return bytecode_create(kernel->code->module, &settings, error);
}

void kernel_prepare(struct kernel *kernel, struct code_cache *cache,
                    const Pb__GlProgram *reflection)
{
    struct code *code = kernel->code;
    if (kernel->bytecode || kernel->obstacle)
        return;
    if (!code) {
        kernel->obstacle = memory_printf("the trace has only its binary; record with --sources");
        return;
    }
    kernel->obstacle = compile(code, cache->analysis);
    if (!kernel->obstacle)
        kernel->bytecode = lower(kernel, reflection, false, &kernel->obstacle);
}

const struct bytecode *kernel_prepare_showing(struct kernel *kernel,
                                              const Pb__GlProgram *reflection)
{
    char *error = NULL;
    if (!kernel->showing)
        kernel->showing = lower(kernel, reflection, true, &error);
    free(error);
    return kernel->showing;
}

/* Returns false, and takes the file's lines off the number, if it is too short. */
static bool find_text(const Pb__SourceFile *file, struct source_line *line)
{
    const char *at = (const char *)file->contents.data;
    const char *end = at + file->contents.len;
    for (uint32_t number = 1; number < line->number; number++) {
        at = at < end ? memchr(at, '\n', end - at) : NULL;
        if (!at++) {
            line->number -= number;
            return false;
        }
    }
    const char *stop = at < end ? memchr(at, '\n', end - at) : NULL;
    stop = stop ? stop : end;
    while (at < stop && isspace((unsigned char)*at))
        at++;
    while (at < stop && isspace((unsigned char)stop[-1]))
        stop--;
    line->source = file;
    line->text = at;
    line->length = stop - at;
    return true;
}

/* The compiler saw the included files in a directory of its own. */
static const Pb__SourceFile *included_file(const Pb__Source *source, const char *seen)
{
    const Pb__SourceFile *best = NULL;
    size_t longest = 0;
    for (size_t i = 1; i < source->n_files; i++) {
        const char *path = source->files[i]->path;
        size_t common = 0;
        for (size_t a = strlen(path), b = strlen(seen); a && b && path[--a] == seen[--b];)
            common++;
        if (common > longest && common >= strlen(basename(path))) {
            longest = common;
            best = source->files[i];
        }
    }
    return best;
}

struct source_line kernel_line(const struct kernel *kernel, uint32_t index)
{
    const Pb__Source *source = kernel->code->source;
    struct code_line known =
        kernel->bytecode->lines.items[index < kernel->bytecode->lines.count ? index : 0];
    struct source_line line = {.number = known.number, .text = ""};
    if (!line.number || source->language == LANGUAGE_SPIRV) {
        line.file = *known.file ? known.file : NULL;
    } else if (source->language == LANGUAGE_GLSL) {
        size_t part = 0;
        while (part < source->n_files && !find_text(source->files[part], &line))
            part++;
        line.part = source->n_files > 1 ? part + 1 : 0;
    } else {
        bool is_own = strcmp(basename(known.file), CL_SOURCE_NAME) == 0;
        const Pb__SourceFile *file = is_own ? source->files[0] : included_file(source, known.file);
        line.file = is_own ? NULL : basename(known.file);
        if (file && !find_text(file, &line))
            line.number = known.number;
    }
    return line;
}
