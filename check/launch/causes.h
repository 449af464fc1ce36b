/* What is valid, but often not what the author meant. docs/rules-launch.md explains each rule. */
#pragma once

#include "check/checker.h"
#include "model/execution/execution.h"

/* Reports them as notes, for a launch that ran with `finds_causes`. */
void launch_report_causes(struct checker *checker, const struct traced_launch *launch);
