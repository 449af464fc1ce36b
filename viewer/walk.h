/* Reads a trace from its start with an inventory, and names the objects in each call. */
#pragma once

#include "model/inventory.h"
#include "proto/reader.h"
#include "viewer/text/put.h"

/* An object that a call's arguments or result refer to. */
struct named {
    enum object_kind kind;
    uint64_t word;
    const char *noun;
    uint64_t number;
    const char *label; /* a kernel's is its function; may be NULL, and may hold any byte */
    uint64_t created;  /* the call that made an OpenCL object */
};

typedef ARRAY(struct named) named_array;

struct walk {
    struct trace *trace;
    struct facts_cache *facts;
    struct inventory *inventory;
    /* These last until the next call. */
    struct call *call;
    const struct step *step;
    named_array names;
    /* Copies, since the call may end the objects. Nearly all fit in the array. */
    char labels[256];
    size_t labels_size;
    struct arena long_labels;
};

/* `facts` is as in accesses_collect(). */
struct walk walk_begin(struct trace *trace, struct facts_cache *facts, enum inventory_scope scope);
/* False at the end. */
bool walk_next(struct walk *walk);
void walk_end(struct walk *walk);

/* NULL if no name matches, or if `names` is NULL. */
static inline const struct named *named_find(const named_array *names, enum object_kind kind,
                                             uint64_t word)
{
    for (size_t i = 0; names && i < names->count; i++) {
        if (names->items[i].kind == kind && names->items[i].word == word)
            return &names->items[i];
    }
    return NULL;
}

/* `buffer 3 "particles"`. The noun and the label may be NULL. */
void put_name(text_buffer *text, const char *noun, uint64_t number, const char *label);

static inline void put_storage(text_buffer *text, const struct storage *storage)
{
    put_name(text, storage->noun, storage->number, storage->label);
}

/* "writes", "reads and writes", "maps". */
const char *access_verb(const struct access *access);
/* "bytes 0-255, storage block 2 (Cells)". */
void put_access_place(text_buffer *text, const struct access *access);

/* An object as a user spells it: "buffer 3", "buffer:3", a label, or a name in a shader. */
struct selector {
    const char *text;
    size_t noun_length; /* zero if it has no number */
    uint64_t number;
};

struct selector selector_parse(const char *text);
bool selector_matches(const struct selector *selector, const char *noun, uint64_t number,
                      const char *label);
bool selector_matches_access(const struct selector *selector, const struct access *access);
