/* The verdict that the evidence about one failure allows. */
#pragma once

#include "triage/verdict/traits.h"
#include "triage/verdict/triage.h"

/* They share a mask with the traits of the code that the failure depends on. */
enum clue {
    CLUE_DIFFERS = 1 << 8,
    CLUE_CRASHES = 1 << 9,
    CLUE_HANGS = 1 << 10,
    CLUE_IN_BUILD = 1 << 11,
    CLUE_SLIGHT = 1 << 12,        /* the difference is of a size that rounding makes */
    CLUE_ONLY_RECORDED = 1 << 13, /* no replay shows it */
    CLUE_UNSTEADY = 1 << 14,      /* repeating or synchronising changes some result */
    CLUE_CURED = 1 << 15,         /* by synchronisation, beyond chance */
    CLUE_REPAIRED = 1 << 16,      /* by just what a warning asks for */
    CLUE_OPPOSED = 1 << 17,       /* another driver does not fail so */
    CLUE_ALLIED = 1 << 18,        /* an independent one does */
    CLUE_OUTVOTED = 1 << 19,      /* independent ones agree against it, and none with it */
    CLUE_GUARDED = 1 << 20,       /* guards and poison found nothing */
    CLUE_CLEARED = 1 << 21,       /* nor did Oclgrind */
    CLUE_GAP = 1 << 22,           /* the trace lacks something before the failure */
    CLUE_WARNING = 1 << 23,       /* it depends on a call with a warning... */
    CLUE_ORDER_WARNING = 1 << 24, /* ...which is about order */
    CLUE_INITIALISED = 1 << 25,   /* Oclgrind saw no uninitialised value */
    CLUE_OPTIMISED = 1 << 26,     /* its results change if it does not optimise */
};

struct ruling {
    unsigned present; /* all of these */
    unsigned absent;  /* and none of these */
    enum verdict verdict;
    const char *reason;
    const char *next_step; /* NULL for a verdict that settles the matter */
};

/* Never NULL. */
const struct ruling *ruling_for(unsigned clues);
