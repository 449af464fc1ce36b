/* Gives a source the macros of the device that it was built for. */
#include <fnmatch.h>

#include "base/hash.h"
#include "base/lexer.h"
#include "base/map.h"
#include "base/text.h"
#include "shader/compile/compilation.h"
#include "shader/facts.h"

enum { MAX_NAME = 128, MAX_UNKNOWN_MACROS = 16, MAX_MACRO_DEPTH = 8 };

/* The first letter of a renamed macro. */
enum { DEVICE_HAS = 'Y', DEVICE_LACKS = 'N' };

/* What the specifications settle, and what only other languages define. */
static const char settled[] =
    "@(GL_ES|GL_core_profile|GL_compatibility_profile|GL_es_profile|GL_FRAGMENT_PRECISION_HIGH|"
    "GL_SPIRV|__VERSION__|__LINE__|__FILE__|__OPENCL_VERSION__|__OPENCL_C_VERSION__|"
    "__ENDIAN_LITTLE__|__IMAGE_SUPPORT__|__FAST_RELAXED_MATH__|__EMBEDDED_PROFILE__|"
    "__OPENCL_CPP_VERSION__|__cplusplus|__has_*|__CUDA*|__HIP*|__METAL*|__NVCC__)";

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* Returns whether the set had it. */
static bool insert(struct map *names, const char *name, size_t length)
{
    return map_put(names, hash_bytes(name, length, 0).low, names);
}

static bool contains(const struct map *names, const char *name)
{
    return map_get(names, hash_bytes(name, strlen(name), 0).low);
}

struct resolver {
    struct compilation *compilation;
    struct map own; /* what the source and its options define */
    struct map extensions;
    struct map listed;
    struct map evaluated; /* the names whose values some condition needs */
};

static void find_own_macros(struct resolver *resolver)
{
    const Pb__Source *source = resolver->compilation->source;
    struct lexer lexer = lexer_of_string(source->options);
    for (struct token token; (token = lexer_next(&lexer)).length;) {
        size_t flag = token.text > source->options && token.text[-1] == '-';
        insert(&resolver->own, token.text + flag, token.length - flag);
    }
    for (size_t i = 0; i < source->n_files; i++) {
        lexer = lexer_of_string(resolver->compilation->texts[i]);
        for (struct directive define; lexer_find_directive(&lexer, "define", &define);)
            insert(&resolver->own, define.operand.text, define.operand.length);
    }
}

static void add_unknown(Pb__Compiled *result, const char *name)
{
    if (result->n_unknown_macros == MAX_UNKNOWN_MACROS)
        return;
    result->unknown_macros =
        memory_resize(result->unknown_macros, result->n_unknown_macros + 1, sizeof(char *));
    result->unknown_macros[result->n_unknown_macros++] = memory_printf("%s", name);
}

/* Without -cl-std the specification asks for OpenCL C 1.2, but some drivers give a later version. A
 * test for 1.2 or earlier comes out the same either way. `lexer` stands after the macro. */
static void resolve_version(struct resolver *resolver, struct lexer lexer,
                            bool is_operand_of_defined)
{
    static const char name[] = "__OPENCL_C_VERSION__";
    text_buffer test = {0};
    struct token token;
    while ((token = lexer_next(&lexer)).in_directive && token.kind == TOKEN_PUNCTUATOR)
        put_bytes(&test, token.text, token.length);
    put_bytes(&test, token.text, token.in_directive ? token.length : 0);
    ARRAY_PUSH(&test, '\0');
    bool is_compared = *test.items && strchr("<>=!", *test.items);
    bool is_settled = matches("@(<|>=)@(1[0-2]0|CL_VERSION_1_?)", test.items) ||
                      matches("@(>|<=|==|!=)@(1[01]0|CL_VERSION_1_[01])", test.items);
    if ((is_compared ? !is_settled : !is_operand_of_defined) &&
        !strstr(resolver->compilation->source->options, "-cl-std=") &&
        !insert(&resolver->listed, name, strlen(name)))
        add_unknown(resolver->compilation->result, name);
    ARRAY_FREE(&test);
}

static void resolve(struct resolver *resolver, char *text, size_t length)
{
    struct compilation *compilation = resolver->compilation;
    char name[MAX_NAME] = "";
    if (length >= sizeof name)
        return;
    memcpy(name, text, length);
    bool is_extension = matches(
        compilation->source->language == LANGUAGE_GLSL ? "GL_*" : "@(cl_|cles_|__opencl_c_)*",
        name);
    if (!(is_extension || matches("@(__|FP_FAST_FMA|POCL_)*", name)) || matches(settled, name) ||
        contains(&resolver->own, name))
        return;
    bool is_known = is_extension && resolver->extensions.count;
    bool is_defined = contains(&resolver->extensions, name);
    /* Our compiler's own name and target are not the driver's. */
    if (is_known || !is_extension)
        *text = is_defined ? DEVICE_HAS : DEVICE_LACKS;
    if (insert(&resolver->listed, name, length))
        return;
    if (is_defined) {
        ARRAY_PUSH(&compilation->defined, arena_copy(&compilation->arena, text, length));
    } else if (!is_known) {
        add_unknown(compilation->result, name);
    }
}

