#include "model/snapshot/excerpt.h"

#include <sys/param.h>

#include "base/hash.h"
#include "model/cl/allocations.h"
#include "model/gl/step.h"
#include "proto/gl/roles.h"

#define NOT_IN_SNAPSHOT "is used, but the snapshot at the start of the trace lacks its contents"

struct excerpt {
    struct writer *writer;
    struct model model; /* of the calls before the first of the program's */
    uint64_t written;
    uint64_t first_call;
    struct map numbers;  /* in this trace, by those in the run */
    struct map gl_roots; /* the same for the ids that existed at the snapshot */
    uint64_t last_gl_id; /* of the run at the snapshot; UINT64_MAX if later ids may not keep step */
    uint64_t gl_id_shift; /* what later ids are lower by */
    struct map lacking;   /* a mask of levels, by root */
    struct map gaps;
    access_array accesses;
    struct rewrite rewrite;
    bool is_open[MAX_THREADS];
};

void root_snapshot_free(struct root_snapshot *contents)
{
    for (size_t level = 0; level < GL_MODEL_LEVELS; level++)
        level_snapshot_free(&contents->levels[level]);
    *contents = (struct root_snapshot){0};
}

static uint64_t renumber(const void *user, uint64_t number)
{
    const struct excerpt *excerpt = user;
    return excerpt->first_call && number >= excerpt->first_call
               ? number
               : word_from_pointer(map_get(&excerpt->numbers, number));
}

/* With payloads of its own, until the arena is cleared. */
static struct call translate(struct excerpt *excerpt, const struct call *call)
{
    struct arena *arena = &excerpt->rewrite.arena;
    struct call copy = *call;
    if (call->payload_count)
        copy.payloads =
            arena_copy(arena, call->payloads, call->payload_count * sizeof *call->payloads);
    rewrite_origins(&copy, renumber, excerpt, arena);
    rewrite_drop_removed(&copy);
    return copy;
}

/* An allocation that points at a later one waits for the last. */
struct deferred_upload {
    const struct call *allocation;
    struct level_snapshot contents;
};

struct start {
    struct excerpt *excerpt;
    uint64_t device;
    bool has_failed;
    struct range_set later_allocations;
    const struct kept_call *last_allocation;
    ARRAY(struct deferred_upload) deferred;
};

static void write_call(struct start *start, struct call call)
{
    struct excerpt *excerpt = start->excerpt;
    if (call.number)
        map_put(&excerpt->numbers, call.number, word_to_pointer(excerpt->written + 1));
    call.number = ++excerpt->written;
    start->has_failed |= !rewrite_call(excerpt->writer, &call);
    model_apply(&excerpt->model, &call);
}

static void write_added(struct start *start)
{
    call_array *added = &start->excerpt->rewrite.added;
    ARRAY_FOREACH (call, added)
        write_call(start, *call);
    added->count = 0;
}

/* The framebuffer that it copied from may have changed since. */
static struct call without_copy(const struct call *call)
{
    bool is_direct = call_has(call, ARG_texture);
    enum function_id id = call_has(call, ARG_height)
                              ? (is_direct ? FN_glTextureImage2DEXT : FN_glTexImage2D)
                              : (is_direct ? FN_glTextureImage1DEXT : FN_glTexImage1D);
    struct call made = call_make(call, id, (uint64_t[MAX_ARGS]){0});
    struct image image = image_of_gl_format(call_arg(call, ARG_internalformat));
    for (size_t i = 0; i < call->function->param_count; i++)
        call_set(&made, call->function->params[i].key, call->args[i]);
    call_set(&made, ARG_format, image.channels ?: GL_RGBA);
    call_set(&made, ARG_type, image.type ?: GL_UNSIGNED_BYTE);
    made.site = call->site;
    return made;
}

/* Leaves out the uploads that the log did not keep. OpenCL's flags and pitches demand some. */
static void settle_uploads(struct call *call, struct arena *arena)
{
    PAYLOAD_FOREACH (payload, call) {
        if (!payload->data && call->function->api == API_CL) {
            payload->data = arena_alloc(arena, payload->size);
        } else if (!payload->data) {
            call_drop_pointee(call, call->function->params[payload->arg].key);
            return;
        }
    }
}

