/* GLSL, through glslang. The lines of several shader objects count on from one to the next. */
#include "shader/compile/glsl.h"

#include <GL/glcorearb.h>
#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>

#include "base/lexer.h"
#include "base/text.h"
#include "shader/compile/compilation.h"
#include "shader/compile/literals.h"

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

/* glslang lacks some extensions whose features it has. */
static void require_nothing(char *text)
{
    struct lexer lexer = lexer_of_string(text);
    for (struct directive extension; lexer_find_directive(&lexer, "extension", &extension);) {
        static const char enable[] = "enable "; /* as long as "require" */
        const char *behaviour = find_operand(extension, "require");
        if (behaviour)
            memcpy(text + (behaviour - text), enable, sizeof enable - 1);
    }
}

static bool is_es(const char *text)
{
    struct lexer lexer = lexer_of_string(text);
    struct directive version;
    return lexer_find_directive(&lexer, "version", &version) &&
           (find_operand(version, "es") || find_operand(version, "100"));
}

/* Drivers offer compute shaders and more as extensions to old versions, and glslang does not. */
enum attempt {
    AS_WRITTEN,
    AS_LATEST_VERSION,
    FOR_SPIRV, /* stricter, but only this has the subgroup functions */
    ATTEMPT_COUNT
};

static size_t count_lines(const char *text, const char *end)
{
    size_t count = 0;
    for (; text < end; text++)
        count += *text == '\n';
    return count;
}

/* Stand-ins for what glslang lacks of some extensions. */
static void put_substitutes(text_buffer *whole, const char *text, bool is_latest)
{
    static const char *const counter_functions[] = {"Add", "Subtract", "Min",      "Max",     "And",
                                                    "Or",  "Xor",      "Exchange", "CompSwap"};
    for (size_t i = 0; is_latest && i < LENGTH_OF(counter_functions); i++)
        put_printf(whole, "\n#define atomicCounter%sARB atomicCounter%s", counter_functions[i],
                   counter_functions[i]);
    if (strstr(text, "local_size_variable"))
        put_printf(whole, "\n#define local_size_variable local_size_x = 1");
    if (strstr(text, "gl_LocalGroupSizeARB"))
        put_printf(whole, "\n#define gl_LocalGroupSizeARB %s\nuniform uvec3 %s;",
                   GROUP_SIZE_UNIFORM, GROUP_SIZE_UNIFORM);
}

/* Puts our own directives after its #version, and numbers its lines from `first_line`. */
static char *text_for(const struct compilation *compilation, const char *text, enum attempt attempt,
                      bool rounds_literals, size_t first_line)
{
    struct lexer lexer = lexer_of_string(text);
    struct directive version;
    const char *rest = lexer_find_directive(&lexer, "version", &version) ? version.end : text;
    bool is_latest = attempt != AS_WRITTEN && !is_es(text);
    /* Before GLSL 3.30, #line names the line before the next. */
    bool is_old = !is_latest && !is_es(text) &&
                  (rest == text || strtol(version.operand.text, NULL, 10) < 330);
    text_buffer whole = {0};
    if (is_latest)
        put_printf(&whole, "#version 460%s\n#extension GL_EXT_shader_atomic_float : enable",
                   attempt == FOR_SPIRV ? "" : " compatibility");
    else
        put_printf(&whole, "%.*s", (int)(rest - text), text);
    ARRAY_FOREACH (macro, &compilation->defined)
        put_printf(&whole, "\n#define %s 1", *macro);
    if (!compilation->only_preprocesses)
        put_substitutes(&whole, text, is_latest);
    put_printf(&whole, "\n#line %zu\n", first_line + count_lines(text, rest) - is_old);
    if (rounds_literals)
        put_with_float_literals(&whole, rest);
    else
        put(&whole, rest);
    ARRAY_PUSH(&whole, 0);
    return whole.items;
}

static void generate(struct compilation *compilation, glslang_program_t *program,
                     glslang_stage_t stage)
{
    glslang_spv_options_t options = {.generate_debug_info = true, .disable_optimizer = true};
    glslang_program_set_source_file(program, stage, "shader");
    glslang_program_SPIRV_generate_with_options(program, stage, &options);
    const char *messages = glslang_program_SPIRV_get_messages(program);
    if (messages && strstr(messages, "Missing functionality"))
        compilation_fail_with_log(compilation, "glslang", messages);
    else
        compilation_succeed(compilation, glslang_program_SPIRV_get_ptr(program),
                            glslang_program_SPIRV_get_size(program) * sizeof(uint32_t));
}

