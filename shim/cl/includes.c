/* Finds included files without a preprocessor: conditions are ignored, so the result may hold more
 * than the compiler reads. */
#include "shim/cl/includes.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lexer.h"
#include "generated/cl.pb-c.h"
#include "shader/cl/includes.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MAX_FILE_SIZE = 64 << 20, MAX_EXPANSIONS = 4 };

struct text {
    const char *start;
    size_t length;
};

struct macro {
    struct text name, value;
};

struct search {
    struct arena *arena;
    const char *directory;
    ARRAY(const char *) directories;
    ARRAY(struct macro) macros;
    ARRAY(Pb__ClFile *) files;
    ARRAY(char *) passed_directories;
};

static bool has_file(const struct search *search, const char *path)
{
    ARRAY_FOREACH (file, &search->files) {
        if (strcmp((*file)->path, path) == 0)
            return true;
    }
    return false;
}

static bool read_file(struct search *search, const char *path, ProtobufCBinaryData *contents)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE)
        return false;
    size_t size = (size_t)status.st_size;
    *contents = (ProtobufCBinaryData){.data = arena_alloc(search->arena, size + 1)};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t got;
    while ((got = read(descriptor, contents->data + contents->len, size - contents->len)) > 0)
        contents->len += (size_t)got;
    close(descriptor);
    return true;
}

/* "a/../b.h" is found only where "a" exists, even if no included file is in it. */
static void note_passed_directories(struct search *search, const char *path)
{
    for (const char *step = path; (step = strstr(step, "/../")); step++) {
        const char *before = arena_copy(search->arena, path, (size_t)(step - path));
        ARRAY_PUSH(&search->passed_directories, cl_path_resolve(search->arena, "/", before));
    }
}

static bool take_from(struct search *search, const char *directory, const char *name)
{
    Pb__ClFile file = PB__CL_FILE__INIT;
    file.path = cl_path_resolve(search->arena, directory, name);
    /* The kernel, unlike cl_path_resolve(), follows a symbolic link before "..". */
    char *joined = memory_printf("%s/%s", *name == '/' ? "" : directory, name);
    bool is_known = has_file(search, file.path);
    bool found = is_known || read_file(search, joined, &file.contents);
    if (found)
        note_passed_directories(search, joined);
    free(joined);
    if (found && !is_known)
        ARRAY_PUSH(&search->files, arena_copy(search->arena, &file, sizeof file));
    return found;
}

/* `beside` is the directory of the including file, or NULL. */
static void take(struct search *search, const char *beside, struct text wanted)
{
    const char *name = arena_copy(search->arena, wanted.start, wanted.length);
    if (beside && take_from(search, beside, name))
        return;
    ARRAY_FOREACH (directory, &search->directories) {
        if (take_from(search, *directory, name))
            return;
    }
    take_from(search, search->directory, name);
}

static void define(struct search *search, const char *start, const char *end)
{
    size_t length = strspn(start, NAME_CHARACTERS);
    const char *value = start + length + strspn(start + length, "= \t");
    if (length && start[length] != '(' && value < end)
        ARRAY_PUSH(&search->macros,
                   (struct macro){{start, length}, {value, (size_t)(end - value)}});
}

static struct text replacement(const struct search *search, struct text word)
{
    for (size_t i = search->macros.count; i-- > 0;) {
        const struct macro *macro = &search->macros.items[i];
        if (macro->name.length == word.length &&
            memcmp(macro->name.start, word.start, word.length) == 0)
            return macro->value;
    }
    return word;
}

static const char *expand_once(const struct search *search, const char *text)
{
    char expanded[PATH_MAX];
    size_t used = 0;
    while (*text) {
        size_t length = strspn(text, NAME_CHARACTERS);
        struct text word = {text, length ? length : 1};
        text += word.length;
        word = replacement(search, word);
        if (word.length > sizeof expanded - used)
            break;
        memcpy(expanded + used, word.start, word.length);
        used += word.length;
    }
    return arena_copy(search->arena, expanded, used);
}

/* For `#include STRING(DIRECTORY/name.h)`: tries whatever looks like a path once the macros without
 * parameters have been replaced. */
static void take_computed(struct search *search, const char *beside, struct text operand)
{
    static const char separators[] = " \t\r\n\\\"<>(),";
    const char *text = arena_copy(search->arena, operand.start, operand.length);
    for (int i = 0; i < MAX_EXPANSIONS; i++)
        text = expand_once(search, text);
    while (*(text += strspn(text, separators)) && strncmp(text, "//", 2) != 0 &&
           strncmp(text, "/*", 2) != 0) {
        size_t length = strcspn(text, separators);
        take(search, beside, (struct text){text, length});
        text += length;
    }
}

static void scan(struct search *search, const char *text, const char *beside)
{
    struct lexer lexer = lexer_of_string(text);
    for (struct directive macro; lexer_find_directive(&lexer, "define", &macro);)
        define(search, macro.operand.text, macro.end);
    lexer = lexer_of_string(text);
    for (struct directive include; lexer_find_directive(&lexer, "include", &include);) {
        const char *operand = include.operand.text;
        if (*operand == '"' || *operand == '<')
            take(search, *operand == '"' ? beside : NULL,
                 (struct text){operand + 1, strcspn(operand + 1, "\">\n")});
        else
            take_computed(search, beside, (struct text){operand, (size_t)(include.end - operand)});
    }
}

static void read_options(struct search *search, const char *options)
{
    struct cl_option option;
    for (const char *cursor = options; cl_option_next(search->arena, &cursor, &option);) {
        if (!option.value)
            continue;
        const char *value = cl_unquoted(search->arena, option.value);
        if (strcmp(option.flag, "-I") == 0)
            ARRAY_PUSH(&search->directories,
                       cl_path_resolve(search->arena, search->directory, value));
        else if (strcmp(option.flag, "-D") == 0)
            define(search, value, strchr(value, '\0'));
        else if (strcmp(option.flag, "-include") == 0)
            take(search, search->directory, (struct text){value, strlen(value)});
    }
}

void cl_attach_includes(struct frame *frame, const char *const *sources, size_t source_count,
                        const char *options, bool directory_first)
{
    char *directory = arena_alloc(&frame->arena, PATH_MAX);
    if (!getcwd(directory, PATH_MAX))
        memcpy(directory, "/", 2);
    struct search search = {.arena = &frame->arena, .directory = directory};
    if (directory_first)
        ARRAY_PUSH(&search.directories, directory);
    read_options(&search, options);
    for (size_t i = 0; i < source_count; i++)
        scan(&search, sources[i], directory);
    for (size_t i = 0; i < search.files.count; i++) {
        const Pb__ClFile *file = search.files.items[i];
        scan(&search, (const char *)file->contents.data,
             cl_path_resolve(search.arena, file->path, ".."));
    }
    if (search.files.count) {
        Pb__ClNote note = PB__CL_NOTE__INIT;
        note.directory = directory;
        note.includes = search.files.items;
        note.n_includes = search.files.count;
        note.folders = search.passed_directories.items;
        note.n_folders = search.passed_directories.count;
        frame_attach_note(frame, &note.base);
    }
    ARRAY_FREE(&search.directories);
    ARRAY_FREE(&search.macros);
    ARRAY_FREE(&search.files);
    ARRAY_FREE(&search.passed_directories);
}
