#include "cli/options/input.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/temporary.h"
#include "proto/file/trace_file.h"

static const char *const ending_warnings[] = {
    [TRACE_STOPPED] = "the recording stopped before the program did, so later calls are missing",
    [TRACE_RECORDING] = "the program is still running, so later calls are missing",
};

struct trace *input_open(const char *path)
{
    char *error;
    struct trace *trace = trace_open(path, &error);
    if (!trace)
        refuse("%s: %s", path, error);
    /* Whatever is made from it is for no more readers than it is. */
    struct stat file;
    mode_t hidden = S_IRWXG | S_IRWXO;
    umask(umask(0) | (stat(path, &file) == 0 ? hidden & ~file.st_mode : hidden));
    return trace;
}

bool paths_are_one_file(const char *path, const char *other)
{
    struct stat files[2];
    return stat(path, &files[0]) == 0 && stat(other, &files[1]) == 0 &&
           files[0].st_dev == files[1].st_dev && files[0].st_ino == files[1].st_ino;
}

void output_refuse_if_trace(const char *path)
{
    struct stat old;
    if (stat(path, &old) == 0 && S_ISREG(old.st_mode) && trace_run_of(path))
        refuse("%s is a trace; give -o another name", path);
}

void output_refuse_unless_trace(const char *path)
{
    if (!trace_file_may_replace(path))
        refuse("%s exists and is not a trace; give -o another name", path);
}

bool output_may_replace(const char *path, const char *mark)
{
    char start[1024];
    FILE *old = fopen(path, "re");
    if (!old)
        return true;
    size_t size = fread(start, 1, sizeof start, old);
    fclose(old);
    return !size || memmem(start, size, mark, strlen(mark));
}

/* A plain file is replaced only by a whole one. */
static struct {
    const char *part;
    char *whole;
} staged;

FILE *output_open(const char *path)
{
    if (strcmp(path, "-") == 0)
        return stdout;
    output_refuse_if_trace(path);
    struct stat old;
    if (stat(path, &old) != 0 || S_ISREG(old.st_mode)) {
        staged.whole = realpath(path, NULL) ?: memory_printf("%s", path);
        staged.part = temporary_file_beside(staged.whole);
    }
    FILE *stream = staged.part ? fopen(staged.part, "wxe") : fopen(path, "we");
    if (!stream)
        refuse("cannot write %s: %s; give -o another place", path, strerror(errno));
    return stream;
}

void output_close(FILE *stream, const char *path)
{
    if (stream != stdout && (ferror(stream) | fclose(stream) ||
                             (staged.part && rename(staged.part, staged.whole) != 0)))
        refuse("cannot write %s: %s; give -o another place", path, strerror(errno));
    free(staged.whole);
    staged.part = staged.whole = NULL;
}

void input_tell_limits(const struct trace *trace, const char *path)
{
    const struct trace_summary *summary = trace_summary(trace);
    const Pb__Facts *facts = summary->facts;
    if (facts->excerpt)
        tell("%s holds the end of a run, from call %" PRIu64 " on", path,
             facts->excerpt->first_call);
    /* A file that was cut short also lacks its ending, which says nothing about the program. */
    if (summary->ending == TRACE_KILLED && !facts->replayed && !trace_damage(trace))
        tell("%s: the program %s; `gpusync info` shows what it was doing", path,
             trace_describe_kill(summary));
    else if (summary->ending != TRACE_COMPLETE && !trace_damage(trace))
        tell("%s: %s", path,
             facts->replayed ? "the replay stopped early, so later calls are missing"
                             : ending_warnings[summary->ending]);
    if (facts->n_gaps == 1)
        tell("%s has a gap: %s: %s", path, facts->gaps[0]->subject, facts->gaps[0]->reason);
    else if (facts->n_gaps > 1)
        tell("%s has %zu gaps, the first at %s; `gpusync info` lists them", path, facts->n_gaps,
             facts->gaps[0]->subject);
}

enum status input_tell_damage(const char *damage, const char *path, enum status status)
{
    if (!damage)
        return status;
    tell("%s: %s", path, damage);
    return status == STATUS_OK ? STATUS_BAD_INPUT : status;
}

enum status input_close(struct trace *trace, const char *path, enum status status)
{
    status = input_tell_damage(trace_damage(trace), path, status);
    trace_close(trace);
    return status;
}

void output_refuse_if_in_use(const char *path, const char *output)
{
    struct stat old;
    if (stat(output, &old) != 0)
        return;
    if (!S_ISREG(old.st_mode))
        refuse("%s is not a plain file; give -o a file's name", output);
    if (paths_are_one_file(path, output))
        refuse("%s is the trace being read; give -o another name", output);
    if (trace_is_being_written(output))
        refuse("a program is recording into %s; give -o another name", output);
}
