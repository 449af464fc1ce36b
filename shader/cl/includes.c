#include "shader/cl/includes.h"

#define BLANKS " \t\r\v\f"
#define SPACES BLANKS "\n"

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

/* Skips what counts as blank within a line: comments too, and a byte order mark. */
static const char *skip_blanks(const char *text)
{
    static const char *const ignored[] = {"\\\n", "\\\r\n", "\xef\xbb\xbf"};
    for (const char *before = NULL; text != before;) {
        before = text;
        text += strspn(text, BLANKS);
        for (size_t i = 0; i < LENGTH_OF(ignored); i++) {
            if (strncmp(text, ignored[i], strlen(ignored[i])) == 0)
                text += strlen(ignored[i]);
        }
        if (strncmp(text, "/*", 2) == 0) {
            const char *end = strstr(text + 2, "*/");
            text = end ? end + 2 : strchr(text, '\0');
        }
    }
    return text;
}

const char *cl_directive_next(const char **cursor, const char *name)
{
    size_t length = strlen(name);
    while (**cursor) {
        const char *text = skip_blanks(*cursor + strspn(*cursor, SPACES));
        const char *operand = NULL;
        if (*text == '#' && strncmp(text = skip_blanks(text + 1), name, length) == 0) {
            const char *after = text + length;
            text = skip_blanks(after);
            operand = text != after || *text == '"' || *text == '<' ? text : NULL;
        }
        *cursor = strchrnul(text, '\n');
        if (operand)
            return operand;
    }
    return NULL;
}
