/* What `gpusync triage` shares with the commands that need a verdict. */
#pragma once

#include "triage/verdict/triage.h"

/* Shows its progress on stderr. */
struct triage triage_aloud(struct triage_options options);
