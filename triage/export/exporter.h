/* The state and the parts of an export, which prints the steps of replay/steps. It goes through
 * the trace twice. The first pass only learns what later calls tell of each object, so that the
 * second can name and type it from the start. */
#pragma once

#include <stdio.h>

#include "model/access.h"
#include "model/compare/lookup.h"
#include "model/execution/result_writes.h"
#include "model/payload_index.h"
#include "proto/rewrite/edit.h"
#include "replay/steps/lowering.h"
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
    bool needs_files; /* they cannot be put into its source */
};

struct asked_readback {
    uint64_t key; /* in `results` */
    struct range range;
};

/* See leftovers.c. */
struct leftovers {
    bool are_possible;  /* by now, in the first pass */
    bool need_zeros;    /* the interpreter could not tell of some */
    struct map results; /* struct result_writes, by result_key() */
    ARRAY(struct asked_readback) readbacks;
    access_array accesses;
};

struct first_pass {
    struct leftovers leftovers;
    ARRAY(struct object_info *) objects; /* in the order in which the objects are made */
    struct map layouts;                  /* of kernels' arguments, by their facts */
    ARRAY(struct host_block *) blocks;   /* of each HOST_PROGRAM region, in order */
    struct range_tree live_blocks;
    struct map written_sources; /* the origins of regions with `contents` that the host writes */
    struct map outcomes;        /* see threads.c */
    bool stores_pointers;       /* see trace_stores_pointers() */
    bool relocates;             /* the program translates pointers, there or in arguments */
    struct arena arena;
};

struct object {
    struct variable *variable;
    struct object_info *info;
    uint64_t link; /* the call that last linked a program */
};

/* The `user` of a struct host_region. */
struct host_array {
    struct variable *variable;                /* NULL for constant contents */
    uint64_t start;                           /* bytes into the variable */
    struct variable *row_pitch, *slice_pitch; /* NULL unless the driver chooses them */
    struct variable *baseline;                /* NULL until its first STEP_BASELINE */
    struct host_block *block;                 /* NULL unless it is HOST_PROGRAM */
    enum type type;
};

struct made_queue {
    uint64_t name; /* which a later queue may get too */
    uint64_t call;
};

enum topic { TOPIC_OTHER, TOPIC_OBJECTS, TOPIC_ARGUMENTS };

struct exporter {
    struct trace *trace;
    const struct export_options *options;
    struct export_result result;
    struct first_pass *first_pass;
    bool is_first_pass;
    bool expects_replay;     /* the results to expect are those of a replay */
    bool zeroes_new_storage; /* as a replay does */
    struct model model;
    struct script script;

    struct result_lookup lookup;
    uint64_t steps; /* how many the trace has given */

    struct trace_lowering *lowering;
    struct call *call;                  /* the recorded call whose steps are being printed */
    const struct lowered_call *lowered; /* the call that is being printed */
    const char *args[MAX_ARGS];         /* code for its arguments; NULL leaves one to its kind */
    bool has_departed;                  /* later results may differ on a driver that is right */
    struct {
        enum topic topic;
        uint32_t thread;
        enum function_id function;
    } last; /* of the calls that have been emitted */

    struct map objects; /* see object_key() */
    size_t object_count;
    size_t block_count;
    struct map reusable; /* variables, by a hash of what they hold */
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
        struct map groups;                  /* a context's variable, by the model's id */
        struct map made_current;            /* by thread: what it has made current */
        const struct made_current *current; /* in the exported program */
    } gl;
    struct {
        struct variable *status;
        ARRAY(struct made_queue) queues; /* less some that have been released */
        bool has_released_queue;
        struct map deletions; /* a variable, by the call that began to watch */
        struct map binaries;  /* a variable, by the call that kept it */
        bool writes_files;
        bool has_chosen_command_buffers;
    } cl;
};

#define TEXT(...) script_text(&exporter->script, __VA_ARGS__)
#define NUMBER(number) script_number(&exporter->script, (int64_t)(number))
#define EMIT(...) script_emit(&exporter->script, __VA_ARGS__)

/* export.c */

