#include "triage/public/facts.h"

#include "model/location/lines.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,+=- "

/* Gives the facts their own copies of the messages in a list. */
#define COPY_LIST(arena, list, count)                                       \
    do {                                                                    \
        void **copies = arena_alloc(arena, (count) * sizeof *copies);       \
        for (size_t at = 0; at < (count); at++)                             \
            copies[at] = arena_copy(arena, (list)[at], sizeof *(list)[at]); \
        (list) = (void *)copies;                                            \
    } while (0)

static char *file_name(const char *path, struct arena *arena)
{
    const char *name = basename(path);
    const char *backslash = strrchr(name, '\\');
    name = backslash ? backslash + 1 : name;
    return arena_copy(arena, name, strlen(name));
}

Pb__Process *public_process(const Pb__Process *original, struct arena *arena)
{
    Pb__Process *process = arena_copy(arena, original, sizeof *original);
    char **words = arena_alloc(arena, (original->n_environment + 1) * sizeof *words);
    for (size_t i = 0; i < original->n_environment; i++) {
        const char *setting = original->environment[i];
        bool is_plain = !setting[strspn(setting, PLAIN)];
        words[i] = arena_copy(arena, setting, is_plain ? strlen(setting) : strcspn(setting, "="));
    }
    process->environment = words;
    process->command = &words[original->n_environment];
    process->n_command = original->n_command > 0;
    if (process->n_command)
        *process->command = file_name(*original->command, arena);
    return process;
}

/* A site that made a call keeps the user's own frame alone, since the modules can no longer be
 * asked for lines. The other sites keep only their numbers. */
static void shorten_stacks(struct trace *trace, Pb__Facts *facts, struct arena *arena)
{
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
            line->file = file_name(own->line->file, arena);
            line->line = own->line->line;
        } else if (own && own->module) {
            site->module = original->sites[own->site - 1]->module;
            site->address = original->sites[own->site - 1]->address;
            facts->modules[site->module - 1]->path = file_name(own->module->path, arena);
            facts->modules[site->module - 1]->build_id = own->module->build_id;
        }
    }
    lines_close(lines);
}

Pb__Facts public_facts(struct trace *trace, struct arena *arena)
{
    Pb__Facts facts = *trace_summary(trace)->facts;
    if (facts.process)
        facts.process = public_process(facts.process, arena);
    COPY_LIST(arena, facts.gaps, facts.n_gaps);
    for (size_t i = 0; i < facts.n_gaps; i++) {
        Pb__Gap *gap = facts.gaps[i];
        gap->subject = arena_copy(arena, gap->subject, strspn(gap->subject, PLAIN));
        gap->reason = "the trace lacks something of it";
    }
    shorten_stacks(trace, &facts, arena);
    return facts;
}
