#include "viewer/redact.h"

#include <ctype.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

#define HOME "/home/"
/* Folders are often called "Program Files (x86)" or the like, so a path may go on after these. */
#define PATH_PAUSES " ()[]"
#define PATH_ENDS PATH_PAUSES "\"'`<>{}*:;,|\\"

enum {
    MAX_NAMES = 256,
    LONGEST_FOLDER_NAME = 80, /* of one with spaces */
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

static void add_name(struct disguise *disguise, const char *name, size_t length, const char *shown)
{
    ARRAY_FOREACH (alias, &disguise->names) {
        if (strlen(alias->real) == length && strncmp(alias->real, name, length) == 0)
            return;
    }
    if (length && disguise->names.count < MAX_NAMES)
        ARRAY_PUSH(&disguise->names,
                   (struct alias){arena_copy(&disguise->arena, name, length), shown});
}

static void learn_users(struct disguise *disguise, const char *text)
{
    while ((text = strstr(text, "/home/"))) {
        text += strlen("/home/");
        add_name(disguise, text, name_length(text, text + strlen(text)), "user");
    }
}

/* Folders under one top-level folder are hidden together, by their nearest common ancestor. */
void disguise_learn_folder(struct disguise *disguise, const char *path)
{
    learn_users(disguise, path);
    ARRAY_FOREACH (alias, &disguise->folders) {
        size_t common = 0;
        for (size_t i = 0;; i++) {
            if (strchr("/", path[i]) && strchr("/", alias->real[i]))
                common = i;
            if (!path[i] || path[i] != alias->real[i])
                break;
        }
        if (common) {
            alias->real = arena_copy(&disguise->arena, path, common);
            return;
        }
    }
    if (strlen(path) <= 1)
        return;
    char *shown = memory_printf("/folder%zu", disguise->folders.count + 1);
    ARRAY_PUSH(&disguise->folders,
               (struct alias){path, arena_copy(&disguise->arena, shown, strlen(shown))});
    free(shown);
}

void disguise_learn_users(struct disguise *disguise, const Pb__Facts *facts)
{
    for (size_t i = 0; facts->process && i < facts->process->n_command; i++)
        learn_users(disguise, facts->process->command[i]);
    for (size_t i = 0; facts->process && i < facts->process->n_environment; i++)
        learn_users(disguise, facts->process->environment[i]);
    for (size_t i = 0; i < facts->n_modules; i++)
        learn_users(disguise, facts->modules[i]->path);
    for (size_t i = 0; i < facts->n_lines; i++)
        learn_users(disguise, facts->lines[i]->file);
}

struct disguise disguise_create(void)
{
    struct disguise disguise = {0};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    add_name(&disguise, host, strlen(host), "host");
    add_name(&disguise, host, strcspn(host, "."), "host");
    const struct passwd *account = getpwuid(getuid());
    const char *users[] = {account ? account->pw_name : NULL, getenv("USER"), getenv("LOGNAME"),
                           getenv("SUDO_USER")};
    for (size_t i = 0; i < LENGTH_OF(users); i++)
        add_name(&disguise, users[i] ? users[i] : "", users[i] ? strlen(users[i]) : 0, "user");
    return disguise;
}

void disguise_free(struct disguise *disguise)
{
    ARRAY_FREE(&disguise->names);
    ARRAY_FREE(&disguise->folders);
    arena_clear(&disguise->arena);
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

/* Whether it ends as "kernel.cl" does. */
static bool has_extension(const char *name, const char *end)
{
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    return dot && dot > name && end - dot <= (ptrdiff_t)strlen(".spvasm") &&
           (dot + 1 == end || isalpha((unsigned char)dot[1]));
}

/* The slash that makes a folder's name of the words from `at` on, or NULL if they are more likely
 * to be what follows the path. */
static const char *slash_after_words(const char *at, const char *end)
{
    for (const char *next = at + 1; next < end && next - at < LONGEST_FOLDER_NAME; next++) {
        bool starts_option = next[-1] == ' ' && *next == '-' && !span_starts_with(next, end, "- ");
        if (*next == '/')
            return strchr(" ([=@", next[-1]) ? NULL : next;
        if (starts_option || !*next || (ends_path(*next) && !strchr(PATH_PAUSES, *next)))
            break;
    }
    return NULL;
}

/* The last part of the absolute path at `at`; `at` itself if that is a lone word or a URL's host.
 */
static const char *skip_folders(const char *at, const char *end)
{
    if (span_starts_with(at, end, "//") && !span_starts_with(at, end, "///"))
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
    if (span_starts_with(at, end, HOME))
        return false;
    const char *word = at = skip_blanks_back(start, at);
    if (at > start && strchr("=(,<", at[-1]))
        return false;
    while (word > start && (is_in_word(word[-1]) || word[-1] == '_'))
        word--;
    const char *before = skip_blanks_back(start, word);
    bool is_macro_name = word < at && before - start >= (ptrdiff_t)strlen("define") &&
                         span_starts_with(before - strlen("define"), end, "define");
    return !is_macro_name;
}

static bool may_cut_path(const char *start, const char *at, const char *end, enum reading reading)
{
    return reading == READ_MACRO ? !may_divide(start, at, end) : reading >= READ_NOTICE;
}

/* The alias whose real form starts at `at` and ends with a word or a folder's name; or NULL. */
static const struct alias *find_alias(const struct alias *aliases, size_t count, const char *at,
                                      const char *end)
{
    for (const struct alias *alias = aliases; count--; alias++) {
        if (*at != *alias->real || !span_starts_with(at, end, alias->real))
            continue;
        const char *after = at + strlen(alias->real);
        if (after == end || (*at == '/' ? !name_length(after, end) : !is_in_word(*after)))
            return alias;
    }
    return NULL;
}

/* Puts what stands for the folders of the path at `at`, and returns where the rest of it starts. */
static const char *put_folders(struct disguise *disguise, text_buffer *out, const char *at,
                               const char *end, bool may_cut)
{
    const char *last = skip_folders(at, end - at > PATH_MAX ? at + PATH_MAX : end);
    /* All that would stay of a home folder is its user's name. */
    bool is_home = span_starts_with(at, end, HOME) && last == at + strlen(HOME);
    if (is_home)
        add_name(disguise, last, name_length(last, end), "user");
    const struct alias *alias =
        find_alias(disguise->folders.items, disguise->folders.count, at, end);
    if (alias) {
        put(out, alias->shown);
        return at + strlen(alias->real);
    }
    if (!may_cut || !is_home)
        return may_cut ? last : at;
    put(out, "user");
    return last + name_length(last, end);
}

static void put_disguised(struct disguise *disguise, text_buffer *out, const char *start,
                          const char *end, enum reading reading)
{
    for (const char *at = start; at < end;) {
        if (reading != READ_CODE && starts_path(start, at))
            at = put_folders(disguise, out, at, end, may_cut_path(start, at, end, reading));
        if (at == end)
            return;
        const struct alias *alias = NULL;
        if (at == start || !is_in_word(at[-1]))
            alias = find_alias(disguise->names.items, disguise->names.count, at, end);
        if (alias && reading == READ_PROSE) {
            put(out, alias->shown);
            at += strlen(alias->real);
            continue;
        }
        if (alias)
            disguise->stuck_name = alias->real;
        put_bytes(out, at++, 1);
    }
}

void disguise_put_prose(struct disguise *disguise, text_buffer *out, const char *text, size_t size)
{
    put_disguised(disguise, out, text, text + size, READ_PROSE);
}

const char *disguise_text(struct disguise *disguise, const char *text)
{
    text_buffer out = {0};
    disguise_put_prose(disguise, &out, text, strlen(text));
    const char *copy = arena_copy(&disguise->arena, out.items, out.count);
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
        if (span_starts_with(at, end, directives[i].words))
            return directives[i].reading;
    }
    return READ_DIRECTIVE;
}

/* Only comments, strings and the operands of #include are free to change throughout. */
void disguise_put_source(struct disguise *disguise, text_buffer *out, const char *code, size_t size,
                         struct source_scan *scan)
{
    const char *end = code + size;
    lexer_continue(&scan->lexer, code, size);
    for (struct token token; (token = lexer_next_raw(&scan->lexer)).kind != TOKEN_END;) {
        bool starts_directive = scan->reading == READ_CODE && token_is(token, "#");
        if (token.body) {
            put_disguised(disguise, out, code, token.body, scan->reading);
            put_disguised(disguise, out, token.body, token.body_end, READ_PROSE);
            code = token.body_end;
        } else if (starts_directive || token.kind == TOKEN_NEWLINE) {
            put_disguised(disguise, out, code, token.text, scan->reading);
            code = token.text;
            scan->reading = starts_directive ? reading_of_directive(code + 1, end) : READ_CODE;
        }
    }
    put_disguised(disguise, out, code, end, scan->reading);
}
