#include "shader/compile/compile.h"

#include <spirv-tools/libspirv.h>

#include "shader/compile/compilation.h"
#include "shader/facts.h"

enum { MAX_QUOTED_ERROR = 200 };

static void set_error(Pb__Compiled *result, char *error)
{
    if (result->error != protobuf_c_empty_string)
        free(result->error);
    result->error = error ? error : (char *)protobuf_c_empty_string;
}

void compilation_succeed(struct compilation *compilation, const void *spirv, size_t size)
{
    set_error(compilation->result, NULL);
    compilation->result->spirv = (ProtobufCBinaryData){size, memory_copy(spirv, size)};
}

void compilation_fail(struct compilation *compilation, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_error(compilation->result, memory_vprintf(format, args));
    va_end(args);
}

void compilation_fail_with_log(struct compilation *compilation, const char *compiler,
                               const char *log)
{
    const char *error = strcasestr(log, "error:");
    const char *line = error ? error : log;
    while (line > log && line[-1] != '\n')
        line--;
    size_t length = strcspn(line, "\n");
    while (length && line[length - 1] == ' ')
        length--;
    compilation->result->is_rejected = error != NULL;
    compilation_fail(compilation, "%s does not accept it (%.*s)", compiler,
                     length < MAX_QUOTED_ERROR ? (int)length : MAX_QUOTED_ERROR, line);
}

/* What the front ends make is not validated: glslang's modules for OpenGL, and llvm-spirv's debug
 * information, break rules that do not matter here. */
static void accept_spirv(struct compilation *compilation)
{
    ProtobufCBinaryData given = compilation->source->files[0]->contents;
    const uint32_t *words = arena_copy(&compilation->arena, given.data, given.len);
    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_diagnostic diagnostic = NULL;
    if (spvBinaryParse(context, NULL, words, given.len / sizeof *words, NULL, NULL, &diagnostic) ==
        SPV_SUCCESS)
        compilation_succeed(compilation, given.data, given.len);
    else
        compilation_fail_with_log(compilation, "SPIRV-Tools", diagnostic ? diagnostic->error : "");
    spvDiagnosticDestroy(diagnostic);
    spvContextDestroy(context);
}

static void run(struct compilation *compilation)
{
    const Pb__Source *source = compilation->source;
    compilation->result = memory_zeroed(sizeof(Pb__Compiled));
    pb__compiled__init(compilation->result);
    if (!source->n_files) {
        compilation_fail(compilation, "the trace lacks its source");
    } else if (source->language == LANGUAGE_SPIRV) {
        accept_spirv(compilation);
    } else {
        prepare_texts(compilation);
        (source->language == LANGUAGE_GLSL ? compile_glsl : compile_opencl_c)(compilation);
    }
    ARRAY_FREE(&compilation->defined);
    arena_release(&compilation->arena);
}

Pb__Compiled *source_compile(const Pb__Source *source, enum debug_level level)
{
    struct compilation compilation = {source, .level = level};
    run(&compilation);
    return compilation.result;
}

Pb__Preprocessed *source_preprocess(const Pb__Source *source)
{
    struct compilation compilation = {source, .only_preprocesses = true};
    run(&compilation);
    Pb__Compiled *compiled = compilation.result;
    Pb__Preprocessed *result = memory_zeroed(sizeof *result);
    pb__preprocessed__init(result);
    result->text = compiled->spirv;
    result->error = compiled->error;
    result->reaches_outside = compilation.reaches_outside;
    compiled->spirv = (ProtobufCBinaryData){0};
    compiled->error = NULL;
    pb__compiled__free_unpacked(compiled, NULL);
    return result;
}
