/* The facts that a compiled source gives: each resource or argument is followed to the
 * instructions that touch it. */
#pragma once

#include "shader/facts.h"
#include "shader/module/module.h"

/* If the source cannot be compiled they hold only the `failure`, or are NULL if no reason is known.
 * As source_compile(), only for the analysis process. */
Pb__SourceFacts *source_facts(const Pb__Source *source);

/* `source` gives the settings, and a kernel's build options or a shader's entry point, which stands
 * for all of them if it is empty. NULL if `module` is NULL, is cut short or lacks the entry point.
 */
Pb__SourceFacts *module_facts(const struct module *module, const Pb__Source *source);
