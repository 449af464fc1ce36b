/* What the interpreter says of one participant's results: which launches are valid, and which bytes
 * lie outside what the specification allows. */
#pragma once

#include "check/launch/sanitizer.h"
#include "triage/verdict/experiments/runs.h"

struct launch_record {
    struct call_mark call;
    const struct kernel *kernel; /* the recording's, whatever this driver's macros make of it */
    uint64_t bytes;              /* of the storage that it may touch */
    double seconds;              /* in the interpreter */
    bool is_preferred;
    bool has_rival;      /* as in struct traced_launch */
    bool has_other_code; /* than in the recording, by this driver's macros or its lack of doubles */
    bool is_examined;    /* in full */
    bool is_out_of_time; /* the time ran out before its end */
    bool is_too_long;    /* the same, after some of its work-groups */
    bool is_judged;      /* on this participant's own inputs, and some outputs were compared */
    bool is_faulty;    /* it has a fault, or may have one; or the driver may have run other code */
    bool is_unsafe;    /* it may go out of bounds, diverge at a barrier or never end */
    bool may_corrupt;  /* memory that is not its own */
    bool is_endless;   /* as far as the interpreter followed it */
    bool loses_bounds; /* of some numbers that it stores, as chaos does */
    bool has_unproven_fault; /* that is certain, but for what the driver may have compiled */
    bool may_spin;           /* on another invocation, which no driver need let run */
};

/* Accepts NULL. */
static inline bool launch_is_valid(const struct launch_record *launch)
{
    return launch && launch->is_examined && !launch->is_faulty;
}

/* A result with a value that is not allowed. */
struct mismatch {
    struct compared_result result; /* without its `storage` */
    struct storage storage;
};

/* Why a readback could well be wrong and pass. */
enum vagueness {
    VAGUE_LOOSE = 1 << 0, /* much of it is open, or loosely bounded */
    VAGUE_OPEN = 1 << 1,  /* some of it is open */
    VAGUE_WIDE = 1 << 2,  /* some of it has bounds that tell nothing */
};

struct judgement {
    struct checker *checker;  /* has the findings inside launches */
    struct coverage coverage; /* of the first file */
    struct map launches;      /* struct launch_record, by call */
    struct map judged_kernels;
    ARRAY(struct mismatch) mismatches; /* of each storage's readbacks, only the first */
    struct map vague;                  /* enum vagueness, by the origin of a readback */
    /* The first launch of each kind, or zero. */
    struct call_mark unbound_launch;  /* it uses `unbound_name` with nothing bound */
    struct call_mark unlikely_launch; /* its free results are too unlike the interpreter's */
    const char *unbound_name;
    uint64_t bytes_compared;
    bool is_begun;
    struct arena arena;
};

/* The operation of a kernel that lets its results differ most. */
struct kernel_imprecision {
    struct imprecision imprecision;
    struct call_mark call;
    uint32_t shader_line;
    const char *text;
    bool has_atomic_order;
};

struct judgement *judgement_create(const struct triage_state *state);
void judgement_destroy(struct judgement *judgement); /* accepts NULL */

struct judgement_limits {
    double seconds;
    bool only_snapshots; /* no launch between them runs */
};

/* Adds what the recording shows, or a replay's output with its uploads. `name` is for progress. */
void judgement_add(struct triage_state *state, struct judgement *judgement, const char *name,
                   const char *path, struct judgement_limits limits);

/* NULL for a call that launches nothing, or that the judgement did not reach. */
static inline const struct launch_record *judgement_launch(const struct judgement *judgement,
                                                           uint64_t call)
{
    return map_get(&judgement->launches, call);
}

/* Whether any launch of the kernel was judged. */
bool judgement_has_kernel(const struct judgement *judgement, const struct kernel *kernel);
uint64_t judgement_launches_judged(const struct judgement *judgement);

/* The earliest in the trace, or NULL. */
const struct mismatch *judgement_first_mismatch(const struct judgement *judgement);

struct named_value {
    char *element; /* not escaped; the caller frees it */
    struct short_text expected, actual;
};

/* By the layout that a shader of the trace gave the storage. */
struct named_value mismatch_name(const struct mismatch *mismatch, struct trace *trace,
                                 struct facts_cache *facts);

struct verdict_value mismatch_value(const struct mismatch *mismatch,
                                    const struct named_value *named);

/* `data[5] in buffer 1 "data" is 9, not 5 (4 of 256 bytes are not allowed)` */
const char *mismatch_describe(struct triage_state *state, const struct mismatch *mismatch);
