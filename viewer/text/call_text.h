/* A call as text for a person, or as JSON. One thread at a time may use this. */
#pragma once

#include "proto/call.h"
#include "viewer/walk.h"

/* One line, then indented ones for sources, logs and mapped memory. `location` and `names` may be
 * NULL. */
void call_put(text_buffer *text, const struct call *call, const named_array *names,
              const char *location, bool colour);

/* The members of an object, without its braces. */
void call_put_json(text_buffer *text, const struct call *call, const char *location);

/* Whether the parameter's constants apply to element `index`: in a list, only to the keys. */
static inline bool param_names_element(const struct param *param, size_t index)
{
    return param->passing != PASS_LIST || index % 2 == 0;
}

static inline bool param_is_text(const struct param *param)
{
    return param->type == TYPE_CHAR || param->passing == PASS_STRING ||
           param->passing == PASS_STRINGS;
}

/* Without a closing NUL. */
static inline size_t payload_text_size(const struct payload *payload)
{
    const char *bytes = payload->data;
    return payload->size - (payload->size && !bytes[payload->size - 1]);
}
