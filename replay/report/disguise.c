#include "replay/report/disguise.h"

#include <ctype.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

#include "check/lines.h"
#include "generated/cl.pb-c.h"
#include "proto/cl/text.h"
#include "proto/gl/roles.h"
#include "proto/note.h"
#include "replay/rewrite.h"

#define PATH_ENDS " \t\r\n\"'`<>()[]{}*:;,|\\"

enum reading {
    READ_PROSE,
    READ_DIRECTIVE, /* may name a folder, but its words matter to the compiler */
    READ_CODE,
};

/* How far a source has been read. A comment may go on in the next of its strings. */
struct scan {
    enum reading reading;
    const char *closer; /* of the comment or string that is open, or NULL */
};

static void add_name(struct disguise *disguise, const char *name, size_t length, const char *shown)
{
    ARRAY_FOREACH (alias, &disguise->names) {
        if (strlen(alias->real) == length && strncmp(alias->real, name, length) == 0)
            return;
    }
    if (length)
        ARRAY_PUSH(&disguise->names,
                   (struct alias){arena_copy(&disguise->arena, name, length), shown});
}

static void learn_users(struct disguise *disguise, const char *text)
{
    while ((text = strstr(text, "/home/"))) {
        text += strlen("/home/");
        add_name(disguise, text, strcspn(text, "/" PATH_ENDS), "user");
    }
}

/* Folders under one top-level folder are hidden together, by their nearest common ancestor. */
static void learn_folder(struct disguise *disguise, const char *path)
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

static Pb__ClNote *includes_of(const struct call *call, struct arena *arena)
{
    bool builds = call->function->api == API_CL && call_has(call, ARG_options);
    return builds ? note_unpack(call, &pb__cl_note__descriptor, arena) : NULL;
}

static void learn_build(struct disguise *disguise, const struct call *call)
{
    struct arena *arena = &disguise->arena;
    const Pb__ClNote *note = includes_of(call, arena);
    if (!note)
        return;
    learn_folder(disguise, cl_path_resolve(arena, "/", note->directory));
    for (size_t i = 0; i < note->n_includes; i++)
        learn_folder(disguise, cl_path_resolve(arena, note->includes[i]->path, ".."));
    struct elements options = call_elements(call, ARG_options);
    const char *cursor = options.count ? arena_copy(arena, options.data, options.count) : "";
    for (struct cl_option option; cl_option_next(arena, &cursor, &option);) {
        if (option.value && strcmp(option.flag, "-I") == 0)
            learn_folder(disguise,
                         cl_path_resolve(arena, note->directory, cl_unquoted(arena, option.value)));
    }
}

static void learn_facts(struct disguise *disguise, const Pb__Facts *facts)
{
    for (size_t i = 0; facts->process && i < facts->process->n_command; i++)
        learn_users(disguise, facts->process->command[i]);
    for (size_t i = 0; i < facts->n_modules; i++)
        learn_users(disguise, facts->modules[i]->path);
    for (size_t i = 0; i < facts->n_lines; i++)
        learn_users(disguise, facts->lines[i]->file);
}

struct disguise disguise_create(struct trace *trace)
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

    learn_facts(&disguise, trace_summary(trace)->facts);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));)
        learn_build(&disguise, call);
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

static bool starts_with(const char *text, const char *end, const char *prefix)
{
    size_t length = strlen(prefix);
    return (size_t)(end - text) >= length && memcmp(text, prefix, length) == 0;
}

static bool starts_path(const char *start, const char *at)
{
    bool follows_flag = at - start >= 2 && at[-2] == '-' && isalpha((unsigned char)at[-1]);
    return *at == '/' && (at == start || strchr("=@" PATH_ENDS, at[-1]) || follows_flag);
}

/* The last part of the absolute path at `at`; `at` itself if that is a lone word or a URL's host.
 */
static const char *skip_folders(const char *at, const char *end)
{
    const char *last = at;
    if (starts_with(at, end, "//") && !starts_with(at, end, "///"))
        return at;
    for (const char *next = at + 1; next + 1 < end && !strchr(PATH_ENDS, *next); next++) {
        if (*next == '/' && !strchr(PATH_ENDS, next[1]))
            last = next + 1;
    }
    return last;
}

/* All that would stay of a home folder is its user's name. */
static void learn_home(struct disguise *disguise, const char *at, const char *end)
{
    if (!starts_with(at, end, "/home/") || skip_folders(at, end) != at + strlen("/home/"))
        return;
    const char *name = at + strlen("/home/");
    for (at = name; at < end && !strchr("/" PATH_ENDS, *at);)
        at++;
    add_name(disguise, name, (size_t)(at - name), "user");
}

