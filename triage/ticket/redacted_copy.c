#include "triage/ticket/redacted_copy.h"

#include "generated/cl.pb-c.h"
#include "model/location/lines.h"
#include "proto/gl/roles.h"
#include "proto/note.h"
#include "proto/rewrite.h"
#include "shader/cl/includes.h"

static Pb__ClNote *includes_of(const struct call *call, struct arena *arena)
{
    bool builds = call->function->api == API_CL && call_has(call, ARG_options);
    return builds ? note_unpack(call, &pb__cl_note__descriptor, arena) : NULL;
}

static void learn_build(struct redactor *redactor, const struct call *call)
{
    struct arena *arena = &redactor->arena;
    const Pb__ClNote *note = includes_of(call, arena);
    if (!note)
        return;
    redactor_add_directory(redactor, cl_path_resolve(arena, "/", note->directory));
    for (size_t i = 0; i < note->n_includes; i++)
        redactor_add_directory(redactor, cl_path_resolve(arena, note->includes[i]->path, ".."));
    for (size_t i = 0; i < note->n_folders; i++)
        redactor_add_directory(redactor, cl_path_resolve(arena, "/", note->folders[i]));
    struct elements options = call_elements(call, ARG_options);
    const char *cursor = options.count ? arena_copy(arena, options.data, options.count) : "";
    for (struct cl_option option; cl_option_next(arena, &cursor, &option);) {
        if (option.value && strcmp(option.flag, "-I") == 0)
            redactor_add_directory(redactor, cl_path_resolve(arena, note->directory,
                                                             cl_unquoted(arena, option.value)));
    }
}

struct redactor redactor_of_trace(struct trace *trace)
{
    struct redactor redactor = redactor_create();
    redactor_add_users(&redactor, trace_summary(trace)->facts);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));)
        learn_build(&redactor, call);
    return redactor;
}

/* `scan` is NULL for prose. */
static ProtobufCBinaryData redacted(struct redactor *redactor, const void *data, size_t size,
                                    struct source_scan *scan, struct arena *arena)
{
    text_buffer out = {0};
    if (scan)
        redact_put_source(redactor, &out, size ? data : "", size, scan);
    else
        redact_put_prose(redactor, &out, size ? data : "", size);
    ProtobufCBinaryData result = {out.count, arena_copy(arena, out.items, out.count)};
    ARRAY_FREE(&out);
    return result;
}

static char *redacted_string(struct redactor *redactor, const char *text)
{
    return (char *)redact_text(redactor, text);
}

/* Unlike one in the middle of a text, this path may hold any character. */
static char *redacted_file(struct redactor *redactor, const char *path)
{
    return redacted_string(redactor, *path == '/' || strstr(path, "..") ? basename(path) : path);
}

bool payload_is_source(const struct call *call, const struct payload *payload)
{
    if (payload->role != PAYLOAD_ARGUMENT || payload->arg >= call->function->param_count)
        return false;
    enum arg_key key = call->function->params[payload->arg].key;
    return (key == ARG_string || key == ARG_strings) && gl_call_role(call) != GL_ROLE_ANNOTATION;
}

static void edit_argument(struct redactor *redactor, struct call *call, struct payload *payload,
                          struct source_scan *scan, struct arena *arena)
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
        redacted(redactor, payload->data, payload->size, is_source ? scan : NULL, arena);
    if (is_prose && param->count_arg != NO_ARG && call->args[param->count_arg] == payload->size)
        call->args[param->count_arg] = text.len;
    payload->data = text.data;
    payload->size = text.len;
}

