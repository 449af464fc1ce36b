/* What a program was doing when its trace ended. */
#pragma once

#include "proto/reader.h"
#include "viewer/open_calls.h"

struct unfinished {
    struct open_calls in_flight;
    ARRAY(struct call_note) pending; /* work not seen complete: only the oldest few */
    struct call_note last;           /* the last call to be entered; zero if there is none */
};

/* Reads the whole trace. */
struct unfinished unfinished_find(struct trace *trace);
void unfinished_free(struct unfinished *unfinished);
