#include "shader/cl/includes.h"

#define SPACES " \t\r\v\f\n"

static char *next_word(struct arena *arena, const char **cursor)
{
    const char *start = *cursor + strspn(*cursor, SPACES);
    const char *end = start;
    for (bool quoted = false; *end && (quoted || !strchr(SPACES, *end)); end++) {
        if (*end == '\\' && end[1])
            end++;
        else if (*end == '"')
            quoted = !quoted;
    }
    *cursor = end;
    return arena_copy(arena, start, (size_t)(end - start));
}

bool cl_option_next(struct arena *arena, const char **cursor, struct cl_option *option)
{
    static const char *const flags[] = {"-D", "-U", "-I", "-include"};
    char *word = next_word(arena, cursor);
    *option = (struct cl_option){word, NULL};
    for (size_t i = 0; i < LENGTH_OF(flags); i++) {
        size_t length = strlen(flags[i]);
        if (strncmp(word, flags[i], length) == 0)
            *option = (struct cl_option){flags[i],
                                         word[length] ? word + length : next_word(arena, cursor)};
    }
    return *word != '\0';
}

char *cl_unquoted(struct arena *arena, const char *text)
{
    char *plain = arena_alloc(arena, strlen(text) + 1);
    for (char *end = plain; *text; text++) {
        if (*text != '"')
            *end++ = *text;
    }
    return plain;
}

static char *append_components(char *start, char *end, const char *path)
{
    while (*path) {
        size_t length = strcspn(path, "/");
        if (length == 2 && strncmp(path, "..", 2) == 0) {
            while (end > start && *--end != '/')
                continue;
        } else if (length > 1 || (length == 1 && *path != '.')) {
            *end++ = '/';
            end = mempcpy(end, path, length);
        }
        path += length + (path[length] == '/');
    }
    return end;
}

char *cl_path_resolve(struct arena *arena, const char *directory, const char *path)
{
    char *resolved = arena_alloc(arena, strlen(directory) + strlen(path) + 3);
    char *end = *path == '/' ? resolved : append_components(resolved, resolved, directory);
    end = append_components(resolved, end, path);
    if (end == resolved)
        *end++ = '/';
    *end = '\0';
    return resolved;
}
