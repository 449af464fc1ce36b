/* The inside of a state log. Calls and objects are nodes that need each other, and what the living
 * objects do not need is collected as garbage. A call needs the objects that it names, and the
 * bindings that it goes through. An object needs the calls that made it what it is. */
#pragma once

#include "base/hash.h"
#include "model/snapshot/state_log.h"

#define LOG_KEY(...) hash_bytes((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), 0).low

typedef ARRAY(struct log_node *) log_node_array;

struct log_node {
    log_node_array needs;
    bool is_object;
    bool is_marked;
};

struct log_entry {
    struct log_node node;
    struct log_object *allocated; /* whose root the call gives room, or NULL */
    uint64_t root;
    struct log_entry *outer; /* of a call that changes a matrix: see gl_stacks.c */
    bool is_flushed;         /* of a call that maps */
    struct call call;
};

enum log_uploads { UPLOADS_DROPPED, UPLOADS_KEPT, UPLOADS_PARTLY_KEPT };

struct log_object {
    struct log_node node;
    enum object_kind kind;
    uint64_t handle;
    struct map settings; /* the last entry for each piece of its state */
    struct map names;    /* of a context, a share group or the process: the objects in it */
    struct log_entry *creator;
    struct log_entry *deleter; /* NULL while the program has the object */
    bool is_used;
    enum log_uploads uploads;
    uint64_t extra_references;
    const struct function *retainer;
    ARRAY(struct log_entry *) effects; /* of a display list: its calls that may set state */
    struct log_object *shared;         /* of an OpenCL context: that of OpenGL, or NULL */
    struct log_context *context;       /* NULL unless it is one of OpenGL */
};

struct log_push {
    struct log_entry *entry;
    uint64_t scope;
    GLbitfield mask;
    GLenum matrix_mode;
    struct map undone; /* settings of the context that the pop surely takes back */
};

struct log_context {
    struct log_object *group;
    uint64_t last_command;
    struct log_object *open_list;
    unsigned list_depth;
    GLenum matrix_mode;
    /* A pop may undo a setting, so one between a push and its pop replaces only those under pushes
     * of the same masks. The scope is a hash of the masks, and is added to each key. */
    ARRAY(struct log_push) pushes[2]; /* the server's, then the client's */
    uint64_t scope;
    ARRAY(uint64_t) scopes; /* all so far but 0 */
};

struct log_thread {
    struct log_object *context;
    struct log_entry *made_current;
};

struct state_log {
    const struct model *model;
    struct log_object *process;
    struct map mappings;    /* entries, by number. Some may have ended */
    log_node_array entries; /* in order */
    log_node_array objects;
    size_t tidy_count; /* of both, after the last collection */
    size_t open_brackets;
    uint64_t binary_queries;
    struct log_thread threads[MAX_THREADS];
};

/* log.c */

/* A copy of the call, at the end of the log. It stays only if something comes to need it. */
struct log_entry *log_add(struct state_log *log, const struct call *call, bool with_uploads);
/* The same for one element of the call's list of objects, as if it had no others. */
struct log_entry *log_add_for_one(struct state_log *log, const struct call *call,
                                  const struct param *list, uint64_t handle);

/* In place of any that `owner` has by that name. Without an owner it has no name. */
struct log_object *log_create(struct state_log *log, struct log_object *owner,
                              enum object_kind kind, uint64_t handle, struct log_entry *creator);
/* It may have been deleted. NULL if there is none. */
struct log_object *log_find(const struct log_object *owner, enum object_kind kind, uint64_t handle);

/* Both are entries or objects, and either may be NULL. */
void log_need(void *node, void *needed);
/* The node needs the object as it is now, whatever is set later. Accepts a NULL object. */
void log_need_settings(void *node, const struct log_object *object);

/* Which piece of its object's state a call replaces. */
uint64_t log_key_of(const struct call *call);

/* The objects in an argument, which is one handle or a list. Empty if it names none. */
struct elements log_handles(const struct call *call, const struct param *param);

#define PARAM_FOREACH(param, call)                             \
    for (const struct param *param = (call)->function->params; \
         param < function_result((call)->function); param++)

/* A call to OpenGL itself, in its context. */
struct log_step {
    struct state_log *log;
    const struct call *call;
    const struct gl_context *state;
    struct log_object *context;
};

/* gl_objects.c */

void log_gl_delete(const struct log_step *step);
void log_gl_return(const struct log_step *step);
/* An entry that needs its context to be current, and the objects in its arguments. */
struct log_entry *log_gl_add(const struct log_step *step, const struct call *call,
                             bool with_uploads);
/* For a call that changes the context in a way that later calls build on. */
void log_gl_keep_for_good(const struct log_step *step, struct log_entry *entry);
struct log_object *log_gl_owner(const struct log_object *context, enum object_kind kind);

/* What a binding holds, which may have been deleted, or be a default object. */
struct log_object *log_gl_bound(const struct log_step *step, enum object_kind kind, uint64_t name);
/* What an argument names. */
struct log_object *log_gl_named(const struct log_step *step, enum object_kind kind, uint64_t name);

/* gl_bindings.c */

/* A binding point has a key by the function that usually sets it, whichever did. */
#define BINDING_OF(...) LOG_KEY(FUNCTION_COUNT, __VA_ARGS__)
#define BINDING(function, ...) BINDING_OF(FN_##function, ##__VA_ARGS__)

void log_gl_set(const struct log_step *step, struct log_object *holder, uint64_t key,
                struct log_entry *entry);
/* Lets the calls that go through a binding point find the entry, if it sets one. */
void log_gl_note_binding(const struct log_step *step, struct log_entry *entry,
                         struct log_object *subject);
void log_gl_need_binding(const struct log_step *step, struct log_entry *entry, uint64_t key);

/* Each of these makes the entry need a binding, and returns what is bound there. */
struct log_object *log_gl_through_vertex_array(const struct log_step *step,
                                               struct log_entry *entry);
struct log_object *log_gl_through_framebuffer(const struct log_step *step, struct log_entry *entry,
                                              bool reads);
struct log_object *log_gl_through_feedback(const struct log_step *step, struct log_entry *entry);
struct log_object *log_gl_through_program(const struct log_step *step, struct log_entry *entry);
/* The object whose state the call changes: one that it names, a bound one, or else the context. */
struct log_object *log_gl_find_subject(const struct log_step *step, struct log_entry *entry);
/* For a call that sets state. Returns what the state that it needs adds to its key. */
uint64_t log_gl_need_other_state(const struct log_step *step, struct log_entry *entry);

/* gl_counts.c: false, having done nothing, if the call is not its own. */

bool log_gl_follow_counts(const struct log_step *step);

/* gl_stacks.c: display lists, and the stacks of matrices and attributes. */

/* Does nothing unless a list is open. */
void log_gl_add_to_list(const struct log_step *step, struct log_entry *entry);
/* Both return false, having done nothing, if the call is not theirs. */
bool log_gl_compile(const struct log_step *step);
bool log_gl_follow_stacks(const struct log_step *step);
/* For a setting of the context, by its full key, that GL_CURRENT_BIT covers. */
void log_gl_note_current(const struct log_step *step, uint64_t key, struct log_entry *entry);
void log_gl_need_modelview(const struct log_step *step, struct log_entry *entry);

/* window_system.c */

void log_window_system_enter(struct state_log *log, const struct call *call);
void log_window_system_return(struct state_log *log, const struct call *call);

/* cl.c */

void log_cl_enter(struct state_log *log, const struct call *call);
void log_cl_return(struct state_log *log, const struct call *call);
