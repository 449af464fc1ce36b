#include "shader/declarations.h"

#include <stdbool.h>

#include "base/array.h"
#include "base/lexer.h"

/* Bounds the time that looking for duplicate names takes. */
enum { MAX_DECLARATIONS = 4096 };

struct scanner {
    struct lexer lexer;
    struct token token; /* the last one read; "#" stands for a whole directive */
};

static struct token without_prefix(struct token token, size_t length)
{
    token.text += length;
    token.length -= length;
    return token;
}

/* OpenCL C spells its keywords with or without two underscores. */
static bool is_keyword(struct token token, const char *keyword)
{
    return token_is(without_prefix(token, token_starts_with(token, "__") ? 2 : 0), keyword);
}

static struct token advance(struct scanner *scanner)
{
    scanner->token = lexer_next(&scanner->lexer);
    if (token_is(scanner->token, "#"))
        lexer_skip_line(&scanner->lexer);
    return scanner->token;
}

/* From an opening bracket to the matching closing bracket. */
static void skip_group(struct scanner *scanner, const char *open, const char *close)
{
    for (size_t depth = 1; depth && advance(scanner).length;)
        depth += (size_t)(token_is(scanner->token, open) - token_is(scanner->token, close));
}

/* GLSL */

struct declaration {
    bool uniform;
    bool buffer;
    bool conditional; /* a directive interrupts it */
    enum resource_kind opaque_kind;
    uint32_t qualifiers;
    uint32_t image_format;
};

static enum resource_kind opaque_kind_of(struct token type)
{
    if (token_is(type, "atomic_uint"))
        return RESOURCE_ATOMIC_COUNTER;
    if (token_starts_with(type, "ii") || token_starts_with(type, "is") ||
        token_starts_with(type, "u"))
        type = without_prefix(type, 1);
    if (token_starts_with(type, "image"))
        return RESOURCE_IMAGE;
    return token_starts_with(type, "sampler") ? RESOURCE_SAMPLER : RESOURCE_VALUE;
}

static void declare(Pb__SourceFacts *facts, const struct declaration *declaration,
                    enum resource_kind kind, struct token name)
{
    if (!token_is_word(name) || facts->n_resources >= MAX_DECLARATIONS)
        return;
    uint32_t qualifiers = declaration->conditional ? 0 : declaration->qualifiers;
    uint32_t format = declaration->conditional ? 0 : declaration->image_format;
    Pb__Resource *resource = NULL;
    for (size_t i = 0; i < facts->n_resources; i++) {
        if (facts->resources[i]->kind == kind && token_is(name, facts->resources[i]->name))
            resource = facts->resources[i];
    }
    if (resource) { /* as in the branches of an #if */
        qualifiers &= resource->qualifiers;
        format = format == resource->image_format ? format : 0;
    } else {
        resource = facts_add_resource(facts, name.text, name.length);
    }
    resource->kind = kind;
    resource->qualifiers = qualifiers;
    resource->image_format = format;
    facts_assume_uses(resource);
}

static void read_layout(struct scanner *scanner, struct declaration *declaration)
{
    while (advance(scanner).length && !token_is(scanner->token, ")")) {
        uint32_t format = facts_image_format_named(scanner->token.text, scanner->token.length);
        declaration->conditional |= token_is(scanner->token, "#");
        if (format)
            declaration->image_format = format;
    }
}

static void read_glsl_word(struct scanner *scanner, struct declaration *declaration)
{
    struct token word = scanner->token;
    if (token_is(word, "layout"))
        read_layout(scanner, declaration);
    else if (token_is(word, "uniform"))
        declaration->uniform = true;
    else if (token_is(word, "buffer"))
        declaration->buffer = true;
    else if (token_is(word, "readonly"))
        declaration->qualifiers |= QUALIFIER_READONLY;
    else if (token_is(word, "writeonly"))
        declaration->qualifiers |= QUALIFIER_WRITEONLY;
    else if (token_is(word, "coherent") || token_is(word, "volatile"))
        declaration->qualifiers |= QUALIFIER_COHERENT;
    else if (declaration->uniform && !declaration->opaque_kind)
        declaration->opaque_kind = opaque_kind_of(word);
}

/* Up to the next semicolon or closing brace at the top level. */
static void read_glsl_declaration(struct scanner *scanner, Pb__SourceFacts *facts)
{
    struct declaration declaration = {0};
    struct token name = {0};
    while (advance(scanner).length) {
        struct token token = scanner->token;
        if (token_is(token, "#")) {
            declaration.conditional |= name.length > 0;
        } else if (token_is_word(token)) {
            read_glsl_word(scanner, &declaration);
            name = token;
        } else if (token_is(token, "[")) {
            skip_group(scanner, "[", "]");
        } else if (token_is(token, "{")) {
            if (declaration.buffer || declaration.uniform)
                declare(facts, &declaration,
                        declaration.buffer ? RESOURCE_STORAGE_BLOCK : RESOURCE_UNIFORM_BLOCK, name);
            skip_group(scanner, "{", "}");
            return;
        } else if (token_is(token, ",") || token_is(token, ";")) {
            if (declaration.opaque_kind)
                declare(facts, &declaration, declaration.opaque_kind, name);
            if (token_is(token, ";"))
                return;
        }
    }
}

