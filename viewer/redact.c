#include "viewer/redact.h"

#include <ctype.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

#define HOME "/home/"
/* Directories are often called "Program Files (x86)" or the like, so a path may go on after these.
 */
#define PATH_PAUSES " ()[]"
#define PATH_ENDS PATH_PAUSES "\"'`<>{}*:;,|\\"

enum {
    MAX_NAMES = 256,
    LONGEST_DIRECTORY_NAME = 80, /* if it has spaces */
};

static bool ends_path(char c)
{
    return (unsigned char)c < ' ' || strchr(PATH_ENDS, c);
}

/* Of one part of a path. */
static size_t name_length(const char *at, const char *end)
{
    size_t length = 0;
    while (at + length < end && at[length] != '/' && !ends_path(at[length]))
        length++;
    return length;
}

static void add_name(struct redactor *redactor, const char *name, size_t length, const char *shown)
{
    ARRAY_FOREACH (alias, &redactor->names) {
        if (strlen(alias->real) == length && strncmp(alias->real, name, length) == 0)
            return;
    }
    if (length && redactor->names.count < MAX_NAMES)
        ARRAY_PUSH(&redactor->names,
                   (struct alias){arena_copy(&redactor->arena, name, length), shown});
}

static void add_users(struct redactor *redactor, const char *text)
{
    while ((text = strstr(text, "/home/"))) {
        text += strlen("/home/");
        add_name(redactor, text, name_length(text, text + strlen(text)), "user");
    }
}

/* Directories under one top-level directory are hidden together, by their nearest common ancestor.
 */
void redactor_add_directory(struct redactor *redactor, const char *path)
{
    add_users(redactor, path);
    ARRAY_FOREACH (alias, &redactor->directories) {
        size_t common = 0;
        for (size_t i = 0;; i++) {
            if (strchr("/", path[i]) && strchr("/", alias->real[i]))
                common = i;
            if (!path[i] || path[i] != alias->real[i])
                break;
        }
        if (common) {
            alias->real = arena_copy(&redactor->arena, path, common);
            return;
        }
    }
    if (strlen(path) <= 1)
        return;
    char *shown = memory_printf("/folder%zu", redactor->directories.count + 1);
    ARRAY_PUSH(&redactor->directories,
               (struct alias){path, arena_copy(&redactor->arena, shown, strlen(shown))});
    free(shown);
}

void redactor_add_users(struct redactor *redactor, const Pb__Facts *facts)
{
    for (size_t i = 0; facts->process && i < facts->process->n_command; i++)
        add_users(redactor, facts->process->command[i]);
    for (size_t i = 0; facts->process && i < facts->process->n_environment; i++)
        add_users(redactor, facts->process->environment[i]);
    for (size_t i = 0; i < facts->n_modules; i++)
        add_users(redactor, facts->modules[i]->path);
    for (size_t i = 0; i < facts->n_lines; i++)
        add_users(redactor, facts->lines[i]->file);
}

struct redactor redactor_create(void)
{
    struct redactor redactor = {0};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    add_name(&redactor, host, strlen(host), "host");
    add_name(&redactor, host, strcspn(host, "."), "host");
    const struct passwd *entry = getpwuid(getuid());
    const char *users[] = {entry ? entry->pw_name : NULL, getenv("USER"), getenv("LOGNAME"),
                           getenv("SUDO_USER")};
    for (size_t i = 0; i < LENGTH_OF(users); i++)
        add_name(&redactor, users[i] ? users[i] : "", users[i] ? strlen(users[i]) : 0, "user");
    return redactor;
}

void redactor_free(struct redactor *redactor)
{
    ARRAY_FREE(&redactor->names);
    ARRAY_FREE(&redactor->directories);
    arena_clear(&redactor->arena);
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c);
}

static bool starts_path(const char *start, const char *at)
{
    if (*at != '/')
        return false;
    bool follows_flag = at - start >= 2 && at[-2] == '-' && isalpha((unsigned char)at[-1]);
    bool follows_escape = at - start >= 2 && at[-2] == '\\' && isalpha((unsigned char)at[-1]);
    return at == start || at[-1] == '=' || at[-1] == '@' || ends_path(at[-1]) || follows_flag ||
           follows_escape;
}

/* Whether the name ends as "kernel.cl" does. */
static bool has_extension(const char *name, const char *end)
{
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    return dot && dot > name && end - dot <= (ptrdiff_t)strlen(".spvasm") &&
           (dot + 1 == end || isalpha((unsigned char)dot[1]));
}

/* The slash that makes a directory's name of the words from `at` on, or NULL if they are more
 * likely to be what follows the path. */
static const char *slash_after_words(const char *at, const char *end)
{
    for (const char *next = at + 1; next < end && next - at < LONGEST_DIRECTORY_NAME; next++) {
        bool starts_option = next[-1] == ' ' && *next == '-' && !text_starts_with(next, end, "- ");
        if (*next == '/')
            return strchr(" ([=@", next[-1]) ? NULL : next;
        if (starts_option || !*next || (ends_path(*next) && !strchr(PATH_PAUSES, *next)))
            break;
    }
    return NULL;
}

/* The last part of the absolute path at `at`; `at` itself if that is a lone word or a URL's host.
 */
static const char *skip_directories(const char *at, const char *end)
{
    if (text_starts_with(at, end, "//") && !text_starts_with(at, end, "///"))
        return at;
    const char *last = at;
    for (const char *name = at + 1;;) {
        const char *slash = name + name_length(name, end);
        if (slash > name && slash < end && *slash == ' ' && !has_extension(name, slash))
            slash = slash_after_words(slash, end);
        if (!slash || slash + 1 >= end || *slash != '/' || ends_path(slash[1]))
            return last;
        last = name = slash + 1;
    }
}

