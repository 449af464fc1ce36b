/* What `gpusync triage` shares with the commands that need a verdict. */
#pragma once

#include "triage/verdict/triage.h"

/* As triage_run(), and shows the progress on stderr. */
struct triage triage_with_progress(const struct triage_options *options);
