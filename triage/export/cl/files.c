/* Where included files cannot be put into the source, the program writes them out for its compiler,
 * as a replay does. Their paths may name the user, so a directory that only the working directory
 * and the -I options name gets a number instead. */
#include <ctype.h>

#include "base/hash.h"
#include "shader/cl/build.h"
#include "shader/cl/includes.h"
#include "triage/export/exporter.h"

struct renaming {
    struct exporter *exporter;
    text_buffer spelled; /* all that the compiler reads */
    struct map numbers;  /* by the hash of a name */
};

static bool is_path_option(struct cl_option option)
{
    return strcmp(option.flag, "-I") == 0 || strcmp(option.flag, "-include") == 0;
}

static bool continues_word(const text_buffer *text, size_t at)
{
    return at < text->count && (isalnum((unsigned char)text->items[at]) || text->items[at] == '_');
}

/* As a whole word: "atomic_add" has nothing to do with /home/tom. */
static bool is_spelled(const text_buffer *text, const char *name, size_t length)
{
    const char *found;
    for (size_t at = 0; (found = memmem(text->items + at, text->count - at, name, length)); at++) {
        at = (size_t)(found - text->items);
        if (!continues_word(text, at - 1) && !continues_word(text, at + length))
            return true;
    }
    return false;
}

static void number_directories(struct renaming *renaming, const char *path)
{
    path += strcspn(path, "/"); /* the first name is cl_build_path()'s own */
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        uint64_t key = hash_bytes(path, length, 0).low;
        if (!map_get(&renaming->numbers, key) && !is_spelled(&renaming->spelled, path, length))
            map_put(&renaming->numbers, key, word_to_pointer(renaming->numbers.count + 1));
    }
}

static const char *renamed(const struct renaming *renaming, const char *path)
{
    text_buffer text = {0};
    for (size_t length; *path; path += length) {
        length = *path == '/' ? 1 : strcspn(path, "/");
        void *number = map_get(&renaming->numbers, hash_bytes(path, length, 0).low);
        if (number)
            put_printf(&text, "directory_%zu", (size_t)word_from_pointer(number));
        else
            ARRAY_APPEND(&text, path, length);
    }
    return script_take(&renaming->exporter->script, &text);
}

static void plan_renaming(struct renaming *renaming, const char *source, const char *options)
{
    struct arena *arena = &renaming->exporter->script.scratch;
    const Pb__ClNote *note = renaming->exporter->lowered->includes;
    struct cl_option option;
    put_printf(&renaming->spelled, "%s\n", source);
    for (size_t i = 0; i < note->n_includes; i++) {
        if (note->includes[i]->contents.len)
            ARRAY_APPEND(&renaming->spelled, note->includes[i]->contents.data,
                         note->includes[i]->contents.len);
    }
    for (const char *cursor = options; cl_option_next(arena, &cursor, &option);) {
        if (option.value && !is_path_option(option))
            put(&renaming->spelled, option.value);
    }
    for (const char *cursor = options; cl_option_next(arena, &cursor, &option);) {
        if (is_path_option(option))
            number_directories(renaming, cl_unquoted(arena, option.value));
    }
}

static void pass_options(struct exporter *exporter, const struct renaming *renaming,
                         const char *options)
{
    struct arena *arena = &exporter->script.scratch;
    text_buffer text = {0};
    struct cl_option option;
    for (const char *cursor = options; cl_option_next(arena, &cursor, &option);) {
        put_printf(&text, text.count ? " %s" : "%s", option.flag);
        const char *path =
            is_path_option(option) ? renamed(renaming, cl_unquoted(arena, option.value)) : NULL;
        if (option.value)
            put_printf(&text, path && strchr(path, ' ') ? " \"%s\"" : " %s", path ?: option.value);
    }
    export_pass(exporter, ARG_options,
                literal_string(&exporter->script, text.items, text.count, "\n    "));
    ARRAY_FREE(&text);
}

/* With no text, the path is a directory. */
static void emit_file(struct exporter *exporter, const struct renaming *renaming,
                      const char *recorded, const char *text)
{
    struct script *script = &exporter->script;
    const char *path = renamed(renaming, cl_build_path(&script->scratch, recorded));
    path = text ? path : TEXT("%s/", path);
    EMIT("write_file(%s,\n    %s);", literal_string(script, path, strlen(path), NULL),
         text ? literal_string(script, text, strlen(text), "\n    ") : "NULL");
}

void export_write_files(struct exporter *exporter, const char *source, const char *options)
{
    struct arena *arena = &exporter->script.scratch;
    const Pb__ClNote *note = exporter->lowered->includes;
    struct renaming renaming = {.exporter = exporter};
    exporter->cl.writes_files = true;
    plan_renaming(&renaming, source, options);
    for (size_t i = 0; i < note->n_folders; i++)
        emit_file(exporter, &renaming, note->folders[i], NULL);
    for (size_t i = 0; i < note->n_includes; i++) {
        ProtobufCBinaryData contents = note->includes[i]->contents;
        const char *text = contents.len ? arena_copy(arena, contents.data, contents.len) : "";
        emit_file(exporter, &renaming, note->includes[i]->path, cl_build_source(arena, text));
    }
    pass_options(exporter, &renaming, options);
    ARRAY_FREE(&renaming.spelled);
    map_free(&renaming.numbers, NULL);
}