/* The alias whose real form starts at `at` and ends with a word or a folder's name; or NULL. */
static const struct alias *find_alias(const struct alias *aliases, size_t count, const char *at,
                                      const char *end)
{
    for (const struct alias *alias = aliases; count--; alias++) {
        if (!starts_with(at, end, alias->real))
            continue;
        const char *after = at + strlen(alias->real);
        if (after == end || (*at == '/' ? !!strchr("/" PATH_ENDS, *after) : !is_in_word(*after)))
            return alias;
    }
    return NULL;
}

static void put_disguised(struct disguise *disguise, byte_array *out, const char *start,
                          const char *end, enum reading reading)
{
    for (const char *at = start; at < end;) {
        const struct alias *alias = NULL;
        if (reading != READ_CODE && starts_path(start, at)) {
            learn_home(disguise, at, end);
            alias = find_alias(disguise->folders.items, disguise->folders.count, at, end);
            at = alias || reading != READ_PROSE ? at : skip_folders(at, end);
        }
        if (!alias && (at == start || !is_in_word(at[-1]))) {
            alias = find_alias(disguise->names.items, disguise->names.count, at, end);
            if (alias && reading != READ_PROSE) {
                disguise->stuck_name = alias->real;
                alias = NULL;
            }
        }
        if (alias)
            ARRAY_APPEND(out, alias->shown, strlen(alias->shown));
        else
            ARRAY_PUSH(out, (unsigned char)*at);
        at += alias ? strlen(alias->real) : 1;
    }
}

static const char *find_or_end(const char *text, const char *end, const char *wanted)
{
    const char *found = memmem(text, (size_t)(end - text), wanted, strlen(wanted));
    return found ? found : end;
}

/* Only comments, strings and the operands of #include are free to change. */
static void put_source(struct disguise *disguise, byte_array *out, const char *code,
                       const char *end, struct scan *scan)
{
    static const char *const brackets[][2] = {
        {"/*", "*/"}, {"//", "\n"}, {"\"", "\""}, {"include <", ">"}, {"include<", ">"}};
    for (const char *at = code; at < end;) {
        size_t kind = 0;
        while (kind < LENGTH_OF(brackets) && !starts_with(at, end, brackets[kind][0]))
            kind++;
        if (scan->closer) {
            code = find_or_end(at, end, scan->closer);
            put_disguised(disguise, out, at, code, READ_PROSE);
            if (code == end)
                return;
            at = *code == '\n' ? code : code + strlen(scan->closer);
            scan->closer = NULL;
        } else if (kind < LENGTH_OF(brackets) && (at == code || at[-1] != '\'')) {
            at += strlen(brackets[kind][0]);
            put_disguised(disguise, out, code, at, scan->reading);
            code = at;
            scan->closer = brackets[kind][1];
        } else if (*at == '#' || *at == '\n') {
            put_disguised(disguise, out, code, at, scan->reading);
            scan->reading = *at == '#' ? READ_DIRECTIVE : READ_CODE;
            code = at++;
        } else {
            at++;
        }
    }
    put_disguised(disguise, out, code, end, scan->reading);
}

/* `scan` is NULL for prose. */
static ProtobufCBinaryData disguised(struct disguise *disguise, const void *data, size_t size,
                                     struct scan *scan, struct arena *arena)
{
    byte_array out = {0};
    const char *text = size ? data : "";
    ARRAY_RESERVE(&out, size);
    if (scan)
        put_source(disguise, &out, text, text + size, scan);
    else
        put_disguised(disguise, &out, text, text + size, READ_PROSE);
    ProtobufCBinaryData result = {out.count, arena_copy(arena, out.items, out.count)};
    ARRAY_FREE(&out);
    return result;
}

static char *disguised_string(struct disguise *disguise, const char *text)
{
    return (char *)disguised(disguise, text, strlen(text), NULL, &disguise->arena).data;
}

const char *disguise_text(struct disguise *disguise, const char *text)
{
    return disguised_string(disguise, text);
}

/* Unlike one in the middle of a text, this path may hold any character. */
static char *disguised_file(struct disguise *disguise, const char *path)
{
    return disguised_string(disguise, *path == '/' || strstr(path, "..") ? basename(path) : path);
}

bool payload_is_source(const struct call *call, const struct payload *payload)
{
    if (payload->role != PAYLOAD_ARGUMENT || payload->arg >= call->function->param_count)
        return false;
    enum arg_key key = call->function->params[payload->arg].key;
    return (key == ARG_string || key == ARG_strings) && gl_call_role(call) != GL_ROLE_ANNOTATION;
}

