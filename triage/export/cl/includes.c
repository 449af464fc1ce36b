/* Puts included files into a program's source, so that the export needs neither them nor their
 * paths. Conditions and include guards are left for the compiler. */
#include "shader/cl/includes.h"
#include "base/lexer.h"
#include "triage/export/exporter.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_DEPTH = 64, MAX_SIZE = 64 << 20 };

struct expansion {
    struct arena *arena;
    const Pb__ClNote *note;
    ARRAY(const char *) directories;
    ARRAY(size_t) open; /* the files that are being included */
    text_buffer *text;
    bool has_failed;
};

/* Its position in the note, or SIZE_MAX. */
static size_t find_in(const struct expansion *expansion, const char *directory, const char *name)
{
    const char *path = cl_path_resolve(expansion->arena, directory, name);
    for (size_t i = 0; i < expansion->note->n_includes; i++) {
        if (strcmp(expansion->note->includes[i]->path, path) == 0)
            return i;
    }
    return SIZE_MAX;
}

/* In the recorder's order. `beside` is the directory of the including file, or NULL. */
static size_t find(const struct expansion *expansion, const char *beside, const char *name)
{
    size_t found = beside ? find_in(expansion, beside, name) : SIZE_MAX;
    for (size_t i = 0; found == SIZE_MAX && i < expansion->directories.count; i++)
        found = find_in(expansion, expansion->directories.items[i], name);
    return found;
}

static void expand(struct expansion *expansion, const char *source, const char *beside);

/* Blanks out `#pragma once`, and returns whether there was one. */
static bool take_pragma_once(char *source)
{
    struct lexer lexer = lexer_of_string(source);
    for (struct directive pragma; lexer_find_directive(&lexer, "pragma", &pragma);) {
        if (!token_is(pragma.operand, "once"))
            continue;
        const char *end = pragma.operand.text + pragma.operand.length;
        memset(source + (pragma.start - source), ' ', (size_t)(end - pragma.start));
        return true;
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH
static void include(struct expansion *expansion, size_t index)
{
    /* Only an include guard lets a file include itself, and then it adds nothing. */
    ARRAY_FOREACH (open, &expansion->open) {
        if (*open == index)
            return;
    }
    expansion->has_failed |=
        expansion->open.count == MAX_DEPTH || expansion->text->count > MAX_SIZE;
    if (expansion->has_failed)
        return;
    const Pb__ClFile *file = expansion->note->includes[index];
    char *source =
        arena_copy(expansion->arena, file->contents.len ? (char *)file->contents.data : "",
                   file->contents.len);
    source += starts_with(source, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    bool is_once = take_pragma_once(source);
    if (is_once)
        put_printf(expansion->text, "#ifndef INCLUDED_FILE_%zu\n#define INCLUDED_FILE_%zu\n", index,
                   index);
    ARRAY_PUSH(&expansion->open, index);
    expand(expansion, source, cl_path_resolve(expansion->arena, file->path, ".."));
    expansion->open.count--;
    put(expansion->text, is_once ? "\n#endif\n" : "\n");
}

// NOLINTNEXTLINE(misc-no-recursion): as above
static void expand(struct expansion *expansion, const char *source, const char *beside)
{
    const char *rest = source;
    struct lexer lexer = lexer_of_string(source);
    for (struct directive directive; lexer_find_directive(&lexer, "include", &directive);) {
        const char *operand = directive.operand.text;
        if (*operand != '"' && *operand != '<') {
            expansion->has_failed = true;
            return;
        }
        size_t length = strcspn(operand + 1, "\">\n");
        size_t found = find(expansion, *operand == '"' ? beside : NULL,
                            arena_copy(expansion->arena, operand + 1, length));
        if (found == SIZE_MAX || !operand[length + 1])
            continue;
        ARRAY_APPEND(expansion->text, rest, (size_t)(directive.start - rest));
        include(expansion, found);
        rest = operand + length + 1 + (operand[length + 1] != '\n');
    }
    put(expansion->text, rest);
}

bool export_expand_includes(struct exporter *exporter, const struct object_info *info,
                            const char *source, text_buffer *expanded)
{
    struct arena *arena = &exporter->script.scratch;
    struct expansion expansion = {arena, info->build, .text = expanded};
    const char *directory = info->build->directory;
    struct cl_option option;
    for (const char *cursor = info->options; cl_option_next(arena, &cursor, &option);) {
        if (strcmp(option.flag, "-I") == 0)
            ARRAY_PUSH(&expansion.directories,
                       cl_path_resolve(arena, directory, cl_unquoted(arena, option.value)));
    }
    ARRAY_PUSH(&expansion.directories, directory);
    for (const char *cursor = info->options; cl_option_next(arena, &cursor, &option);) {
        size_t found = strcmp(option.flag, "-include") == 0
                           ? find(&expansion, directory, cl_unquoted(arena, option.value))
                           : SIZE_MAX;
        if (found != SIZE_MAX)
            include(&expansion, found);
    }
    expand(&expansion, source, NULL);
    ARRAY_FREE(&expansion.directories);
    ARRAY_FREE(&expansion.open);
    return !expansion.has_failed;
}