/* Ends the export after the present call. Only the first reason counts. */
void export_refuse(struct exporter *exporter, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* threads.c: has all the calls printed, in the order in which one thread can make them. */
void export_calls(struct exporter *exporter);

/* steps.c */

extern const struct step_taker export_step_taker;
/* Both set `call`. `recorded` is the call of the trace whose results are checked. */
void export_entry(struct call_lowering *lowering);
void export_return(struct call_lowering *lowering, const struct call *recorded);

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
/* That of the next object to be made. */
const struct object_info *object_next_info(struct exporter *exporter);
/* Sets the name and the type unless they are known. Ignores NULL and TYPE_VOID. */
void object_learn(struct exporter *exporter, struct object *object, const char *name,
                  enum type type);

/* arguments.c */

/* Does nothing if the function lacks the argument. */
void export_pass(struct exporter *exporter, enum arg_key key, const char *code);
const char *export_argument(struct exporter *exporter, int arg);
/* Of an item of ARGUMENT_POINTERS in argument `key`. */
const char *export_item(struct exporter *exporter, enum arg_key key, const struct argument *item);
/* `code`, which points at the argument's data, or a copy with the program's own pointers. */
const char *export_relocated(struct exporter *exporter, const struct argument *data,
                             const char *code);
/* The lowered call as an expression. */
const char *export_invocation(struct exporter *exporter);
/* The same, for any call but those of command buffers. */
const char *export_plain_invocation(struct exporter *exporter);
/* The same as a statement, with what it makes in new variables and its status checked. Returns the
 * object in its result, or NULL. */
struct object *export_statement(struct exporter *exporter, const char *noun);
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
/* `data` gives all but the bytes. */
struct pointer data_of_upload(struct exporter *exporter, const struct upload *upload,
                              struct data data);
/* The name, type and noun of what the recorded call moves through argument `key`. */
struct data export_subject(struct exporter *exporter, enum arg_key key);
/* Returns whether all of the data file, if there is one, has been written. */
bool data_file_close(struct exporter *exporter);
/* The payload's bytes; NULL after export_refuse(). */
const void *export_load(struct exporter *exporter, struct payload *payload);

/* host_arrays.c */

typedef ARRAY(struct range) range_list;

/* For the steps that have `memory`. */
void host_arrays_take(struct exporter *exporter, const struct lowered_step *step);
const char *host_array_pointer(struct exporter *exporter, const struct host_region *host,
                               uint64_t offset);
/* Where byte `offset` of the packed rows is. */
const char *host_array_place(struct exporter *exporter, const struct host_region *host,
                             uint64_t offset);
/* Adds the range in pieces that each lie together in memory. */
void host_array_add_rows(const struct host_region *host, struct range range, range_list *pieces);
/* The widest type, up to the array's own, that neither the range nor a piece cuts through. */
enum type host_array_type_of(const struct host_region *host, struct range range,
                             const range_list *pieces);

/* host_blocks.c: HOST_PROGRAM regions that overlap while they are open share an array. */

/* Sets the array's variable, start and block. */
void host_block_join(struct exporter *exporter, const struct host_region *host, struct data like);
void host_block_leave(struct exporter *exporter, struct host_block *block);

/* leftovers.c. The first two are for the first pass: before the model sees a call that is repeated,
 * and for each readback. The third comes between the passes. */
void leftovers_follow_call(struct exporter *exporter);
void leftovers_ask(struct exporter *exporter, const struct call *call,
                   const struct payload *readback);
void leftovers_examine(struct leftovers *leftovers, struct trace *trace);
/* What is known of the first byte of `piece`, which is shortened to where that stays so. */
enum write_evidence leftovers_cut(const struct exporter *exporter, const struct call *call,
                                  const struct payload *readback, struct range *piece);
void leftovers_free(struct leftovers *leftovers);

/* checks.c: checks what the call brought to the host. */
void export_checks(struct call_lowering *lowering, const struct call *recorded);

/* Each API's part: printing `lowered`, export_subject(), and what else is not compared in a new
 * host region. */

void export_gl_call(struct exporter *exporter);
struct data export_gl_subject(struct exporter *exporter, enum arg_key key);
void export_gl_leave_out(struct exporter *exporter, struct host_region *host);
/* In the first pass, before the model sees a call. */
void export_gl_learn(struct exporter *exporter, bool is_repeated);

void export_cl_call(struct exporter *exporter);
struct data export_cl_subject(struct exporter *exporter);
void export_cl_leave_out(struct exporter *exporter, struct host_region *host);
/* Returns false if there may be a queue that it could not wait for. */
bool export_cl_finish_queues(struct exporter *exporter, const char *comment);
void export_watch_deletion(struct exporter *exporter, uint64_t memory, uint64_t origin);
void export_await_deletion(struct exporter *exporter, uint64_t origin);

/* gl/contexts.c */
/* For the steps that have `window`. */
void export_window_step(struct exporter *exporter, const struct lowered_step *step);
/* Makes the context of the call's thread current. False if it has none. */
bool export_use_context(struct exporter *exporter);
/* The model's id for the call's context or else its share group, or zero. */
uint64_t export_gl_scope(const struct exporter *exporter, bool per_context);
bool export_is_in_primitive(const struct exporter *exporter);
void export_gl_check_errors(struct exporter *exporter);
/* Both are about the surfaces of the call's thread. A pbuffer starts with any pixels. */
void export_note_drawing(struct exporter *exporter, bool covers_all);
bool export_reads_unknown_pixels(const struct exporter *exporter);

/* gl/arrays.c: before a draw that has `vertices`. */
void export_point_arrays(struct exporter *exporter);

/* gl/texels.c. The first two come before the model sees a call, and the second only for a read. */
void export_find_zeroed_textures(struct exporter *exporter);
void export_leave_out_texels(struct exporter *exporter, struct host_region *host,
                             bool is_compressed);
void export_fill_image(struct exporter *exporter, const struct new_image *image);

/* gl/programs.c, cl/programs.c. The first two return true if they have printed the call. */
bool export_gl_program_call(struct exporter *exporter);
bool export_cl_program_call(struct exporter *exporter);
/* For an ARGUMENT_LINKED. NULL if the recorded number will do. */
const char *export_linked_number(struct exporter *exporter, uint64_t recorded);
void export_select_subroutines(struct exporter *exporter, const struct lowered_step *step);
void export_keep_binary(struct exporter *exporter, uint64_t program, uint64_t origin);

/* cl/command_buffers.c, while the recorded call is FUNCTION_EXPANDED or FUNCTION_IMPLIED. The first
 * returns false if the lowered call is not to be printed. */
bool export_admit_command_buffer_call(struct exporter *exporter);
const char *export_command_buffer_invocation(struct exporter *exporter);

/* cl/includes.c: appends the source with the files that it includes in place. False if only a
 * compiler can tell which those are, or if they are too many. */
bool export_expand_includes(struct exporter *exporter, const struct object_info *info,
                            const char *source, text_buffer *expanded);

/* cl/files.c: has the program write the lowered build's included files, and passes the options
 * that find them. `source` is the program's own text. */
void export_write_files(struct exporter *exporter, const char *source, const char *options);