static bool edit_call(void *user, struct call *call, struct arena *arena)
{
    struct redactor *redactor = user;
    struct source_scan scan = {0};
    PAYLOAD_FOREACH (payload, call) {
        if (payload->role == PAYLOAD_ARGUMENT && payload->arg < call->function->param_count)
            edit_argument(redactor, call, payload, &scan, arena);
        /* A log may quote anything at all. */
        if (payload->role == PAYLOAD_TEXT) {
            ProtobufCBinaryData log = redacted(redactor, payload->data, payload->size, NULL, arena);
            payload->data = log.data;
            payload->size = log.len;
        }
    }
    Pb__ClNote *note = includes_of(call, arena);
    if (!note)
        return true;
    note->directory = redacted_string(redactor, note->directory);
    for (size_t i = 0; i < note->n_folders; i++)
        note->folders[i] = redacted_string(redactor, note->folders[i]);
    for (size_t i = 0; i < note->n_includes; i++) {
        Pb__ClFile *file = note->includes[i];
        file->path = redacted_string(redactor, file->path);
        scan = (struct source_scan){0};
        file->contents = redacted(redactor, file->contents.data, file->contents.len, &scan, arena);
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

static Pb__Process *redacted_process(struct redactor *redactor, const Pb__Process *original)
{
    Pb__Process *process = arena_copy(&redactor->arena, original, sizeof *original);
    char **words = arena_alloc(&redactor->arena, (original->n_environment + 1) * sizeof *words);
    for (size_t i = 0; i < original->n_environment; i++)
        words[i] = redacted_string(redactor, original->environment[i]);
    process->environment = words;
    process->command = &words[original->n_environment];
    process->n_command = original->n_command > 0;
    if (process->n_command)
        *process->command = redacted_string(redactor, basename(*original->command));
    return process;
}

/* A ticket needs no stack. A site that made a call keeps the user's own frame alone, since the
 * modules can no longer be asked for lines. The other sites keep only their numbers. */
static void redact_sites(struct redactor *redactor, struct trace *trace, Pb__Facts *facts)
{
    struct arena *arena = &redactor->arena;
    bool *makes_calls = arena_alloc(arena, facts->n_sites + 1);
    trace_seek(trace, 0);
    for (const struct call *call; (call = trace_next(trace));)
        makes_calls[call->site <= facts->n_sites ? call->site : 0] = true;

    const Pb__Facts *original = trace_summary(trace)->facts;
    struct lines *lines = lines_open(original);
    COPY_LIST(arena, facts->sites, facts->n_sites);
    COPY_LIST(arena, facts->modules, facts->n_modules);
    for (size_t i = 0; i < facts->n_modules; i++)
        pb__module__init(facts->modules[i]);
    facts->lines = arena_alloc(arena, facts->n_sites * sizeof(Pb__Line *));
    facts->n_lines = 0;
    for (uint32_t number = 1; number <= facts->n_sites; number++) {
        Pb__Site *site = facts->sites[number - 1];
        pb__site__init(site);
        const struct location *own =
            makes_calls[number] ? locations_own(lines_locations(lines), number) : NULL;
        if (own && own->line) {
            Pb__Line *line = facts->lines[facts->n_lines++] = arena_alloc(arena, sizeof *line);
            pb__line__init(line);
            site->address = line->site = number;
            line->file = redacted_file(redactor, own->line->file);
            line->line = own->line->line;
            line->function = redacted_string(redactor, own->line->function);
        } else if (own && own->module) {
            site->module = original->sites[own->site - 1]->module;
            site->address = original->sites[own->site - 1]->address;
            facts->modules[site->module - 1]->path = redacted_file(redactor, own->module->path);
            facts->modules[site->module - 1]->build_id = own->module->build_id;
        }
    }
    lines_close(lines);
}

int redact_trace(struct redactor *redactor, struct trace *trace, const char *path)
{
    Pb__Facts facts = *trace_summary(trace)->facts;
    if (facts.process)
        facts.process = redacted_process(redactor, facts.process);
    COPY_LIST(&redactor->arena, facts.gaps, facts.n_gaps);
    for (size_t i = 0; i < facts.n_gaps; i++)
        facts.gaps[i]->reason = redacted_string(redactor, facts.gaps[i]->reason);
    redact_sites(redactor, trace, &facts);
    return trace_rewrite(trace, path, facts, edit_call, redactor);
}