static void edit_argument(struct disguise *disguise, struct call *call, struct payload *payload,
                          struct scan *scan, struct arena *arena)
{
    const struct param *param = &call->function->params[payload->arg];
    bool is_source = payload_is_source(call, payload);
    bool is_answer = call->function->flags & FUNCTION_QUERY && payload->size > sizeof(uint64_t) &&
                     (param->passing == PASS_CUSTOM || param->type == TYPE_CHAR) && !param->object;
    bool is_prose = param->passing == PASS_STRING && param->key != ARG_name &&
                    param->key != ARG_kernel_name && param->key != ARG_pEntryPoint;
    if (!is_source && !is_answer && !is_prose && param->key != ARG_header_include_names)
        return;
    ProtobufCBinaryData text =
        disguised(disguise, payload->data, payload->size, is_source ? scan : NULL, arena);
    if (is_prose && param->count_arg != NO_ARG && call->args[param->count_arg] == payload->size)
        call->args[param->count_arg] = text.len;
    payload->data = text.data;
    payload->size = text.len;
}

static bool edit_call(void *user, struct call *call, struct arena *arena)
{
    struct disguise *disguise = user;
    struct scan scan = {.reading = READ_CODE};
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->arg < call->function->param_count)
            edit_argument(disguise, call, payload, &scan, arena);
        /* A log may quote anything at all. */
        if (payload->role == PAYLOAD_TEXT) {
            ProtobufCBinaryData log =
                disguised(disguise, payload->data, payload->size, NULL, arena);
            payload->data = log.data;
            payload->size = log.len;
        }
    }
    Pb__ClNote *note = includes_of(call, arena);
    if (!note)
        return true;
    note->directory = disguised_string(disguise, note->directory);
    for (size_t i = 0; i < note->n_includes; i++) {
        Pb__ClFile *file = note->includes[i];
        file->path = disguised_string(disguise, file->path);
        scan = (struct scan){.reading = READ_CODE};
        file->contents = disguised(disguise, file->contents.data, file->contents.len, &scan, arena);
    }
    rewrite_note(call, &note->base, arena);
    return true;
}

/* Gives the facts their own copies of the messages in a list. */
#define COPY_LIST(arena, list, count)                                       \
    do {                                                                    \
        void **copies = arena_alloc(arena, (count) * sizeof *copies);       \
        for (size_t at = 0; at < (count); at++)                             \
            copies[at] = arena_copy(arena, (list)[at], sizeof *(list)[at]); \
        (list) = (void *)copies;                                            \
    } while (0)

static Pb__Process *disguised_process(struct disguise *disguise, const Pb__Process *original)
{
    Pb__Process *process = arena_copy(&disguise->arena, original, sizeof *original);
    char **words = arena_alloc(&disguise->arena, (original->n_environment + 1) * sizeof *words);
    for (size_t i = 0; i < original->n_environment; i++)
        words[i] = disguised_string(disguise, original->environment[i]);
    process->environment = words;
    process->command = &words[original->n_environment];
    process->n_command = original->n_command > 0;
    if (process->n_command)
        *process->command = disguised_string(disguise, basename(*original->command));
    return process;
}

int disguise_trace(struct disguise *disguise, struct trace *trace, const char *path)
{
    Pb__Facts facts = *trace_summary(trace)->facts;
    if (facts.process)
        facts.process = disguised_process(disguise, facts.process);
    COPY_LIST(&disguise->arena, facts.modules, facts.n_modules);
    for (size_t i = 0; i < facts.n_modules; i++)
        facts.modules[i]->path = disguised_file(disguise, facts.modules[i]->path);
    COPY_LIST(&disguise->arena, facts.gaps, facts.n_gaps);
    for (size_t i = 0; i < facts.n_gaps; i++)
        facts.gaps[i]->reason = disguised_string(disguise, facts.gaps[i]->reason);

    /* Without their paths, the modules can no longer be asked for source lines. */
    struct lines *lines = lines_open(trace_summary(trace)->facts);
    const Pb__Facts *missing = lines_missing_facts(lines);
    ARRAY(Pb__Line *) all = {0};
    for (size_t i = 0; i < facts.n_lines + missing->n_lines; i++) {
        const Pb__Line *known =
            i < facts.n_lines ? facts.lines[i] : missing->lines[i - facts.n_lines];
        Pb__Line *line = arena_copy(&disguise->arena, known, sizeof *known);
        line->file = disguised_file(disguise, line->file);
        line->function = disguised_string(disguise, line->function);
        ARRAY_PUSH(&all, line);
    }
    facts.lines = all.items;
    facts.n_lines = all.count;
    int error = trace_rewrite(trace, path, facts, edit_call, disguise);
    ARRAY_FREE(&all);
    lines_close(lines);
    return error;
}
