#include "triage/public/public.h"

#include <CL/cl.h>

#include "replay/unused_programs.h"
#include "triage/public/facts.h"
#include "triage/public/masks.h"

struct editor {
    struct trace *trace;
    struct public_sources sources;
    struct masks masks;
};

/* A query's answer stays only if it is an object or a number, which may tell that work is done. */
static bool is_prose(const struct call *call, const struct payload *payload)
{
    const struct function *function = call->function;
    const struct param *param = &function->params[payload->arg];
    bool is_name = (param->key == ARG_name && param->count_arg == NO_ARG) ||
                   param->key == ARG_kernel_name || param->key == ARG_kernel_names ||
                   param->key == ARG_pEntryPoint || function->flags & FUNCTION_LOOKS_UP;
    bool is_output = param->passing == PASS_OUT || param->passing == PASS_CUSTOM;
    if (param->passing == PASS_STRING || param->key == ARG_path)
        return !is_name && param->key != ARG_options;
    return function->flags & FUNCTION_QUERY && is_output && !param->object &&
           (param->type == TYPE_CHAR ||
            (param->passing == PASS_CUSTOM && (payload->size > sizeof(uint64_t) ||
                                               function->params[0].object == OBJECT_cl_program)));
}

static void leave_out_prose(struct call *call)
{
    PAYLOAD_FOREACH (payload, call) {
        /* A failed call's bytes belong to no storage, and so have no mask. */
        if (payload->role == PAYLOAD_TEXT || (payload->role == PAYLOAD_UPLOAD && call->error))
            payload->role = PAYLOAD_REMOVED;
        if (payload->role != PAYLOAD_ARGUMENT || payload->arg >= call->function->param_count ||
            !is_prose(call, payload))
            continue;
        const struct param *param = &call->function->params[payload->arg];
        if (param->passing == PASS_STRING && param->count_arg != NO_ARG)
            call->args[param->count_arg] = 0;
        payload->size = 0;
    }
}

/* Programs leave its padding, and the fields that their type of image ignores, as they find them.
 */
static void clean_image_description(struct call *call, struct arena *arena)
{
    struct elements given = call_elements(call, ARG_image_desc);
    cl_image_desc old;
    if (given.count * type_size(given.type) != sizeof old)
        return;
    memcpy(&old, given.data, sizeof old);
    cl_image_desc *clean = arena_alloc(arena, sizeof *clean);
    cl_mem_object_type type = clean->image_type = old.image_type;
    bool is_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    bool has_height = type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY ||
                      type == CL_MEM_OBJECT_IMAGE3D;
    clean->image_width = old.image_width;
    clean->image_height = has_height ? old.image_height : 0;
    clean->image_depth = type == CL_MEM_OBJECT_IMAGE3D ? old.image_depth : 0;
    clean->image_array_size = is_array ? old.image_array_size : 0;
    clean->image_row_pitch = old.image_row_pitch;
    clean->image_slice_pitch =
        is_array || type == CL_MEM_OBJECT_IMAGE3D ? old.image_slice_pitch : 0;
    clean->num_mip_levels = old.num_mip_levels;
    clean->num_samples = old.num_samples;
    clean->buffer = old.buffer;
    call_set_pointee(call, ARG_image_desc, PAYLOAD_ARGUMENT, clean, sizeof *clean, arena);
}

static bool edit(void *user, struct call *call, struct rewrite *rewrite)
{
    struct editor *editor = user;
    if (public_sources_omit(&editor->sources, call))
        return false;
    masks_apply(&editor->masks, editor->trace, call, &rewrite->arena);
    public_sources_edit(&editor->sources, call, &rewrite->arena);
    leave_out_prose(call);
    clean_image_description(call, &rewrite->arena);
    return true;
}

static void omit_unused_programs(struct public_sources *sources, struct trace *trace)
{
    trace_seek(trace, 0);
    call_numbers calls = unused_programs_find_calls(trace, 0);
    ARRAY_FOREACH (number, &calls)
        map_put(&sources->omitted_calls, *number, sources);
    ARRAY_FREE(&calls);
}

struct public_result public_write(struct trace *trace, const char *path,
                                  const struct public_options *options)
{
    struct editor editor = {.trace = trace};
    struct arena arena = {0};
    if (options->omits_unused_programs && trace_summary(trace)->ending == TRACE_COMPLETE)
        omit_unused_programs(&editor.sources, trace);
    public_sources_read(&editor.sources, trace,
                        options->facts ? facts_cache_analysis(options->facts) : NULL,
                        options->keeps_more);
    masks_read(&editor.masks, trace, &editor.sources, options);
    struct public_result result = {
        trace_rewrite(trace, path, public_facts(trace, &arena), edit, &editor), editor.sources.lost,
        editor.masks.has_unfollowed_reads || editor.masks.keeps_all};
    editor.sources.lost = NULL;
    public_sources_free(&editor.sources);
    masks_free(&editor.masks);
    arena_clear(&arena);
    return result;
}

bool trace_includes_outer_file(struct trace *trace, struct analysis *analysis)
{
    struct public_sources sources = {0};
    public_sources_read(&sources, trace, analysis, true);
    public_sources_free(&sources);
    return sources.reaches_outside;
}
