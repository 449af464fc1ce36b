#include "shader/cl/build.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/lexer.h"
#include "base/text.h"
#include "shader/cl/includes.h"

/* What stands for the recording machine's root, within the directory. */
#define ROOT "gpusync_root"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static const char *const standard_options[] = {
    "-cl-denorms-are-zero",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zero*",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-single-precision-constant",
    "-cl-std=*",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "-create-library",
    "-enable-link-options",
    "-spir-std=*",
    "-w",
    NULL,
};
/* Another compiler warns of other things, and -g needs OpenCL 2.0. */
static const char *const same_vendor_options[] = {
    "-Werror", "-g", "-O[0-5]", "-cl-nv-*", "-cl-intel-*", "-cl-arm-*", "-cl-ext=*", NULL,
};

static bool is_among(const char *word, const char *const *patterns)
{
    if (word[strspn(word, LETTERS "0123456789=.,+-")])
        return false;
    while (*patterns && fnmatch(*patterns, word, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

/* Drivers disagree about quotes, so no way of splitting a value may yield an option or a file of
 * options. A minus sign before a number or a space is neither. */
static bool could_hide_option(const char *value)
{
    bool at_start = true;
    for (; *value; value++) {
        if (at_start && (*value == '@' || (*value == '-' && strspn(value + 1, LETTERS "-#\"'\\"))))
            return true;
        at_start = (unsigned char)*value <= ' ' || strchr("\"'\\", *value);
    }
    return false;
}

static const char *take_text(struct arena *arena, text_buffer *text)
{
    const char *copy = text->count ? arena_copy(arena, text->items, text->count) : "";
    ARRAY_FREE(text);
    return copy;
}

static const char *inner_path(struct arena *arena, const Pb__ClNote *note, const char *path)
{
    const char *resolved = cl_path_resolve(arena, note->directory, path);
    const char *quote = strchr(resolved, ' ') ? "\"" : "";
    text_buffer text = {0};
    put(&text, quote);
    put(&text, ROOT);
    put(&text, resolved);
    put(&text, quote);
    return take_text(arena, &text);
}

static bool leads_to_include(struct arena *arena, const Pb__ClNote *note, const char *path)
{
    path = cl_path_resolve(arena, "/", path);
    size_t length = strlen(path);
    for (size_t i = 0; i < note->n_includes; i++) {
        const char *file = note->includes[i]->path;
        if (strncmp(file, path, length) == 0 && (file[length] == '/' || file[length] == '\0'))
            return true;
    }
    return false;
}

/* A macro may hold the absolute path of an included file or of its directory. */
static const char *inner_definition(struct arena *arena, const Pb__ClNote *note, const char *value)
{
    const char *path = strchrnul(value, '=');
    path += strspn(path, "=\\\"<");
    if (*path != '/' ||
        !leads_to_include(arena, note, arena_copy(arena, path, strcspn(path, "\\\">"))))
        return value;
    text_buffer text = {0};
    ARRAY_APPEND(&text, value, (size_t)(path - value));
    put(&text, ROOT);
    put(&text, path);
    return take_text(arena, &text);
}

/* Puts an empty comment before each word of a quoted macro that looks like an option. That changes
 * nothing, unless the word is in a comment, or in a literal, which takes further quotes. */
static const char *escaped_definition(struct arena *arena, const char *value)
{
    const char *opening = strchr(value, '"');
    const char *closing = opening ? strchr(opening + 1, '"') : NULL;
    if (!closing || closing[1] || strpbrk(value, "\\'") || strstr(value, "/*") ||
        !could_hide_option(value))
        return value;
    text_buffer text = {0};
    for (const char *next = value; *next; next++) {
        bool starts_word = next > opening && (next[-1] == '"' || next[-1] == ' ');
        if (starts_word && *next == '-' && memchr(value, '=', (size_t)(next - value)))
            put(&text, "/**/");
        ARRAY_PUSH(&text, *next);
    }
    return take_text(arena, &text);
}

static void append_option(text_buffer *text, struct cl_option option)
{
    put(text, text->count ? " " : "");
    put(text, option.flag);
    put(text, option.value ? " " : "");
    put(text, option.value ? option.value : "");
}

static void keep_option(struct cl_build_options *result, text_buffer *kept, struct cl_option option)
{
    if (option.value && (!*option.value || *option.value == '-' || could_hide_option(option.value)))
        result->refused = option.value;
    else
        append_option(kept, option);
}

/* Some drivers' caches know a build only by its source and options, and not by what it includes. */
static const char *fingerprint(struct arena *arena, const Pb__ClNote *note)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < note->n_includes; i++)
        hash =
            hash_bytes(note->includes[i]->contents.data, note->includes[i]->contents.len, hash).low;
    char text[sizeof "GPUSYNC_FILES_" + 2 * sizeof hash];
    int length = snprintf(text, sizeof text, "GPUSYNC_FILES_%016" PRIx64, hash);
    return arena_copy(arena, text, (size_t)length);
}

struct cl_build_options cl_build_options(struct arena *arena, const char *options,
                                         const Pb__ClNote *note, bool same_vendor)
{
    struct cl_build_options result = {0};
    text_buffer kept = {0};
    text_buffer dropped = {0};
    bool has_files = note && note->n_includes;
    bool is_changed = has_files;
    struct cl_option option;
    for (const char *cursor = options; cl_option_next(arena, &cursor, &option);) {
        if (!option.value) {
            bool is_known = is_among(option.flag, standard_options) ||
                            (same_vendor && is_among(option.flag, same_vendor_options));
            append_option(is_known ? &kept : &dropped, option);
        } else if (!*option.value) {
            append_option(&dropped, option);
        } else if (strcmp(option.flag, "-D") == 0 || strcmp(option.flag, "-U") == 0) {
            if (has_files)
                option.value = inner_definition(arena, note, option.value);
            const char *escaped = escaped_definition(arena, option.value);
            is_changed |= escaped != option.value;
            option.value = escaped;
            keep_option(&result, &kept, option);
        } else if (has_files) {
            option.value = inner_path(arena, note, cl_unquoted(arena, option.value));
            keep_option(&result, &kept, option);
        } else {
            is_changed = true;
        }
    }
    if (has_files) {
        keep_option(&result, &kept, (struct cl_option){"-I", inner_path(arena, note, ".")});
        keep_option(&result, &kept, (struct cl_option){"-I", "."});
        keep_option(&result, &kept, (struct cl_option){"-D", fingerprint(arena, note)});
    }
    result.kept = take_text(arena, &kept);
    result.dropped = take_text(arena, &dropped);
    /* The very same text lets a driver find the build in its cache. */
    if (!is_changed && !*result.dropped && !result.refused)
        result.kept = options;
    return result;
}

const char *cl_build_source(struct arena *arena, const char *source)
{
    text_buffer text = {0};
    const char *rest = source;
    struct lexer lexer = lexer_of_string(source);
    for (struct directive include; lexer_find_directive(&lexer, "include", &include);) {
        const char *path = include.operand.body;
        if (path && *path == '/') {
            ARRAY_APPEND(&text, rest, (size_t)(path - rest));
            put(&text, ROOT);
            rest = path;
        }
    }
    if (rest == source)
        return source;
    put(&text, rest);
    return take_text(arena, &text);
}

bool cl_path_is_inner(const char *path)
{
    if (*path == '/')
        return false;
    for (; *path; path += strspn(path, "/")) {
        size_t length = strcspn(path, "/");
        if (length == 2 && strncmp(path, "..", 2) == 0)
            return false;
        path += length;
    }
    return true;
}

static bool write_all(int descriptor, const char *data, size_t size)
{
    ssize_t written = 0;
    while (size && (written = write(descriptor, data, size)) > 0) {
        data += written;
        size -= (size_t)written;
    }
    return size == 0;
}

const char *cl_build_path(struct arena *arena, const char *recorded)
{
    text_buffer text = {0};
    put(&text, ROOT);
    put(&text, cl_path_resolve(arena, "/", recorded));
    return take_text(arena, &text);
}

/* Makes the directories that lead to a recorded path, and returns its local path, which the caller
 * frees. */
static char *make_parent_directories(struct arena *arena, const char *directory,
                                     const char *recorded)
{
    char *path = memory_printf("%s/%s", directory, cl_build_path(arena, recorded));
    for (char *slash = path + strlen(directory); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    return path;
}

static bool write_file(struct arena *arena, const char *directory, const Pb__ClFile *file)
{
    char *path = make_parent_directories(arena, directory, file->path);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    free(path);
    if (descriptor < 0)
        return false;
    size_t size = file->contents.len;
    const char *contents = size ? arena_copy(arena, file->contents.data, size) : "";
    const char *source = cl_build_source(arena, contents);
    bool written = write_all(descriptor, source, source == contents ? size : strlen(source));
    return close(descriptor) == 0 && written;
}

char *cl_build_directory_create(const Pb__ClNote *note)
{
    char *directory = temporary_directory_create();
    if (!directory)
        return NULL;
    struct arena arena = {0};
    for (size_t i = 0; i < note->n_folders; i++) {
        char *path = make_parent_directories(&arena, directory, note->folders[i]);
        mkdir(path, S_IRWXU);
        free(path);
    }
    bool written = true;
    for (size_t i = 0; written && i < note->n_includes; i++)
        written = write_file(&arena, directory, note->includes[i]);
    int error = errno;
    arena_clear(&arena);
    if (written)
        return directory;
    temporary_directory_remove(directory);
    errno = error;
    return NULL;
}
