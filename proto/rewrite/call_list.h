/* A small trace, held in memory to be changed. */
#pragma once

#include "proto/reader.h"
#include "proto/rewrite/edit.h"

/* The calls are whole and in order of entry, with all their payloads loaded. */
struct call_list {
    call_array calls;
    Pb__Facts *facts;
    struct arena arena;
};

/* A call that never returned counts as one that did. `facts` is NULL if the file cannot be read. */
struct call_list call_list_read(const char *path);
void call_list_free(struct call_list *list);

/* NULL if there is none. */
struct call *call_list_find(const struct call_list *list, uint64_t number);
/* Gives the call the next number. The result lasts until the list changes. */
struct call *call_list_add(struct call_list *list, struct call call);
/* The other calls keep their numbers. */
void call_list_remove(struct call_list *list, const struct call *call);

/* Replaces the file. Returns 0 or an errno. */
int call_list_write(const struct call_list *list, const char *path);
