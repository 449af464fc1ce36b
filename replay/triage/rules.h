/* The verdict that the evidence about one failure allows. */
#pragma once

#include "replay/triage/traits.h"
#include "replay/triage/triage.h"

/* They share a mask with the traits of the code that the failure depends on. */
enum clue {
    CLUE_DIFFERS = (TRAIT_ALL + 1) << 0,
    CLUE_CRASHES = CLUE_DIFFERS << 1,
    CLUE_HANGS = CLUE_DIFFERS << 2,
    CLUE_IN_BUILD = CLUE_DIFFERS << 3,
    CLUE_SLIGHT = CLUE_DIFFERS << 4,        /* the difference is of a size that rounding makes */
    CLUE_ONLY_RECORDED = CLUE_DIFFERS << 5, /* no replay shows it */
    CLUE_UNSTEADY = CLUE_DIFFERS << 6,      /* repeating or synchronising changes some result */
    CLUE_CURED = CLUE_DIFFERS << 7,         /* by synchronisation, beyond chance */
    CLUE_REPAIRED = CLUE_DIFFERS << 8,      /* by just what a warning asks for */
    CLUE_OPPOSED = CLUE_DIFFERS << 9,       /* another driver does not fail so */
    CLUE_OUTVOTED = CLUE_DIFFERS << 10, /* independent ones agree against it, and none with it */
    CLUE_GUARDED = CLUE_DIFFERS << 11,  /* guards and poison found nothing */
    CLUE_CLEARED = CLUE_DIFFERS << 12,  /* nor did Oclgrind */
    CLUE_GAP = CLUE_DIFFERS << 13,      /* the trace lacks something before the failure */
    CLUE_WARNING = CLUE_DIFFERS << 14,  /* it depends on a call with a warning... */
    CLUE_ORDER_WARNING = CLUE_DIFFERS << 15, /* ...which is about order */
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
