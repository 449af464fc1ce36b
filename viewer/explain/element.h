/* An element of a buffer or a pixel of an image, and its values. */
#pragma once

#include "model/execution/explanation/explanation.h"
#include "viewer/contents/objects.h"
#include "viewer/contents/typed_data.h"

/* One row of a table, or some of its fields. Zero is none. */
struct chosen_element {
    struct found object;
    struct walk walk; /* whose inventory has the layout */
    struct typed_list typed_list;
    const struct typed_data *typed;
    uint64_t row;
    struct range fields;
};

/* From text such as `sums[5]`, `buffer:2[5].x` or `texture:1[3,4]`. Returns NULL, or an error that
 * the caller frees. Either way the caller frees the element. */
char *element_choose(struct chosen_element *element, struct trace *trace, struct facts_cache *facts,
                     const char *text, uint64_t call);
/* The same for a byte of a storage's root. False if the trace has no such byte. */
bool element_choose_at(struct chosen_element *element, struct trace *trace,
                       struct facts_cache *facts, struct root_bytes byte, uint64_t call);
void element_free(struct chosen_element *element);

/* Asks about the element as it was after the call. */
struct explanation element_question(const struct chosen_element *element, uint64_t call);

/* Adds `object`, `element`, `value`, `fields` and `neighbours`. */
void element_add_json(json_t *object, const struct chosen_element *element,
                      const struct explanation *explanation);