static void write_texture_call(struct start *start, struct call call)
{
    const struct gl_context *context = gl_model_current(start->excerpt->model.gl, call.thread);
    const struct gl_buffer *pixels = gl_context_buffer(context, GL_PIXEL_UNPACK_BUFFER);
    uint32_t name = pixels ? pixels->object.name : 0;
    if (!call_payload(&call, PAYLOAD_UPLOAD, call.function->param_count - 1))
        call.args[call.function->param_count - 1] = 0;
    if (name)
        write_call(start, CALL_MAKE(&call, glBindBuffer, GL_PIXEL_UNPACK_BUFFER, 0));
    write_call(start, call);
    if (name)
        write_call(start, CALL_MAKE(&call, glBindBuffer, GL_PIXEL_UNPACK_BUFFER, name));
}

static void write_gl(struct start *start, struct call call, struct root_snapshot *contents)
{
    struct rewrite *rewrite = &start->excerpt->rewrite;
    const struct gl_context *context = gl_model_current(start->excerpt->model.gl, call.thread);
    enum function_bound bound = call.function->bound;
    bool is_compiled = context && context->listing.open;
    if (bound == BOUND_TEXTURE && call_has(&call, ARG_x) && !is_compiled)
        call = without_copy(&call);
    if (bound == BOUND_BUFFER && contents->present)
        upload_gl_buffer(&call, &contents->levels[0], rewrite);
    settle_uploads(&call, &rewrite->arena);
    if (bound == BOUND_TEXTURE && gl_call_role(&call) == GL_ROLE_TRANSFER)
        write_texture_call(start, call);
    else
        write_call(start, call);
    if (!context)
        return;
    struct level_snapshot *levels[GL_MODEL_LEVELS];
    for (size_t level = 0; level < GL_MODEL_LEVELS; level++)
        levels[level] = contents->present >> level & 1 ? &contents->levels[level] : NULL;
    if (bound == BOUND_TEXTURE && contents->present)
        upload_gl_texture(context, &call, levels, rewrite);
    else if (bound == BOUND_RENDERBUFFER && contents->present)
        upload_gl_renderbuffer(context, &call, levels[0], rewrite);
    /* The program's own waits, for its mappings, fences and other contexts, are gone. */
    if (contents->present || gl_call_role(&call) == GL_ROLE_LINK ||
        gl_call_role(&call) == GL_ROLE_TRANSFER || call_id(&call) == FN_glFenceSync)
        ARRAY_PUSH(&rewrite->added, CALL_MAKE(&call, glFinish, 0));
}

static struct range range_of_allocation(const struct call *call)
{
    return range_at(call->result, call_arg(call, ARG_size) + 1);
}

static void upload_allocation(struct start *start, const struct kept_call *kept,
                              struct root_snapshot *contents)
{
    struct rewrite *rewrite = &start->excerpt->rewrite;
    struct level_snapshot *level = &contents->levels[0];
    range_set_remove(&start->later_allocations, range_of_allocation(&kept->call));
    if (contents->present && snapshot_points_into(level, &start->later_allocations)) {
        ARRAY_PUSH(&start->deferred, (struct deferred_upload){&kept->call, *level});
        *level = (struct level_snapshot){0};
    } else if (contents->present) {
        upload_cl_allocation(&kept->call, &kept->call, start->device, level, rewrite);
    }
    ARRAY_FOREACH (upload, &start->deferred) {
        if (kept == start->last_allocation)
            upload_cl_allocation(&kept->call, upload->allocation, start->device, &upload->contents,
                                 rewrite);
    }
}

static void write_cl(struct start *start, const struct kept_call *kept, struct call call,
                     struct root_snapshot *contents)
{
    struct excerpt *excerpt = start->excerpt;
    struct rewrite *rewrite = &excerpt->rewrite;
    struct level_snapshot *level = contents->present ? &contents->levels[0] : NULL;
    if (level && call_has(&call, ARG_host_ptr))
        upload_cl_memory(excerpt->model.cl, &call, start->device, level, rewrite);
    settle_uploads(&call, &rewrite->arena);
    write_call(start, call);
    const struct cl_memory *memory = cl_model_memory(excerpt->model.cl, call.result);
    if (cl_call_allocates(&call))
        upload_allocation(start, kept, contents);
    else if (contents->is_acquired && memory)
        upload_cl_acquired(&call, start->device, memory->size, &memory->image, level, rewrite);
    else if (call_id(&call) == FN_clEnqueueMarkerWithWaitList)
        ARRAY_PUSH(&rewrite->added, CALL_MAKE(&call, clFinish, call.args[0]));
}

