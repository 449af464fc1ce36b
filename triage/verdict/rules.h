/* The verdict that the evidence about one failure allows. */
#pragma once

#include "triage/verdict/code_properties.h"
#include "triage/verdict/triage.h"

/* What holds for a failure. These share a mask with the properties of the code that the failure
 * depends on. */
enum condition {
    CONDITION_DIFFERS = 1 << 8,
    CONDITION_CRASHES = 1 << 9,
    CONDITION_HANGS = 1 << 10,
    CONDITION_IN_BUILD = 1 << 11,
    CONDITION_SLIGHT = 1 << 12,         /* the difference is of a size that rounding makes */
    CONDITION_ONLY_RECORDED = 1 << 13,  /* no replay shows it */
    CONDITION_UNSTEADY = 1 << 14,       /* repeating or synchronising changes some result */
    CONDITION_CURED = 1 << 15,          /* by synchronisation, beyond chance */
    CONDITION_REPAIRED = 1 << 16,       /* by just what a warning asks for */
    CONDITION_OTHER_PASSES = 1 << 17,   /* another driver does not fail so */
    CONDITION_SHARED = 1 << 18,         /* an independent driver fails in the same way */
    CONDITION_OUTVOTED = 1 << 19,       /* independent drivers agree against it, and none with it */
    CONDITION_PROBES_CLEAN = 1 << 20,   /* guards and poison found nothing */
    CONDITION_OCLGRIND_CLEAN = 1 << 21, /* nor did Oclgrind */
    CONDITION_GAP = 1 << 22,            /* the trace lacks something before the failure */
    CONDITION_WARNING = 1 << 23,        /* it depends on a call with a warning... */
    CONDITION_ORDER_WARNING = 1 << 24,  /* ...which is about order */
    CONDITION_INITIALISED = 1 << 25,    /* Oclgrind saw no uninitialised value */
    CONDITION_OPTIMISED = 1 << 26,      /* its results change if it does not optimise */
};

struct verdict_rule {
    unsigned present; /* all of these */
    unsigned absent;  /* and none of these */
    enum verdict verdict;
    const char *reason;
    const char *next_step; /* NULL for a conclusive verdict */
};

/* Never NULL. */
const struct verdict_rule *verdict_rule_for(unsigned conditions);
