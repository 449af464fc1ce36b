/* The contents of a buffer or image, on stdout. */
#pragma once

#include "check/report.h"
#include "viewer/contents/contents.h"
#include "viewer/contents/objects.h"
#include "viewer/contents/typed_data.h"

struct showing {
    const struct found *object;
    uint64_t call;
    const struct contents *contents;
    const char *driver; /* that replayed some of the contents, or NULL */
    const struct typed_list *typed_list;
    struct range rows; /* of each entry of `typed_list` */
    const struct report *report;
    bool is_replay; /* the trace itself is a replay's output */
};

/* The object's name, and where its bytes come from. */
void put_provenance(text_buffer *text, const struct showing *showing);

void show_print(const struct showing *showing);
void show_print_json(const struct showing *showing);
