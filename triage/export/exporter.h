/* The state and the parts of an export. It goes through the trace twice. The first pass only learns
 * what later calls tell of each object, so that the second can name and type it from the start. */
#pragma once

#include <stdio.h>

#include "generated/cl.pb-c.h"
#include "model/access.h"
#include "proto/rewrite/edit.h"
#include "replay/cl/areas.h"
#include "replay/compare/lookup.h"
#include "replay/payloads.h"
#include "triage/export/export.h"
#include "triage/export/literal.h"

/* What the first pass learns of an object. */
struct object_info {
    const char *name; /* may be NULL, and may hold any byte */
    enum type type;   /* of its contents */
    bool is_used;     /* by a shader */
    bool needs_zeros; /* what a texture starts with may show in a result */
    /* Of an OpenCL program that includes files. */
    const Pb__ClNote *build;
    const char *options;
    uint64_t build_hash;
};

struct first_pass {
    ARRAY(struct object_info *) objects; /* in the order in which the objects are made */
    struct map layouts;                  /* of kernels' arguments, by their facts */
    struct arena arena;
};

struct object {
    struct variable *variable;
    struct object_info *info;
    uint32_t target;        /* of a query */
    uint64_t link;          /* the call that last linked a program */
    bool was_released_busy; /* commands on a memory object may have been running */
};

/* The exported program's memory for what a call read into, mapped or shared. */
struct host_array {
    struct cl_area area;       /* its origin is that call; the rest is for OpenCL */
    struct variable *variable; /* NULL if nothing in it can be compared */
    uint64_t start;            /* bytes into the variable */
    struct region region;
    struct variable *row_pitch, *slice_pitch; /* NULL unless the driver chooses them */
    enum type type;
    struct range_set undefined;  /* bytes of the packed rows that are not compared */
    struct variable *reconciled; /* see host_array_share() */
    bool is_pending;             /* an OpenCL command has yet to fill it */
};

enum topic { TOPIC_OTHER, TOPIC_OBJECTS, TOPIC_ARGUMENTS };

struct exporter {
    struct trace *trace;
    const struct export_options *options;
    struct export_result result;
    struct first_pass *first_pass;
    bool is_first_pass;
    bool zeroes_new_storage; /* as the replay did whose results are expected */
    struct model model;
    struct script script;

    struct result_lookup lookup;
    uint64_t steps; /* how many the trace has given */

    struct call *call;
    payload_index payloads;     /* its own; empty until it is needed */
    const char *args[MAX_ARGS]; /* code for its arguments; NULL leaves one to its descriptor */
    struct {
        enum topic topic;
        uint32_t thread;
        enum function_id function;
    } last; /* of the calls that have been emitted */

    struct map objects; /* see object_key() */
    size_t object_count;
    struct map host_arrays; /* by origin */
    struct map reusable;    /* variables, by a hash of what they hold */
    struct {
        FILE *file;
        const char *path; /* until the export has succeeded */
        struct variable *variable;
        uint64_t size;
        struct map offsets; /* by hash */
        struct variable *zeros[TYPE_COUNT];
        uint64_t inlined; /* how many elements are in the C file instead */
    } data;

    struct {
        struct map contexts;                /* by recorded handle; see gl/contexts.c */
        struct map groups;                  /* a context's variable, by the model's id */
        struct map surfaces;                /* by recorded handle */
        struct map bound_apis;              /* by thread */
        struct map made_current;            /* by thread: what it has made current */
        const struct made_current *current; /* in the exported program */
        struct map pointer_calls;           /* by slot; see gl/arrays.c */
        bool in_primitive;
    } gl;
    struct {
        struct variable *status;
        struct cl_areas areas;  /* the host arrays whose addresses are in use */
        uint64_t latest_area;   /* the origin of the last to be added */
        ARRAY(uint64_t) queues; /* recorded */
        bool has_fine_svm;
        struct map awaited;       /* an event's variable, by the call that set a callback */
        struct map awaited_roots; /* counts of the deferred blocking commands, by their root */
        struct map waits;         /* the count that a thread's command is in, by thread */
    } cl;
};

