/* Runs gpusync's subcommands in this process. tests/make/fuzz.mk has the linker send the calls of
 * each function NAME to __wrap_NAME. */
#include "cli/command.h"

#include <jansson.h>
#include <setjmp.h>
#include <unistd.h>

#include "model/analysis/analysis.h"
#include "proto/reader.h"
#include "shader/declarations.h"
#include "tests/fuzz/fuzz.h"

char fuzz_stderr[256];

static jmp_buf refusal;
static bool is_in_command;
static ARRAY(struct trace *) open_traces;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
_Noreturn void __real_exit(int status);
__typeof__(trace_open) __real_trace_open;
__typeof__(trace_close) __real_trace_close;

void __wrap_exit(int status)
{
    fflush(stderr);
    byte_array said = fuzz_read_file("stderr");
    if (memmem(said.items, said.count, "out of memory", strlen("out of memory")))
        fuzz_fail("it ran out of memory");
    ARRAY_FREE(&said);
    if (is_in_command)
        longjmp(refusal, 1);
    __real_exit(status);
}

struct trace *__wrap_trace_open(const char *path, char **error)
{
    return ARRAY_PUSH(&open_traces, __real_trace_open(path, error));
}

void __wrap_trace_close(struct trace *trace)
{
    for (size_t i = open_traces.count; i-- > 0;) {
        if (open_traces.items[i] == trace)
            ARRAY_REMOVE(&open_traces, i);
    }
    __real_trace_close(trace);
}

/* Stands for the compilers, which are slow and not ours. */
Pb__SourceFacts *__wrap_analysis_facts(struct analysis *analysis, const Pb__Source *source)
{
    (void)analysis;
    Pb__SourceFacts *facts = declarations_read(source);
    facts->compiled = true;
    for (size_t i = 0; i < facts->n_resources; i++)
        facts->resources[i]->certain = true;
    for (size_t i = 0; i < facts->n_kernels; i++) {
        for (size_t j = 0; j < facts->kernels[i]->n_arguments; j++)
            facts->kernels[i]->arguments[j]->certain = true;
    }
    return facts;
}

/* Gives each kind of answer in turn, by the question's root. */
Pb__Overlap *__wrap_analysis_overlap(struct analysis *analysis, const Pb__OverlapQuestion *question)
{
    (void)analysis;
    Pb__Overlap *answer = memory_zeroed(sizeof *answer);
    pb__overlap__init(answer);
    answer->conflicts = answer->later_uses = answer->earlier_uses = question->root % 16;
    answer->is_complete = question->root % 3;
    return answer;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

__attribute__((no_sanitize("address", "undefined"))) static void
check_printable(const byte_array *text)
{
    ARRAY_FOREACH (byte, text) {
        bool is_c1 = byte > text->items && byte[-1] == 0xc2 && *byte >= 0x80 && *byte < 0xa0;
        if ((*byte < ' ' && *byte != '\n' && *byte != '\t') || is_c1)
            fuzz_fail("it printed control character 0x%02x", *byte);
    }
}

static void check_json(const byte_array *text)
{
    for (size_t done = 0; done + 1 < text->count;) {
        json_error_t error;
        json_t *value =
            json_loadb((char *)text->items + done, text->count - done,
                       JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
        if (!value)
            fuzz_fail("it printed bad JSON: %s", error.text);
        json_decref(value);
        done += (size_t)error.position;
    }
}

static void check_output(FILE *stream, const char *path, bool is_json)
{
    fflush(stream);
    byte_array text = fuzz_read_file(path);
    check_printable(&text);
    if (stream == stderr)
        snprintf(fuzz_stderr, sizeof fuzz_stderr, "%.*s", (int)text.count, text.items);
    if (is_json)
        check_json(&text);
    if (text.count && ftruncate(fileno(stream), 0) != 0)
        fuzz_fail("cannot empty %s", path);
    ARRAY_FREE(&text);
}

static int run(int (*command)(int, char **), char *line)
{
    char *words[32] = {0};
    int count = 0;
    while (line)
        words[count++] = strsep(&line, " ");
    return command(count, words);
}

static int run_or_refuse(int (*command)(int, char **), char *line)
{
    size_t callers_traces = open_traces.count;
    if (setjmp(refusal) == 0)
        return run(command, line);
    while (open_traces.count > callers_traces)
        __real_trace_close(open_traces.items[--open_traces.count]);
    return STATUS_BAD_INPUT;
}

int fuzz_command(int (*command)(int argc, char **argv), const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *line = memory_vprintf(format, args);
    va_end(args);
    bool is_json = strstr(line, "--json");
    is_in_command = true;
    int status = run_or_refuse(command, line);
    is_in_command = false;
    check_output(stdout, "stdout", is_json);
    check_output(stderr, "stderr", false);
    free(line);
    return status;
}