static const char *skip_blanks_back(const char *start, const char *at)
{
    while (at > start && (isspace((unsigned char)at[-1]) || at[-1] == '\\'))
        at--;
    return at;
}

/* For a slash in a #define, of which the text from `start` on is known. */
static bool may_divide(const char *start, const char *at, const char *end)
{
    if (text_starts_with(at, end, HOME))
        return false;
    const char *word = at = skip_blanks_back(start, at);
    if (at > start && strchr("=(,<", at[-1]))
        return false;
    while (word > start && (is_in_word(word[-1]) || word[-1] == '_'))
        word--;
    const char *before = skip_blanks_back(start, word);
    bool is_macro_name = word < at && before - start >= (ptrdiff_t)strlen("define") &&
                         text_starts_with(before - strlen("define"), end, "define");
    return !is_macro_name;
}

static bool may_cut_path(const char *start, const char *at, const char *end, enum reading reading)
{
    return reading == READ_MACRO ? !may_divide(start, at, end) : reading >= READ_NOTICE;
}

/* The alias whose real form starts at `at` and ends with a word or a directory's name; or NULL. */
static const struct alias *find_alias(const struct alias *aliases, size_t count, const char *at,
                                      const char *end)
{
    for (const struct alias *alias = aliases; count--; alias++) {
        if (*at != *alias->real || !text_starts_with(at, end, alias->real))
            continue;
        const char *after = at + strlen(alias->real);
        if (after == end || (*at == '/' ? !name_length(after, end) : !is_in_word(*after)))
            return alias;
    }
    return NULL;
}

/* Puts what stands for the directories of the path at `at`, and returns where the rest of it
 * starts. */
static const char *put_directories(struct redactor *redactor, text_buffer *out, const char *at,
                                   const char *end, bool may_cut)
{
    const char *last = skip_directories(at, end - at > PATH_MAX ? at + PATH_MAX : end);
    /* All that would stay of a home directory is its user's name. */
    bool is_home = text_starts_with(at, end, HOME) && last == at + strlen(HOME);
    if (is_home)
        add_name(redactor, last, name_length(last, end), "user");
    const struct alias *alias =
        find_alias(redactor->directories.items, redactor->directories.count, at, end);
    if (alias) {
        put(out, alias->shown);
        return at + strlen(alias->real);
    }
    if (!may_cut || !is_home)
        return may_cut ? last : at;
    put(out, "user");
    return last + name_length(last, end);
}

static void put_redacted(struct redactor *redactor, text_buffer *out, const char *start,
                         const char *end, enum reading reading)
{
    for (const char *at = start; at < end;) {
        if (reading != READ_CODE && starts_path(start, at))
            at = put_directories(redactor, out, at, end, may_cut_path(start, at, end, reading));
        if (at == end)
            return;
        const struct alias *alias = NULL;
        if (at == start || !is_in_word(at[-1]))
            alias = find_alias(redactor->names.items, redactor->names.count, at, end);
        if (alias && reading == READ_PROSE) {
            put(out, alias->shown);
            at += strlen(alias->real);
            continue;
        }
        if (alias)
            redactor->unredacted_name = alias->real;
        put_bytes(out, at++, 1);
    }
}

void redact_put_prose(struct redactor *redactor, text_buffer *out, const char *text, size_t size)
{
    put_redacted(redactor, out, text, text + size, READ_PROSE);
}

const char *redact_text(struct redactor *redactor, const char *text)
{
    text_buffer out = {0};
    redact_put_prose(redactor, &out, text, strlen(text));
    const char *copy = arena_copy(&redactor->arena, out.items, out.count);
    ARRAY_FREE(&out);
    return copy;
}

/* `at` follows the hash sign. */
static enum reading reading_of_directive(const char *at, const char *end)
{
    static const struct {
        const char *words;
        enum reading reading;
    } directives[] = {
        {"define", READ_MACRO},  {"pragma unroll", READ_MACRO}, {"pragma clang loop", READ_MACRO},
        {"pragma", READ_NOTICE}, {"error", READ_NOTICE},        {"warning", READ_NOTICE},
    };
    while (at < end && isblank((unsigned char)*at))
        at++;
    for (size_t i = 0; i < LENGTH_OF(directives); i++) {
        if (text_starts_with(at, end, directives[i].words))
            return directives[i].reading;
    }
    return READ_DIRECTIVE;
}

/* Only comments, strings and the operands of #include are free to change throughout. */
void redact_put_source(struct redactor *redactor, text_buffer *out, const char *code, size_t size,
                       struct source_scan *scan)
{
    const char *end = code + size;
    lexer_continue(&scan->lexer, code, size);
    for (struct token token; (token = lexer_next_raw(&scan->lexer)).kind != TOKEN_END;) {
        bool starts_directive = scan->reading == READ_CODE && token_is(token, "#");
        if (token.body) {
            put_redacted(redactor, out, code, token.body, scan->reading);
            put_redacted(redactor, out, token.body, token.body_end, READ_PROSE);
            code = token.body_end;
        } else if (starts_directive || token.kind == TOKEN_NEWLINE) {
            put_redacted(redactor, out, code, token.text, scan->reading);
            code = token.text;
            scan->reading = starts_directive ? reading_of_directive(code + 1, end) : READ_CODE;
        }
    }
    put_redacted(redactor, out, code, end, scan->reading);
}
