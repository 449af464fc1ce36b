/* What `gpusync triage` prints. */
#pragma once

#include "triage/verdict/triage.h"

void verdict_print(const struct triage *triage);
