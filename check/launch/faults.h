/* The rules on what happens inside a launch. docs/rules-launch.md explains each. */
#pragma once

#include "check/checker.h"
#include "model/execution/execution.h"

enum launch_rule {
    LAUNCH_RULE_DATA_RACE,
    LAUNCH_RULE_OUT_OF_BOUNDS,
    LAUNCH_RULE_UNINITIALISED_VALUE,
    LAUNCH_RULE_DIVERGENT_BARRIER,
    LAUNCH_RULE_UNDEFINED_OPERATION,
    LAUNCH_RULE_GRID_PAST_LIMIT,
    LAUNCH_RULE_DATA_IN_PADDING,
    LAUNCH_RULE_PACKED_STRIDE,
    LAUNCH_RULE_INTEGER_FOR_FLOAT,
    LAUNCH_RULE_SHORT_GRID,
    LAUNCH_RULE_MEDIUMP_RANGE,
    LAUNCH_RULE_SUBGROUP_SIZE,
    LAUNCH_RULE_CONTRACTION,
    LAUNCH_RULE_TYPE_ALIASING,
    LAUNCH_RULE_RESTRICT_ALIAS,
    LAUNCH_RULE_MISSING_COHERENT,
    LAUNCH_RULE_FIRST_NAN,
    LAUNCH_RULE_COUNT
};

/* Reports each fault of a launch that has run. */
void launch_report_faults(struct checker *checker, const struct traced_launch *launch);

/* "line 14" or "line 14 of common.h", not escaped. The caller frees it. */
char *source_line_name(struct source_line line);