static void write_kept(struct start *start, const struct kept_call *kept,
                       struct root_snapshot *contents)
{
    struct excerpt *excerpt = start->excerpt;
    struct call call = translate(excerpt, &kept->call);
    if (contents->lacking)
        map_put(&excerpt->lacking, kept->root, word_to_pointer(contents->lacking));
    if (call.function->api == API_CL)
        write_cl(start, kept, call, contents);
    else if (call.function->api == API_GL)
        write_gl(start, call, contents);
    else
        write_call(start, call);
    write_added(start);
    arena_clear(&excerpt->rewrite.arena);
}

struct excerpt *excerpt_create(struct writer *writer, const kept_call_array *calls, uint64_t device,
                               root_reader read, void *user)
{
    struct excerpt *excerpt = memory_zeroed(sizeof *excerpt);
    excerpt->writer = writer;
    model_init(&excerpt->model);
    struct start start = {excerpt, .device = device};
    ARRAY_FOREACH (kept, calls) {
        if (cl_call_allocates(&kept->call)) {
            range_set_add(&start.later_allocations, range_of_allocation(&kept->call));
            start.last_allocation = kept;
        }
    }
    struct root_snapshot contents = {0};
    ARRAY_FOREACH (kept, calls) {
        start.has_failed = start.has_failed || (kept->root && !read(user, kept, &contents));
        if (!start.has_failed)
            write_kept(&start, kept, &contents);
        if (kept->root)
            root_snapshot_free(&contents);
    }
    ARRAY_FOREACH (upload, &start.deferred)
        level_snapshot_free(&upload->contents);
    ARRAY_FREE(&start.deferred);
    range_set_free(&start.later_allocations);
    if (!start.has_failed)
        return excerpt;
    excerpt_destroy(excerpt);
    return NULL;
}

void excerpt_destroy(struct excerpt *excerpt)
{
    if (!excerpt)
        return;
    if (!excerpt->first_call)
        model_free(&excerpt->model);
    map_free(&excerpt->numbers, NULL);
    map_free(&excerpt->gl_roots, NULL);
    map_free(&excerpt->lacking, NULL);
    map_free(&excerpt->gaps, NULL);
    ARRAY_FREE(&excerpt->accesses);
    ARRAY_FREE(&excerpt->rewrite.added);
    arena_clear(&excerpt->rewrite.arena);
    free(excerpt);
}

/* Both models count their storage as it is made. So once they have the same objects, the later ids
 * differ by a constant. */
static void match_gl_roots(struct excerpt *excerpt, const struct gl_model *run)
{
    const struct gl_model *own = excerpt->model.gl;
    excerpt->last_gl_id = run->last_id;
    excerpt->gl_id_shift = run->last_id - own->last_id;
    MAP_FOREACH (entry, &run->contexts) {
        const struct gl_context *context = entry->value;
        for (enum gl_kind kind = GL_KIND_BUFFER; kind <= GL_KIND_RENDERBUFFER; kind++) {
            MAP_FOREACH (name, &context->group->objects[kind]) {
                const struct gl_object *same =
                    gl_context_object(map_get(&own->contexts, entry->key), kind, name->key);
                if (same)
                    map_put(&excerpt->gl_roots, gl_object_storage(name->value)->id,
                            word_to_pointer(gl_object_storage(same)->id));
                else
                    excerpt->last_gl_id = UINT64_MAX;
            }
        }
    }
}

uint64_t excerpt_begin_calls(struct excerpt *excerpt, const struct model *model, uint64_t calls)
{
    match_gl_roots(excerpt, model->gl);
    model_free(&excerpt->model);
    return excerpt->first_call = MAX(calls, excerpt->written) + 1;
}

uint64_t excerpt_first_call(const struct excerpt *excerpt)
{
    return excerpt->first_call;
}