/* Outside a condition. GLSL's built-in constants are the driver's limits, which no trace holds. */
static void note_value(struct resolver *resolver, struct token token)
{
    struct compilation *compilation = resolver->compilation;
    bool is_unknown = compilation->source->language == LANGUAGE_GLSL
                          ? token_starts_with(token, "gl_Max") || token_starts_with(token, "gl_Min")
                          : token_is(token, "__OPENCL_C_VERSION__") &&
                                !strstr(compilation->source->options, "-cl-std=");
    if (is_unknown && !insert(&resolver->listed, token.text, token.length))
        add_unknown(compilation->result, arena_copy(&compilation->arena, token.text, token.length));
}

static void blank(char *start, const char *end)
{
    for (; start < end; start++)
        *start = *start == '\n' ? '\n' : ' ';
}

/* Whether the directive after this # is a condition, or defines a macro that one evaluates. */
static bool bears_on_condition(const struct resolver *resolver, struct lexer ahead)
{
    struct token name = lexer_next(&ahead);
    struct token macro = lexer_next(&ahead);
    return token_starts_with(name, "if") || token_starts_with(name, "elif") ||
           (token_is(name, "define") &&
            map_get(&resolver->evaluated, hash_bytes(macro.text, macro.length, 0).low));
}

static bool asks_for_definition(struct token token)
{
    return token_is(token, "defined") || token_is(token, "ifdef") || token_is(token, "ifndef");
}

static void find_evaluated(struct resolver *resolver, const char *text)
{
    struct lexer lexer = lexer_of_string(text);
    bool is_condition = false;
    bool asks_if_defined = false;
    for (struct token token; (token = lexer_next(&lexer)).length;) {
        if (token.kind == TOKEN_DIRECTIVE) {
            is_condition = bears_on_condition(resolver, lexer);
        } else if (token.kind == TOKEN_IDENTIFIER && token.in_directive && is_condition) {
            if (!asks_if_defined)
                insert(&resolver->evaluated, token.text, token.length);
            asks_if_defined = asks_for_definition(token);
        }
    }
}

static void prepare_text(struct resolver *resolver, char *text)
{
    struct lexer lexer = lexer_of_string(text);
    bool is_condition = false;
    bool asks_if_defined = false;
    for (struct token token; (token = lexer_next(&lexer)).length;) {
        char *start = text + (token.text - text);
        if (token.kind == TOKEN_DIRECTIVE) {
            struct lexer ahead = lexer;
            struct token name = lexer_next(&ahead);
            is_condition = bears_on_condition(resolver, lexer);
            if (name.in_directive && token_is(name, "line"))
                blank(start, lexer_skip_line(&lexer));
        } else if (token.kind == TOKEN_IDENTIFIER && token.in_directive && is_condition) {
            if (token_is(token, "__OPENCL_C_VERSION__"))
                resolve_version(resolver, lexer, asks_if_defined);
            asks_if_defined = asks_for_definition(token);
            resolve(resolver, start, token.length);
        } else if (token.kind == TOKEN_IDENTIFIER) {
            note_value(resolver, token);
        }
    }
}

void prepare_texts(struct compilation *compilation)
{
    const Pb__Source *source = compilation->source;
    struct resolver resolver = {.compilation = compilation};
    compilation->texts = arena_alloc(&compilation->arena, source->n_files * sizeof(char *));
    for (size_t i = 0; i < source->n_files; i++)
        compilation->texts[i] = arena_copy(&compilation->arena, source->files[i]->contents.data,
                                           source->files[i]->contents.len);
    for (size_t i = 0; source->target && i < source->target->n_extensions; i++)
        insert(&resolver.extensions, source->target->extensions[i],
               strlen(source->target->extensions[i]));
    find_own_macros(&resolver);
    for (size_t depth = 0, known = SIZE_MAX;
         depth < MAX_MACRO_DEPTH && known != resolver.evaluated.count; depth++) {
        known = resolver.evaluated.count;
        for (size_t i = 0; i < source->n_files; i++)
            find_evaluated(&resolver, compilation->texts[i]);
    }
    for (size_t i = 0; i < source->n_files; i++)
        prepare_text(&resolver, compilation->texts[i]);
    map_free(&resolver.own, NULL);
    map_free(&resolver.extensions, NULL);
    map_free(&resolver.listed, NULL);
    map_free(&resolver.evaluated, NULL);
}
