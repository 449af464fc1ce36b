#include "shader/declarations.h"

#include <stdbool.h>

#include "base/array.h"

/* Bounds the time that looking for namesakes takes. */
enum { MAX_DECLARATIONS = 4096 };

/* A word, one other character, or "#" for a whole directive. Empty at the end. */
struct token {
    const char *text;
    size_t length;
};

struct scanner {
    const char *at;
    const char *end;
    struct token token;
};

static bool is_word_character(char c)
{
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_word(struct token token)
{
    return token.length && is_word_character(*token.text);
}

static bool is(struct token token, const char *text)
{
    return token.length == strlen(text) && memcmp(token.text, text, token.length) == 0;
}

static bool starts_with(struct token token, const char *text)
{
    return token.length >= strlen(text) && memcmp(token.text, text, strlen(text)) == 0;
}

/* OpenCL C spells its keywords with or without two underscores. */
static bool is_keyword(struct token token, const char *keyword)
{
    size_t skip = starts_with(token, "__") ? 2 : 0;
    return is((struct token){token.text + skip, token.length - skip}, keyword);
}

static struct token remainder_of(const struct scanner *scanner)
{
    return (struct token){scanner->at, (size_t)(scanner->end - scanner->at)};
}

static bool skip_block_comment(struct scanner *scanner)
{
    struct token rest = remainder_of(scanner);
    if (!starts_with(rest, "/*"))
        return false;
    const char *close = memmem(rest.text + 2, rest.length - 2, "*/", 2);
    scanner->at = close ? close + 2 : scanner->end;
    return true;
}

/* Up to an unescaped `stop` or the end of the line. */
static void skip_line(struct scanner *scanner, char stop, bool has_comments)
{
    while (scanner->at < scanner->end && *scanner->at != stop && *scanner->at != '\n') {
        struct token rest = remainder_of(scanner);
        has_comments &= !starts_with(rest, "//");
        if (has_comments && skip_block_comment(scanner))
            continue;
        scanner->at += starts_with(rest, "\\\r\n")             ? 3
                       : *rest.text == '\\' && rest.length > 1 ? 2
                                                               : 1;
    }
}

static struct token advance(struct scanner *scanner)
{
    while (scanner->at < scanner->end) {
        if (starts_with(remainder_of(scanner), "//"))
            skip_line(scanner, '\n', false);
        else if ((unsigned char)*scanner->at <= ' ')
            scanner->at++;
        else if (!skip_block_comment(scanner))
            break;
    }
    struct token token = {scanner->at, scanner->at < scanner->end};
    scanner->at += token.length;
    while (is_word(token) && scanner->at < scanner->end && is_word_character(*scanner->at))
        token.length = (size_t)(++scanner->at - token.text);
    if (is(token, "#")) {
        skip_line(scanner, '\n', true);
    } else if (is(token, "\"") || is(token, "'")) {
        skip_line(scanner, *token.text, false);
        scanner->at += scanner->at < scanner->end;
    }
    return scanner->token = token;
}

/* From an opening bracket to its partner. */
static void skip_group(struct scanner *scanner, const char *open, const char *close)
{
    for (size_t depth = 1; depth && advance(scanner).length;)
        depth += (size_t)(is(scanner->token, open) - is(scanner->token, close));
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
    if (is(type, "atomic_uint"))
        return RESOURCE_ATOMIC_COUNTER;
    if (starts_with(type, "ii") || starts_with(type, "is") || starts_with(type, "u"))
        type = (struct token){type.text + 1, type.length - 1};
    if (starts_with(type, "image"))
        return RESOURCE_IMAGE;
    return starts_with(type, "sampler") ? RESOURCE_SAMPLER : RESOURCE_VALUE;
}

static void declare(Pb__SourceFacts *facts, const struct declaration *declaration,
                    enum resource_kind kind, struct token name)
{
    if (!is_word(name) || facts->n_resources >= MAX_DECLARATIONS)
        return;
    uint32_t qualifiers = declaration->conditional ? 0 : declaration->qualifiers;
    uint32_t format = declaration->conditional ? 0 : declaration->image_format;
    Pb__Resource *resource = NULL;
    for (size_t i = 0; i < facts->n_resources; i++) {
        if (facts->resources[i]->kind == kind && is(name, facts->resources[i]->name))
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
    while (advance(scanner).length && !is(scanner->token, ")")) {
        uint32_t format = facts_image_format_named(scanner->token.text, scanner->token.length);
        declaration->conditional |= is(scanner->token, "#");
        if (format)
            declaration->image_format = format;
    }
}

static void read_glsl_word(struct scanner *scanner, struct declaration *declaration)
{
    struct token word = scanner->token;
    if (is(word, "layout"))
        read_layout(scanner, declaration);
    else if (is(word, "uniform"))
        declaration->uniform = true;
    else if (is(word, "buffer"))
        declaration->buffer = true;
    else if (is(word, "readonly"))
        declaration->qualifiers |= QUALIFIER_READONLY;
    else if (is(word, "writeonly"))
        declaration->qualifiers |= QUALIFIER_WRITEONLY;
    else if (is(word, "coherent") || is(word, "volatile"))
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
        if (is(token, "#")) {
            declaration.conditional |= name.length > 0;
        } else if (is_word(token)) {
            read_glsl_word(scanner, &declaration);
            name = token;
        } else if (is(token, "[")) {
            skip_group(scanner, "[", "]");
        } else if (is(token, "{")) {
            if (declaration.buffer || declaration.uniform)
                declare(facts, &declaration,
                        declaration.buffer ? RESOURCE_STORAGE_BLOCK : RESOURCE_UNIFORM_BLOCK, name);
            skip_group(scanner, "{", "}");
            return;
        } else if (is(token, ",") || is(token, ";")) {
            if (declaration.opaque_kind)
                declare(facts, &declaration, declaration.opaque_kind, name);
            if (is(token, ";"))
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
    } else if (is(word, "pipe")) {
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
    else if (starts_with(parameter->type, "image"))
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

/* A directive or a macro may stand for any number of parameters, so the list ends before one. */
static void read_parameters(struct scanner *scanner, Pb__Kernel *kernel)
{
    while (kernel->n_arguments < MAX_DECLARATIONS && !is(scanner->token, ")")) {
        struct parameter parameter = {.space = RESOURCE_GLOBAL_POINTER};
        while (!is(advance(scanner), ",") && !is(scanner->token, ")")) {
            if (is_word(scanner->token)) {
                read_parameter_word(&parameter, scanner->token);
            } else if (is(scanner->token, "*") && !parameter.pointer) {
                parameter.type = parameter.name;
                parameter.pointer = true;
            } else if (is(scanner->token, "[")) {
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
    while (is_word(advance(scanner))) {
        name = scanner->token;
        if (starts_with(name, "__attribute") && is(advance(scanner), "("))
            skip_group(scanner, "(", ")");
    }
    if (!name.length || !is(scanner->token, "(") || facts->n_kernels >= MAX_DECLARATIONS)
        return;
    for (size_t i = 0; i < facts->n_kernels; i++) {
        if (is(name, facts->kernels[i]->name)) { /* as in the branches of an #if */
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
        if (!contents.len)
            continue;
        const char *text = (const char *)contents.data;
        struct scanner scanner = {.at = text, .end = text + contents.len};
        while (scanner.at < scanner.end) {
            if (source->language == LANGUAGE_GLSL)
                read_glsl_declaration(&scanner, facts);
            else if (is_keyword(advance(&scanner), "kernel"))
                read_kernel(&scanner, facts);
        }
    }
    return facts;
}
