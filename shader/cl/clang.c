/* The source, its options and its included files may come from a stranger's trace. Clang runs in a
 * private directory, and gets only the options that define macros and find those files. */
#include "shader/cl/clang.h"

#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "shader/cl/build.h"
#include "shader/cl/includes.h"
#include "shader/cl/kernels.h"

#define SOURCE_NAME "program.cl"
#define OUTPUT_NAME "program.ll"

enum {
    NEWEST_CLANG = 30,
    OLDEST_CLANG = 13,
    STATUS_REJECTED = 1,
    STATUS_NOT_RUN = 127,
};

typedef ARRAY(const char *) word_list;

static const char *const fixed_words[] = {
    "clang",
    "-x",
    "cl",
    "-target",
    "spir64",
    "-emit-llvm",
    "-S",
    "-O1",
    "-w",
    "-cl-kernel-arg-info",
    "-fdiscard-value-names",
    "-fgnu89-inline",
    "-fno-crash-diagnostics",
    "-nostdlibinc",
    "-D__OPENCL_VERSION__=300",
    "-o",
    OUTPUT_NAME,
    SOURCE_NAME,
};

static const char *joined(struct arena *arena, const char *first, const char *second)
{
    char *text = arena_alloc(arena, strlen(first) + strlen(second) + 1);
    stpcpy(stpcpy(text, first), second);
    return text;
}

/* Returns whether they choose the language's version. */
static bool add_options(word_list *words, struct arena *arena, const char *options)
{
    bool has_version = false;
    struct cl_option option;
    while (cl_option_next(arena, &options, &option)) {
        bool is_version = starts_with(option.flag, "-cl-std=");
        has_version |= is_version;
        /* Clang's driver would take a file NAME.pch for a precompiled header, and trust it. */
        if (strcmp(option.flag, "-include") == 0)
            ARRAY_PUSH(words, "-Xclang");
        if (option.value)
            ARRAY_PUSH(words, joined(arena, option.flag, cl_unquoted(arena, option.value)));
        else if (is_version || strcmp(option.flag, "-cl-fast-relaxed-math") == 0)
            ARRAY_PUSH(words, option.flag);
    }
    return has_version;
}

/* Runs the clang that the user chose, or else the first on PATH. Returns as process_run(). */
static int run_any_clang(const char **words, const struct process_options *options, int *status)
{
    const char *chosen = getenv("GPUSYNC_CLANG");
    bool is_chosen = chosen && *chosen;
    char *absolute = is_chosen && strchr(chosen, '/') ? realpath(chosen, NULL) : NULL;
    words[0] = absolute ? absolute : is_chosen ? chosen : "clang";
    int error = process_run(words, options, status);
    char name[sizeof "clang-2147483647"];
    for (int version = NEWEST_CLANG; error && !is_chosen && version >= OLDEST_CLANG; version--) {
        snprintf(name, sizeof name, "clang-%d", version);
        words[0] = name;
        error = process_run(words, options, status);
    }
    words[0] = NULL;
    free(absolute);
    return error;
}

/* Its exit status, with one more word unless that is NULL. */
static int run_clang(const char *directory, word_list *words, const char *last, time_t deadline)
{
    time_t left = deadline - time(NULL);
    if (left <= 0)
        return STATUS_NOT_RUN;
    char *variable = memory_printf("TMPDIR=%s", directory);
    struct process_options options = {
        .runs_plain_scripts = true,
        .directory = directory,
        .variables = (const char *[]){variable, NULL},
        .files = {PROCESS_NULL},
        .seconds = (unsigned)left,
    };
    ARRAY_PUSH(words, last);
    ARRAY_PUSH(words, NULL);
    int status;
    int error = run_any_clang(words->items, &options, &status);
    words->count -= 2;
    free(variable);
    return !error && WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_NOT_RUN;
}

static bool write_source(struct arena *arena, const char *directory, ProtobufCBinaryData source)
{
    FILE *file = fopen(joined(arena, directory, "/" SOURCE_NAME), "wxe");
    if (!file)
        return false;
    fputs(cl_build_source(arena, arena_copy(arena, source.data, source.len)), file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

static bool compile(struct arena *arena, const char *directory, const char *options)
{
    word_list words = {0};
    ARRAY_APPEND(&words, fixed_words, LENGTH_OF(fixed_words));
    bool has_version = add_options(&words, arena, options);
    time_t deadline = time(NULL) + CLANG_SECONDS;
    int status = run_clang(directory, &words, has_version ? NULL : "-cl-std=CL1.2", deadline);
    /* Some drivers default to a later version than the specification says. */
    if (status == STATUS_REJECTED && !has_version)
        status = run_clang(directory, &words, "-cl-std=CL2.0", deadline);
    ARRAY_FREE(&words);
    return status == 0;
}

static Pb__SourceFacts *read_output(struct arena *arena, const char *directory)
{
    FILE *file = fopen(joined(arena, directory, "/" OUTPUT_NAME), "re");
    if (!file)
        return NULL;
    char *text = NULL;
    size_t capacity = 0;
    Pb__SourceFacts *facts = getdelim(&text, &capacity, '\0', file) > 0 ? kernels_read(text) : NULL;
    free(text);
    fclose(file);
    return facts;
}

static Pb__ClNote includes_of(struct arena *arena, const Pb__Source *source)
{
    Pb__ClNote note = PB__CL_NOTE__INIT;
    note.directory = source->directory;
    note.n_includes = source->n_files - 1;
    note.includes = arena_alloc(arena, note.n_includes * sizeof(Pb__ClFile *));
    for (size_t i = 0; i < note.n_includes; i++) {
        Pb__ClFile *file = note.includes[i] = arena_alloc(arena, sizeof *file);
        pb__cl_file__init(file);
        file->path = source->files[i + 1]->path;
        file->contents = source->files[i + 1]->contents;
    }
    return note;
}

Pb__SourceFacts *clang_facts(const Pb__Source *source)
{
    struct arena arena = {0};
    Pb__ClNote note = includes_of(&arena, source);
    struct cl_build_options options = cl_build_options(&arena, source->options, &note, false);
    char *directory = options.refused ? NULL : cl_build_directory_create(&note);
    Pb__SourceFacts *facts = NULL;
    if (directory && write_source(&arena, directory, source->files[0]->contents) &&
        compile(&arena, directory, options.kept))
        facts = read_output(&arena, directory);
    temporary_directory_remove(directory);
    arena_release(&arena);
    return facts;
}
