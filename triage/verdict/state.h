/* The state of one triage, which all its parts share. */
#pragma once

#include <inttypes.h>

#include "model/dependencies.h"
#include "triage/verdict/experiments/runs.h"
#include "triage/verdict/judgement.h"
#include "triage/verdict/triage.h"

enum participant_kind { PARTICIPANT_DEVICE, PARTICIPANT_FILE, PARTICIPANT_RECORDING };

/* Something that gives results for one API of the trace. */
struct participant {
    enum participant_kind kind;
    const char *name;
    const char *make; /* the same for all releases and back ends of one driver */
    enum family family;
    struct device_choice choice;
    bool on_cpu;
    bool is_named;
    bool is_recorded;         /* the program ran on it, in this very version */
    bool has_several_drivers; /* of a recording */
    bool is_suspect;          /* the others only give a second opinion, and are never blamed */

    struct early_run early; /* its first plain run, until that is needed */
    struct early_run early_snapshots;
    struct run first;
    struct run outlier;  /* a repeat that is unlike the first, if there was one */
    struct run snapshot; /* the first with snapshots, and a finish after all work */
    struct run synced;   /* with only that finish */
    unsigned runs;       /* plain runs, and how many of them were unlike the first */
    unsigned outliers;
    unsigned runs_unlike_synced;
    bool has_wrong_launch;
    bool is_cured;               /* of a failure, by synchronisation */
    struct judgement *judgement; /* never NULL; of a device, on its snapshots */
    struct judgement *plain;     /* of a plain run that is unlike `snapshot`, or NULL */
};

/* A finding of the checker or the interpreter. A suppressed one blames nobody, but still keeps
 * blame off a driver. */
struct program_finding {
    const struct finding *finding;
    const struct kernel *kernel; /* NULL for the checker's */
    bool is_told;                /* it is not suppressed */
    size_t conclusion;           /* one more than the position of its fault, or 0 */
};

/* What guards or poison have shown. */
enum probe_result { PROBE_NOT_RUN, PROBE_PARTLY_CLEAN, PROBE_CLEAN, PROBE_FAULTY };

struct triage_state {
    const struct triage_options *options;
    const struct trace_summary *summary;
    struct triage result;
    conclusion_list conclusions; /* of any verdict, in the order in which they were reached */
    struct dependencies dependencies;
    ARRAY(uint64_t) readbacks;    /* the origin of each */
    struct map read_back;         /* the commands that any of them depends on, by call */
    bool has_unread_output;       /* some launch may write bytes that no readback depends on */
    const char *unfinished_file;  /* the first of the results that did not reach the end, or NULL */
    struct call_mark failed_work; /* the first that the recorded driver refused, or zero */
    const char *both_drivers;     /* a name for the two recorded ones together; NULL until needed */
    uint64_t storage_bytes;       /* of all that the trace touches */
    struct code_cache code;
    struct map imprecisions; /* struct kernel_imprecision, by kernel */
    struct judgement *recording;
    ARRAY(struct program_finding) findings;
    struct map finding_keys;
    struct checker *unsuppressed; /* NULL unless some finding is suppressed */
    ARRAY(struct participant) participants;

    double seconds; /* the budget */
    double deadline;
    bool is_cut_short;      /* an experiment was left out, for the time or an interrupt */
    double longest_seconds; /* of the suspects' runs that finished */
    const struct participant *wrong_unoptimised; /* the last seen to be, which is not tried again */
    unsigned min_timeout;
    enum probe_result guards;
    enum probe_result poison;
    bool has_sought_pointers, has_doubtful_pointers;
};

/* Escaped, and lasts as long as the result. */
const char *triage_text(struct triage_state *state, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Both append to the triage's result. `participant` may be NULL. */
void triage_add_row(struct triage_state *state, const struct participant *participant,
                    const char *experiment, unsigned runs, const char *result);
#define TRIAGE_NOTE(state, ...) ARRAY_PUSH(&(state)->result.notes, triage_text(state, __VA_ARGS__))

/* Both fill in the location and the kernel of the conclusion's call. */
struct conclusion triage_locate(struct triage_state *state, struct conclusion conclusion);
void triage_conclude(struct triage_state *state, struct conclusion conclusion);

/* The first conclusion with that verdict, and unless `participant` is NULL about it; or NULL. */
const struct conclusion *triage_find(const struct triage_state *state, enum verdict verdict,
                                     const struct participant *participant);

/* The device that made the recording, or NULL if it is not here. */
struct participant *triage_recorded_device(const struct triage_state *state, enum family family);

/* Whether the interpreter ran all of it, on anyone's inputs. */
bool launch_is_examined(const struct triage_state *state, uint64_t call);
bool launches_are_examined(const struct triage_state *state, uint64_t last_call);

/* Asked before each experiment. If so, the verdict will say that something was left out. */
bool triage_must_stop(struct triage_state *state);

void triage_tell_progress(const struct triage_state *state, const char *driver,
                          const char *experiment, const char *kernel);

/* "call 12 clEnqueueNDRangeKernel of kernel blur" */
const char *call_describe(struct triage_state *state, struct call_mark call);

/* Zero if the tables lack the function. */
struct call_mark call_mark_named(uint64_t number, const char *function, uint32_t site);

static inline enum family family_of_call(struct call_mark call)
{
    return call.function < FUNCTION_COUNT ? family_of(functions[call.function].api) : FAMILY_COUNT;
}
