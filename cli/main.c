#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/command.h"
#include "proto/version.h"
#include "replay/runner/launcher.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary; /* NULL for a command that only gpusync itself runs */
} commands[] = {
    {"run", command_run, "Record a program and check it"},
    {"info", command_info, "Summarise a trace"},
    {"check", command_check, "Find missing barriers, events and waits"},
    {"sanitize", command_sanitize, "Find the faults inside shaders and kernels"},
    {"dump", command_dump, "List a trace's calls"},
    {"show", command_show, "Show a buffer, an image or a shader as of a call"},
    {"explain", command_explain, "Show how an element or a pixel was computed"},
    {"view", command_view, "Write a page with the calls, the data and the findings"},
    {"drivers", command_drivers, "List the drivers that can replay here"},
    {"replay", command_replay, "Run a trace again and compare the results"},
    {"diff", command_diff, "Find where two runs differ"},
    {"triage", command_triage, "Say whether the program or a driver is at fault"},
    {"cut", command_cut, "Keep only some calls, after a snapshot of the state before them"},
    {"reduce", command_reduce, "Find a small trace that fails in the same way"},
    {"export", command_export, "Write a trace as a C program that checks its results"},
    {"report", command_report, "Write a zip for a ticket"},
    {WORKER_COMMAND, command_worker, NULL},
    {REMOTE_COMMAND, command_remote, NULL},
};

static void print_help(FILE *stream)
{
    fputs("Usage: gpusync COMMAND [ARGUMENT...]\n"
          "Records, checks and replays the OpenGL and OpenCL calls of a program.\n\n",
          stream);
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        if (commands[i].summary)
            fprintf(stream, "  %-9s %s\n", commands[i].name, commands[i].summary);
    }
    fputs("\nStart with `gpusync run -- PROGRAM`. `gpusync COMMAND --help` lists the options.\n\n"
          "Exit status: 0 nothing wrong; 1 an error was found or results differ; 2 bad usage\n"
          "or an unreadable file; 3 the driver could not finish.\n",
          stream);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    }
    refuse("there is no command \"%s\"; `gpusync --help` lists them", name);
}

static int dispatch(int argc, char **argv)
{
    const char *name = argv[0];
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        puts("gpusync " GPUSYNC_VERSION);
        return STATUS_OK;
    }
    if (strcmp(name, "--help") != 0 && strcmp(name, "-h") != 0 && strcmp(name, "help") != 0)
        return find_command(name)->run(argc, argv);
    if (argc > 1)
        return find_command(argv[1])->run(2, (char *[]){argv[1], "--help", NULL});
    print_help(stdout);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_BAD_INPUT;
    }
    int status = dispatch(argc - 1, argv + 1);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        refuse("cannot write the output: %s", strerror(errno));
    return status;
}
