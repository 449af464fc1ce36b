/* An explanation as JSON, which docs/explain.md describes, and that as text for a terminal. */
#pragma once

#include "viewer/explain/element.h"

/* Gives each source that a step lies in a number. */
typedef ARRAY(const Pb__SourceFile *) step_sources;

/* `element` is NULL for a fault, and `sources` may be NULL. */
json_t *explanation_json(const struct explanations *explanations,
                         const struct explanation *explanation,
                         const struct chosen_element *element, step_sources *sources);

/* steps.c: one for each run of a line. */
json_t *steps_json(const struct explanations *explanations, const struct kernel *kernel,
                   const struct journal *journal, step_sources *sources);
/* Adds `call`, `function`, `invocation`, `shader_line` and `is_host`. */
json_t *writer_add_json(json_t *object, const struct explanations *explanations,
                        struct writer writer);
json_t *invocation_json(const uint64_t id[3]);

/* text.c: of an element. */
void put_explanation(text_buffer *text, const json_t *explanation);
