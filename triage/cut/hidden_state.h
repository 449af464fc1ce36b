/* What earlier work leaves outside any buffer or image, where no snapshot reaches. */
#pragma once

#include "model/dependencies.h"
#include "triage/cut/cut.h"

/* Adds a name for each such thing that the calls use. */
void find_hidden_state(const struct cut_options *options, const struct dependencies *dependencies,
                       string_list *names);
