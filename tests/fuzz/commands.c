/* The targets that give a script's trace to the commands that need no driver. */
#include <inttypes.h>

#include "cli/command.h"
#include "tests/fuzz/script.h"

#define ONE_OF(choice, list) (list)[choose(choice, LENGTH_OF(list))]

static const char *const json[] = {"", " --json"};

void fuzz_checker(const uint8_t *data, size_t size)
{
    static const char *const modes[] = {"", " --strict --advice", " --advice", " --strict"};
    uint64_t choice = script_play(data, size);
    const char *mode = ONE_OF(&choice, modes);
    fuzz_command(command_check, "check " TRACE "%s%s", mode, ONE_OF(&choice, json));
}

/* A second run, whose results differ. */
static void write_other(const uint8_t *data, size_t size, uint64_t *choice)
{
    struct arena arena = {0};
    script_write(script_unpack(&arena, data, size), "other", (uint8_t)(1 + choose(choice, 255)));
    arena_clear(&arena);
}

static void show(uint64_t choice)
{
    static const char *const nouns[] = {"buffer", "buffer",  "buffer", "texture",
                                        "image",  "program", "kernel", "shader"};
    static const char *const options[] = {
        "",           "",          " --json",   " --json",    " --history", " -o o.csv",
        " -o o.npy",  " -o o.png", " -o o.raw", " --as vec3", " --level 1", " --rows 3-9",
        " --call 20",
    };
    const char *noun = ONE_OF(&choice, nouns);
    uint64_t number = 1 + choose(&choice, 3);
    fuzz_command(command_show, "show " TRACE " --no-replay %s:%" PRIu64 "%s", noun, number,
                 ONE_OF(&choice, options));
}

void fuzz_printers(const uint8_t *data, size_t size)
{
    static const char *const filters[] = {"", "", " --accesses", " -O buffer:1", " -c 9-"};
    static const char *const views[] = {"",       "",        " --anonymous", " --perfetto",
                                        " other", " -c 9-30"};
    uint64_t choice = script_play(data, size);
    const char *format = ONE_OF(&choice, json);
    switch (choose(&choice, 8)) {
    case 0:
    case 1:
        fuzz_command(command_dump, "dump " TRACE "%s%s", format, ONE_OF(&choice, filters));
        break;
    case 2:
        fuzz_command(command_info, "info --full " TRACE "%s", format);
        fuzz_command(command_show, "show " TRACE);
        break;
    case 3:
        fuzz_command(command_show, "show " TRACE " --call %" PRIu64 "%s", 1 + choose(&choice, 64),
                     format);
        break;
    case 4:
    case 5:
        show(choice);
        break;
    default:
        write_other(data, size, &choice);
        fuzz_command(command_view, "view -o page " TRACE "%s", ONE_OF(&choice, views));
    }
}

/* A newline that escaped from a trace's text could start a directive, and a quote some code. */
static void check_program(void)
{
    byte_array program = fuzz_read_file("program.c");
    ARRAY_PUSH(&program, '\0');
    for (char *rest = (char *)program.items, *line; (line = strsep(&rest, "\n"));) {
        bool is_quoted = false;
        for (const char *at = line; *at; at++) {
            if (*at < ' ' || *at > '~')
                fuzz_fail("the program has a stray byte in: %s", line);
            is_quoted ^= *at == '"';
            at += is_quoted && *at == '\\' && at[1];
        }
        if (is_quoted)
            fuzz_fail("the program has an open string in: %s", line);
    }
    ARRAY_FREE(&program);
}

void fuzz_exporter(const uint8_t *data, size_t size)
{
    static const char *const options[] = {"", " --command-line", " --exact", (" --expect " TRACE)};
    uint64_t choice = script_play(data, size);
    const char *option = ONE_OF(&choice, options);
    if (fuzz_command(command_export, "export " TRACE " -o program.c%s", option) == STATUS_OK)
        check_program();
}