uint64_t excerpt_root(const struct excerpt *excerpt, uint64_t root)
{
    if (root & CL_IDENTITY) {
        uint64_t number = renumber(excerpt, root ^ CL_IDENTITY);
        return number ? number | CL_IDENTITY : 0;
    }
    return root > excerpt->last_gl_id ? root - excerpt->gl_id_shift
                                      : word_from_pointer(map_get(&excerpt->gl_roots, root));
}

void excerpt_gap(struct excerpt *excerpt, uint64_t call, const char *subject, const char *reason)
{
    if (map_put(&excerpt->gaps, hash_bytes(subject, strlen(subject), 0).low, excerpt))
        return;
    Pb__Gap gap = PB__GAP__INIT;
    gap.subject = (char *)subject;
    gap.reason = (char *)reason;
    gap.call = call;
    Pb__Facts facts = PB__FACTS__INIT;
    facts.n_gaps = 1;
    facts.gaps = (Pb__Gap *[]){&gap};
    writer_add_facts(excerpt->writer, &facts);
}

static bool replaces_all(const struct access *access)
{
    return access->mode & (ACCESS_WHOLE | ACCESS_DISCARDS) &&
           access->mode & (ACCESS_WRITES | ACCESS_DISCARDS) &&
           region_size(&access->region) >= access->root_size;
}

static void follow_lacking(struct excerpt *excerpt, struct model *model, const struct call *call)
{
    accesses_collect(&excerpt->accesses, model, NULL, call);
    ARRAY_FOREACH (access, &excerpt->accesses) {
        uint64_t root = access->storage.root;
        uint64_t lacking = word_from_pointer(map_get(&excerpt->lacking, root));
        uint64_t levels = lacking & (access->levels ?: 1);
        if (levels && access->mode & ACCESS_READS) {
            char *name = storage_name(&access->storage);
            excerpt_gap(excerpt, call->number, name, NOT_IN_SNAPSHOT);
            free(name);
            map_remove(&excerpt->lacking, root);
        } else if (levels && replaces_all(access)) {
            map_remove(&excerpt->lacking, root);
            if (lacking != levels)
                map_put(&excerpt->lacking, root, word_to_pointer(lacking ^ levels));
        }
    }
}

/* The draws that the query or the transform feedback counted are gone. */
static bool uses_old_count(const struct excerpt *excerpt, const struct state_log *log,
                           const struct call *call)
{
    uint64_t origin = call_has(call, ARG_id) ? state_log_count_origin(log, call) : 0;
    return origin && origin < excerpt->first_call;
}

/* A command buffer from before the snapshot is there only as the calls that it implies. */
static bool is_left_out(const struct call *translated)
{
    uint32_t flags = translated->function->flags;
    return flags & FUNCTION_EXPANDED ||
           (flags & FUNCTION_OBSERVATION && !call_arg_or(translated, ARG_origin, 1));
}

void excerpt_enter(struct excerpt *excerpt, struct model *model, const struct state_log *log,
                   const struct call *call)
{
    if (excerpt->lacking.count)
        follow_lacking(excerpt, model, call);
    if (uses_old_count(excerpt, log, call) &&
        (gl_call_role(call) != GL_ROLE_QUERY_RESULT ||
         gl_context_buffer(gl_model_current(model->gl, call->thread), GL_QUERY_BUFFER)))
        excerpt_gap(excerpt, call->number, call->function->name,
                    "uses a count of draws from before the start of the trace");
    struct call copy = translate(excerpt, call);
    excerpt->is_open[call->thread] = !is_left_out(&copy);
    if (excerpt->is_open[call->thread])
        writer_enter(excerpt->writer, &copy);
    arena_clear(&excerpt->rewrite.arena);
}

bool excerpt_return(struct excerpt *excerpt, const struct state_log *log, const struct call *call)
{
    if (!excerpt->is_open[call->thread])
        return true;
    excerpt->is_open[call->thread] = false;
    struct call copy = translate(excerpt, call);
    if (uses_old_count(excerpt, log, call))
        copy.payload_count = copy.entry_payload_count;
    bool is_written = writer_return(excerpt->writer, &copy);
    arena_clear(&excerpt->rewrite.arena);
    return is_written;
}