#define TEXT(...) script_text(&exporter->script, __VA_ARGS__)
#define NUMBER(number) script_number(&exporter->script, (int64_t)(number))
#define EMIT(...) script_emit(&exporter->script, __VA_ARGS__)

/* export.c */

/* Ends the export after the present call. Only the first reason counts. */
void export_refuse(struct exporter *exporter, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* objects.c. The kinds are those of the descriptors. */

/* A variable for the present call's site. */
struct variable *export_variable(struct exporter *exporter, const char *type, const char *label,
                                 const char *noun);
/* `noun` may be NULL for the kind's own. */
struct object *object_create(struct exporter *exporter, enum object_kind kind, uint64_t recorded,
                             const char *noun);
/* NULL if there is none. */
struct object *object_find(struct exporter *exporter, enum object_kind kind, uint64_t recorded);
void object_forget(struct exporter *exporter, enum object_kind kind, uint64_t recorded);
/* The object's variable, or zero. Refuses the export if the trace never made it. */
const char *object_code(struct exporter *exporter, enum object_kind kind, uint64_t recorded);
const char *object_type(enum object_kind kind);
/* All zero if there is no such object. */
const struct object_info *object_info_of(struct exporter *exporter, enum object_kind kind,
                                         uint64_t recorded);
/* Sets the name and the type unless they are known. Ignores NULL and TYPE_VOID. */
void object_learn(struct exporter *exporter, struct object *object, const char *name,
                  enum type type);

/* arguments.c */

/* Does nothing if the function lacks the argument. */
void export_pass(struct exporter *exporter, enum arg_key key, const char *code);
const char *export_argument(struct exporter *exporter, int arg);
/* The present call as an expression. */
const char *export_invocation(struct exporter *exporter);
/* The same as a statement, with what it makes in new variables and its status checked. */
void export_by_descriptor(struct exporter *exporter, const char *noun);
/* Assigns an expression that sets the OpenCL status, and checks that. */
void export_with_status(struct exporter *exporter, const struct variable *target, const char *code);
/* Passes the text in place of the strings of argument `key`. */
void export_pass_source(struct exporter *exporter, enum arg_key key, const text_buffer *source,
                        const char *label);

/* data.c */

struct data {
    const void *bytes;
    uint64_t size;
    enum type type; /* TYPE_VOID if unknown */
    const char *label, *noun;
    bool is_lasting; /* it is needed beyond the next statement */
};

/* Code for a pointer, and the size of what it counts in. */
struct pointer {
    const char *code;
    size_t unit;
    enum type type; /* TYPE_VOID if it is not that of the data */
    bool is_const;
};

struct pointer data_pointer(struct exporter *exporter, struct data data);
const char *pointer_plus(struct exporter *exporter, struct pointer pointer, uint64_t offset);
/* An array for `size` bytes. */
struct variable *data_array(struct exporter *exporter, uint64_t size, enum type type,
                            const char *label, const char *noun);
/* Writable, so that they take no room in the program's file. */
struct variable *data_zeros(struct exporter *exporter, uint64_t size, enum type type);
/* The type itself if it divides the size; for TYPE_VOID, the widest likely one. */
enum type data_type(enum type type, uint64_t size);
/* Passes the upload of argument `key`, laid out as the region. `data` gives all but its bytes. */
void export_pass_upload(struct exporter *exporter, enum arg_key key, struct region region,
                        struct data data);
/* Returns whether all of the data file, if there is one, has been written. */
bool data_file_close(struct exporter *exporter);
/* The payload's bytes; NULL after export_refuse(). */
const void *export_load(struct exporter *exporter, struct payload *payload);

/* host_arrays.c */

typedef ARRAY(struct range) range_list;

/* For the present call. */
struct host_array *host_array_open(struct exporter *exporter, struct variable *variable,
                                   struct region region, enum type type);
/* The same, with a pointer variable that the call is to set. */
struct host_array *host_array_map(struct exporter *exporter, struct region region, enum type type,
                                  const char *label);
void host_array_destroy(void *host);
const char *host_array_pointer(struct exporter *exporter, const struct host_array *host);
/* Where byte `offset` of the packed rows is. */
const char *host_array_place(struct exporter *exporter, const struct host_array *host,
                             uint64_t offset);
/* Adds the range in pieces that each lie together in memory. */
void host_array_add_rows(const struct host_array *host, struct range range, range_list *pieces);
/* The widest type, up to the array's own, that neither the payload nor a piece cuts through. */
enum type host_array_type_of(const struct host_array *host, const struct payload *payload,
                             const range_list *pieces);
/* False after export_refuse(). */
bool host_array_holds(struct exporter *exporter, const struct host_array *host,
                      const struct payload *payload);
/* The program's forms of host_region_share() and replay_reconcile_host_region(). */
void host_array_share(struct exporter *exporter, struct host_array *host);
void host_array_reconcile(struct exporter *exporter, const struct host_array *host,
                          struct range range);
/* Copies the payload's bytes into the host array. */
void host_array_write(struct exporter *exporter, const struct host_array *host,
                      struct payload *payload);
/* Repeats the host's writes among the call's payloads `first` to `end`. */
void host_arrays_write(struct exporter *exporter, size_t first, size_t end);

/* checks.c: checks what the call brought to the host. */
void host_arrays_check(struct exporter *exporter);

/* Each API's part in a call: before the model sees it, after that, and after its payloads. */

void export_gl_call(struct exporter *exporter);
void export_gl_returned(struct exporter *exporter);
void export_cl_call(struct exporter *exporter);
void export_cl_returned(struct exporter *exporter);
void export_cl_finished(struct exporter *exporter);
void export_cl_finish_queues(struct exporter *exporter, const char *comment);

/* cl.c: for each entry and return. Refuses the export if a call that is not deferred may not be
 * emitted before those of other threads that are. */
void export_cl_check_order(struct exporter *exporter, bool is_deferred);

/* gl/contexts.c */
void export_window_call(struct exporter *exporter);
/* Makes the context of the call's thread current. False if it has none. */
bool export_use_context(struct exporter *exporter);
void export_gl_check_errors(struct exporter *exporter);
/* Both are about the current context's surfaces. What covered a window decides its pixels, and a
 * pbuffer starts with any. */
void export_note_drawing(struct exporter *exporter);
bool export_reads_unknown_pixels(const struct exporter *exporter);

/* gl/arrays.c: at a call that sets a client array, and before a draw from client arrays. */
void export_note_pointer(struct exporter *exporter, const struct gl_context *context);
void export_point_arrays(struct exporter *exporter, const struct gl_context *context,
                         struct payload *upload);

/* gl/texels.c. The first two come before the model sees a call, and the second only for a read. */
void export_find_zeroed_textures(struct exporter *exporter);
void export_leave_out_texels(struct exporter *exporter, struct host_array *host,
                             bool is_compressed);
/* After each statement, in case it gives a texture or a renderbuffer storage without contents. */
void export_zero_storage(struct exporter *exporter, const struct gl_context *context);

/* gl/programs.c. Returns true if the call has been emitted. */
bool export_gl_program_call(struct exporter *exporter, const struct gl_context *context);

/* cl/memory.c, cl/programs.c. The same. */
bool export_cl_memory_call(struct exporter *exporter);
bool export_cl_program_call(struct exporter *exporter);

/* cl/includes.c: appends the source with the files that it includes in place. */
void export_expand_includes(struct exporter *exporter, const struct object_info *info,
                            const char *source, text_buffer *expanded);