/* Returns the source's enum folding. */
static unsigned compile(struct compilation *compilation, glslang_input_t input,
                        enum attempt attempt, bool rounds_literals)
{
    ARRAY(glslang_shader_t *) shaders = {0};
    glslang_program_t *program = glslang_program_create();
    struct literals literals = {0};
    const char *log = NULL;
    if (attempt == FOR_SPIRV) {
        input.client = GLSLANG_CLIENT_OPENGL;
        input.client_version = GLSLANG_TARGET_OPENGL_450;
        input.target_language = GLSLANG_TARGET_SPV;
        input.target_language_version = GLSLANG_TARGET_SPV_1_3;
    }
    for (size_t i = 0, line = 1; i < compilation->source->n_files && !log; i++) {
        const char *text = compilation->texts[i];
        char *code = text_for(compilation, text, attempt, rounds_literals, line);
        input.code = arena_copy(&compilation->arena, code, strlen(code));
        free(code);
        line += count_lines(text, text + strlen(text)) + 1;
        glslang_shader_t *shader = glslang_shader_create(&input);
        ARRAY_PUSH(&shaders, shader);
        if (attempt == FOR_SPIRV)
            glslang_shader_set_options(shader, GLSLANG_SHADER_AUTO_MAP_BINDINGS |
                                                   GLSLANG_SHADER_AUTO_MAP_LOCATIONS);
        bool is_preprocessed = glslang_shader_preprocess(shader, &input);
        if (is_preprocessed)
            literals_add(&literals, glslang_shader_get_preprocessed_code(shader));
        if (!is_preprocessed || !glslang_shader_parse(shader, &input))
            log = glslang_shader_get_info_log(shader);
        glslang_program_add_shader(program, shader);
    }
    if (!log && !glslang_program_link(program, input.messages))
        log = glslang_program_get_info_log(program);
    if (!log)
        generate(compilation, program, input.stage);
    else if (attempt != FOR_SPIRV)
        compilation_fail_with_log(compilation, "glslang", log);
    literals_mark_others(&literals, &compilation->result->spirv);
    literals_free(&literals);
    glslang_program_delete(program);
    ARRAY_FOREACH (shader, &shaders)
        glslang_shader_delete(*shader);
    ARRAY_FREE(&shaders);
    return literals.foldings;
}

static unsigned compile_somehow(struct compilation *compilation, glslang_input_t input,
                                bool rounds_literals)
{
    unsigned foldings = 0;
    for (enum attempt attempt = 0; attempt < ATTEMPT_COUNT && !compilation->result->spirv.len;
         attempt++)
        foldings |= compile(compilation, input, attempt, rounds_literals);
    return foldings;
}

/* Neither form of the literals makes glslang compute in floats. Where the two forms give other
 * code, that as written is more often a driver's. */
static void compare_with_written_literals(struct compilation *compilation, glslang_input_t input)
{
    Pb__Compiled *result = compilation->result;
    ProtobufCBinaryData rounded = result->spirv;
    result->spirv = (ProtobufCBinaryData){0};
    compile_somehow(compilation, input, false);
    result->has_unsure_constants = !differ_only_by_rounding(rounded, result->spirv);
    if (rounded.len && (!result->spirv.len || !result->has_unsure_constants)) {
        free(result->spirv.data);
        compilation_succeed(compilation, rounded.data, rounded.len);
    }
    free(rounded.data);
}

/* Any stage does for that, and every version has this one. */
static void preprocess(struct compilation *compilation, glslang_input_t input)
{
    char *code = text_for(compilation, compilation->texts[0], AS_WRITTEN, false, 1);
    input.code = code;
    input.stage = GLSLANG_STAGE_VERTEX;
    glslang_shader_t *shader = glslang_shader_create(&input);
    if (glslang_shader_preprocess(shader, &input)) {
        const char *text = glslang_shader_get_preprocessed_code(shader);
        compilation_succeed(compilation, text, strlen(text));
    } else {
        compilation_fail_with_log(compilation, "glslang", glslang_shader_get_info_log(shader));
    }
    glslang_shader_delete(shader);
    free(code);
}

void compile_glsl(struct compilation *compilation)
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
    while (input.stage < LENGTH_OF(stages) && stages[input.stage] != compilation->source->stage)
        input.stage++;
    if (!initialised || input.stage == LENGTH_OF(stages)) {
        compilation_fail(compilation, "glslang cannot compile its stage");
        return;
    }
    for (size_t i = 0; i < compilation->source->n_files; i++)
        require_nothing(compilation->texts[i]);
    if (compilation->only_preprocesses)
        preprocess(compilation, input);
    else if (compile_somehow(compilation, input, true) & FOLDS_JUMP)
        compare_with_written_literals(compilation, input);
}