/* OpenCL C */

struct parameter {
    struct token type;
    struct token name;
    enum resource_kind space;
    uint32_t qualifiers;
    bool pointer;
    bool pipe;
    bool read_write;
};

static void read_parameter_word(struct parameter *parameter, struct token word)
{
    if (is_keyword(word, "constant")) {
        parameter->space = RESOURCE_CONSTANT_POINTER;
        parameter->qualifiers |= QUALIFIER_READONLY;
    } else if (is_keyword(word, "local")) {
        parameter->space = RESOURCE_LOCAL_POINTER;
    } else if (is_keyword(word, "const") || is_keyword(word, "read_only")) {
        parameter->qualifiers |= parameter->pointer ? 0 : QUALIFIER_READONLY;
    } else if (is_keyword(word, "write_only")) {
        parameter->qualifiers |= QUALIFIER_WRITEONLY;
    } else if (is_keyword(word, "volatile")) {
        parameter->qualifiers |= parameter->pointer ? 0 : QUALIFIER_COHERENT;
    } else if (is_keyword(word, "read_write")) {
        parameter->read_write = true;
    } else if (token_is(word, "pipe")) {
        parameter->pipe = true;
    } else if (!is_keyword(word, "global") && !is_keyword(word, "restrict")) {
        if (!parameter->pointer)
            parameter->type = parameter->name;
        parameter->name = word;
    }
}

static void add_parameter(Pb__Kernel *kernel, const struct parameter *parameter)
{
    Pb__Resource *argument =
        facts_add_argument(kernel, parameter->name.text, parameter->name.length);
    argument->type = memory_printf("%.*s%s", (int)parameter->type.length, parameter->type.text,
                                   parameter->pointer ? "*" : "");
    if (parameter->pointer)
        argument->kind = parameter->space;
    else if (parameter->pipe)
        argument->kind = RESOURCE_PIPE;
    else if (token_starts_with(parameter->type, "image"))
        argument->kind = RESOURCE_IMAGE;
    argument->qualifiers = argument->kind == RESOURCE_VALUE ? 0 : parameter->qualifiers;
    if (argument->kind == RESOURCE_IMAGE && !parameter->read_write && !argument->qualifiers)
        argument->qualifiers = QUALIFIER_READONLY;
    facts_assume_uses(argument);
    if (argument->kind == RESOURCE_IMAGE) { /* OpenCL C has no image atomics */
        argument->uses &= USE_READ | USE_WRITE;
        argument->atomics = 0;
    }
}

/* A directive or a macro may stand for any number of parameters, so the list ends there. */
static void read_parameters(struct scanner *scanner, Pb__Kernel *kernel)
{
    while (kernel->n_arguments < MAX_DECLARATIONS && !token_is(scanner->token, ")")) {
        struct parameter parameter = {.space = RESOURCE_GLOBAL_POINTER};
        while (!token_is(advance(scanner), ",") && !token_is(scanner->token, ")")) {
            if (token_is_word(scanner->token)) {
                read_parameter_word(&parameter, scanner->token);
            } else if (token_is(scanner->token, "*") && !parameter.pointer) {
                parameter.type = parameter.name;
                parameter.pointer = true;
            } else if (token_is(scanner->token, "[")) {
                parameter.pointer = true;
                skip_group(scanner, "[", "]");
            } else {
                return;
            }
        }
        if (!parameter.type.length)
            return;
        add_parameter(kernel, &parameter);
    }
}

static void forget_arguments(Pb__Kernel *kernel)
{
    while (kernel->n_arguments)
        pb__resource__free_unpacked(kernel->arguments[--kernel->n_arguments], NULL);
}

/* From the keyword `kernel` on. */
static void read_kernel(struct scanner *scanner, Pb__SourceFacts *facts)
{
    struct token name = {0};
    while (token_is_word(advance(scanner))) {
        name = scanner->token;
        if (token_starts_with(name, "__attribute") && token_is(advance(scanner), "("))
            skip_group(scanner, "(", ")");
    }
    if (!name.length || !token_is(scanner->token, "(") || facts->n_kernels >= MAX_DECLARATIONS)
        return;
    for (size_t i = 0; i < facts->n_kernels; i++) {
        if (token_is(name, facts->kernels[i]->name)) { /* as in the branches of an #if */
            forget_arguments(facts->kernels[i]);
            return;
        }
    }
    read_parameters(scanner, facts_add_kernel(facts, name.text, name.length));
}

Pb__SourceFacts *declarations_read(const Pb__Source *source)
{
    Pb__SourceFacts *facts = facts_create();
    for (size_t i = 0; i < source->n_files && source->language != LANGUAGE_SPIRV; i++) {
        ProtobufCBinaryData contents = source->files[i]->contents;
        struct scanner scanner = {.lexer = lexer_of((const char *)contents.data, contents.len)};
        while (scanner.lexer.at < scanner.lexer.end) {
            if (source->language == LANGUAGE_GLSL)
                read_glsl_declaration(&scanner, facts);
            else if (is_keyword(advance(&scanner), "kernel"))
                read_kernel(&scanner, facts);
        }
    }
    return facts;
}
