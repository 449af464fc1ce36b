#include "triage/verdict/rules.h"

#define ASK_ELSEWHERE                                                                             \
    "have `gpusync replay FILE -o RESULTS` run on another vendor's driver, and give triage both " \
    "files"

/* The first that fits decides. Whatever in the program could explain a failure comes before the
 * rules that blame a driver for it, except that a repair which is shown to work comes first. */
static const struct verdict_rule verdict_rules[] = {
    {CONDITION_REPAIRED, 0, VERDICT_APPLICATION,
     "A replay fails without that repair, and never with it.", NULL},
    {CONDITION_GAP, 0, VERDICT_INCONCLUSIVE,
     "The trace lacks something before that call, so a replay may not do what the program did.",
     "see `gpusync info` for what is missing, and record again without it"},
    {CONDITION_CURED, CONDITION_ORDER_WARNING, VERDICT_DRIVER,
     "Synchronisation that should change nothing cures it every time.", NULL},
    {CONDITION_CRASHES | CONDITION_IN_BUILD | CONDITION_OTHER_PASSES, CONDITION_ONLY_RECORDED,
     VERDICT_DRIVER, "It crashes while compiling code that another driver compiles.", NULL},
    {CONDITION_SLIGHT | CODE_INEXACT, CONDITION_UNSTEADY, VERDICT_PRECISION,
     "Each driver is repeatable, synchronisation changes nothing, and the code uses operations "
     "that "
     "drivers may round differently.",
     NULL},
    {CONDITION_WARNING, 0, VERDICT_INCONCLUSIVE, "What the checker warns of could be the cause.",
     "fix what the warning names, and record again"},
    {CONDITION_HANGS | CODE_LOOPS, CONDITION_OCLGRIND_CLEAN, VERDICT_INCONCLUSIVE,
     "The code has a loop that may never end, or may only be slow.",
     "check the loop's condition; if it does end, raise --timeout"},
    {CODE_ATOMIC_ORDER, 0, VERDICT_INCONCLUSIVE,
     "The order of atomic operations, which no driver promises, could be the cause.",
     "make the result independent of that order, as by sorting it, and record again"},
    {CODE_MAY_RACE, CONDITION_OCLGRIND_CLEAN, VERDICT_INCONCLUSIVE,
     "A race between invocations, as on shared memory or at a divergent barrier, or an access out "
     "of "
     "bounds could be the cause, and no tool has ruled that out.",
     "check that all invocations reach a barrier between one's write and another's read; for "
     "OpenCL, install Oclgrind or give it longer with --timeout"},
    {CONDITION_ONLY_RECORDED, 0, VERDICT_INCONCLUSIVE, "No replay shows the same.",
     "run triage where the program ran, with --driver naming that device and a larger --repeat"},
    {CONDITION_DIFFERS | CODE_INEXACT, 0, VERDICT_INCONCLUSIVE,
     "The code uses operations that drivers may round differently, and it may amplify that.",
     "if the computation is stable, give the first bad call fixed inputs and record that alone"},
    {CONDITION_SLIGHT | CODE_ROUNDS, 0, VERDICT_INCONCLUSIVE,
     "The difference is small enough to come from a conversion or the order of a sum.",
     "if it is acceptable, allow it with --ulp, --abs or --rel"},
    {CONDITION_DIFFERS | CODE_UNSPECIFIED, 0, VERDICT_INCONCLUSIVE,
     "The code uses something that is left to the driver: rasterisation, the size of a work-group, "
     "a "
     "driver's macro, padding behind a cast, or a division, shift, conversion or 24-bit product of "
     "what may be out of range.",
     "take that out of the first bad call's code, and record again"},
    {CONDITION_DIFFERS | CODE_SCRATCH, CONDITION_INITIALISED, VERDICT_INCONCLUSIVE,
     "Local memory or a private array that is read before it is written could be the cause, and "
     "Oclgrind has not ruled that out.",
     "write all of it at the start of the kernel, and record again"},
    {CONDITION_OPTIMISED, 0, VERDICT_INCONCLUSIVE,
     "Optimising changes Oclgrind's results too, which points to an undefined operation such as "
     "signed overflow.",
     "look for one in that kernel; unsigned arithmetic may wrap, and signed may not"},
    {0, CONDITION_PROBES_CLEAN, VERDICT_INCONCLUSIVE,
     "No driver could run the trace with guards and poison.",
     "install a software driver that can replay it, or raise --timeout"},
    {CONDITION_CRASHES | CONDITION_OCLGRIND_CLEAN, CONDITION_SHARED, VERDICT_DRIVER,
     "Guards and Oclgrind find no fault in the kernels.", NULL},
    {CONDITION_OUTVOTED, 0, VERDICT_DRIVER, "Independent drivers agree against it.", NULL},
    {0, 0, VERDICT_INCONCLUSIVE, "Too few independent drivers agree to say which is right.",
     ASK_ELSEWHERE},
};

const struct verdict_rule *verdict_rule_for(unsigned conditions)
{
    const struct verdict_rule *rule = verdict_rules;
    while ((conditions & rule->present) != rule->present || conditions & rule->absent)
        rule++;
    return rule;
}
