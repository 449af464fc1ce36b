#include "shader/gl/glsl.h"

#include <GL/glcorearb.h>
#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>

#include "base/array.h"
#include "base/lexer.h"
#include "shader/spirv/uses.h"

enum { DEFAULT_VERSION = 110, GENEROUS_LIMIT = 4096 };

static const uint32_t stages[] = {
    [GLSLANG_STAGE_VERTEX] = GL_VERTEX_SHADER,
    [GLSLANG_STAGE_TESSCONTROL] = GL_TESS_CONTROL_SHADER,
    [GLSLANG_STAGE_TESSEVALUATION] = GL_TESS_EVALUATION_SHADER,
    [GLSLANG_STAGE_GEOMETRY] = GL_GEOMETRY_SHADER,
    [GLSLANG_STAGE_FRAGMENT] = GL_FRAGMENT_SHADER,
    [GLSLANG_STAGE_COMPUTE] = GL_COMPUTE_SHADER,
};

/* The driver has accepted the shader, so glslang's smaller limits must not refuse it. */
static glslang_resource_t generous_limits(void)
{
    glslang_resource_t limits = *glslang_default_resource();
    limits.max_atomic_counter_bindings = GENEROUS_LIMIT;
    limits.max_combined_texture_image_units = GENEROUS_LIMIT;
    limits.max_compute_work_group_size_x = GENEROUS_LIMIT;
    limits.max_compute_work_group_size_y = GENEROUS_LIMIT;
    limits.max_compute_work_group_size_z = GENEROUS_LIMIT;
    limits.max_geometry_output_vertices = GENEROUS_LIMIT;
    return limits;
}

/* Where `word` is among the directive's operands, or NULL. */
static const char *find_operand(struct directive directive, const char *word)
{
    const char *start = directive.operand.text;
    struct lexer lexer = lexer_of(start, (size_t)(directive.end - start));
    for (struct token token; (token = lexer_next(&lexer)).length;) {
        if (token_is(token, word))
            return token.text;
    }
    return NULL;
}

/* A copy that does not insist on extensions: glslang lacks some whose features it has. */
static const char *lenient_text(struct arena *arena, ProtobufCBinaryData original)
{
    char *text = arena_copy(arena, original.data, original.len);
    struct lexer lexer = lexer_of_string(text);
    for (struct directive extension; lexer_find_directive(&lexer, "extension", &extension);) {
        static const char enable[sizeof "require" - 1] = "enable ";
        const char *behaviour = find_operand(extension, "require");
        if (behaviour)
            memcpy(text + (behaviour - text), enable, sizeof enable);
    }
    return text;
}

static bool is_es(const char *text)
{
    struct lexer lexer = lexer_of_string(text);
    struct directive version;
    return lexer_find_directive(&lexer, "version", &version) &&
           (find_operand(version, "es") || find_operand(version, "100"));
}

/* With the latest version in place of its own, and glslang's name for NVIDIA's float atomics. */
static const char *modern_text(struct arena *arena, const char *text)
{
    static const char latest[] = "#version 460 compatibility\n"
                                 "#extension GL_EXT_shader_atomic_float : enable\n";
    struct lexer lexer = lexer_of_string(text);
    struct directive version;
    const char *rest = lexer_find_directive(&lexer, "version", &version) ? version.end : text;
    char *modern = arena_alloc(arena, sizeof latest + strlen(rest));
    stpcpy(stpcpy(modern, latest), rest);
    return modern;
}

static Pb__SourceFacts *compile(glslang_input_t input, const char *const *texts,
                                const Pb__Source *source)
{
    ARRAY(glslang_shader_t *) shaders = {0};
    glslang_program_t *program = glslang_program_create();
    bool compiled = true;
    for (size_t i = 0; i < source->n_files && compiled; i++) {
        input.code = texts[i];
        glslang_shader_t *shader = glslang_shader_create(&input);
        ARRAY_PUSH(&shaders, shader);
        compiled =
            glslang_shader_preprocess(shader, &input) && glslang_shader_parse(shader, &input);
        glslang_program_add_shader(program, shader);
    }
    Pb__SourceFacts *facts = NULL;
    if (compiled && glslang_program_link(program, input.messages)) {
        glslang_spv_options_t options = {.disable_optimizer = true};
        glslang_program_SPIRV_generate_with_options(program, input.stage, &options);
        facts = spirv_facts(glslang_program_SPIRV_get_ptr(program),
                            glslang_program_SPIRV_get_size(program), source);
    }
    glslang_program_delete(program);
    ARRAY_FOREACH (shader, &shaders)
        glslang_shader_delete(*shader);
    ARRAY_FREE(&shaders);
    return facts;
}

Pb__SourceFacts *glsl_facts(const Pb__Source *source)
{
    static bool initialised;
    initialised = initialised || glslang_initialize_process();
    glslang_resource_t limits = generous_limits();
    /* With no client and no target, it applies OpenGL's own rules, not those of its SPIR-V. */
    glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .default_version = DEFAULT_VERSION,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = GLSLANG_MSG_RELAXED_ERRORS_BIT,
        .resource = &limits,
    };
    while (input.stage < LENGTH_OF(stages) && stages[input.stage] != source->stage)
        input.stage++;
    if (!initialised || input.stage == LENGTH_OF(stages))
        return NULL;

    struct arena arena = {0};
    const char **texts = arena_alloc(&arena, source->n_files * sizeof *texts);
    for (size_t i = 0; i < source->n_files; i++)
        texts[i] = lenient_text(&arena, source->files[i]->contents);
    Pb__SourceFacts *facts = compile(input, texts, source);
    /* Drivers offer compute shaders and more as extensions to old versions; glslang does not. */
    if (!facts && !is_es(texts[0])) {
        for (size_t i = 0; i < source->n_files; i++)
            texts[i] = modern_text(&arena, texts[i]);
        facts = compile(input, texts, source);
    }
    arena_release(&arena);
    return facts;
}
