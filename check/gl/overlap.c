#include "check/gl/overlap.h"

#include "check/gl/rules.h"
#include "model/gl/contents.h"
#include "shader/layout/layout.h"

enum { PLAIN_USES = USE_READ | USE_WRITE | USE_ATOMIC, WRITING_USES = USE_WRITE | USE_ATOMIC };

/* An indirect dispatch may have no work-groups. */
static uint32_t sure_uses(struct gl_usage usage, struct call_mark call)
{
    bool may_be_empty = gl_is_dispatch(call) && functions[call.function].param_count == 1;
    return usage.certain && !may_be_empty ? usage.always & usage.uses : 0;
}

/* Returns whether the command accesses every byte of them. */
static bool add_areas(struct proof_request *request, const struct gl_step *step,
                      const struct gl_access *access, struct range range, uint32_t levels)
{
    bool is_exact = access->flags & (GL_ACCESS_WHOLE | GL_ACCESS_MAPS);
    if (access->buffer)
        request->areas[request->area_count++].bytes = region_of_range(range);
    struct gl_access part = *access;
    part.range = range;
    for (uint64_t rest = access->buffer ? 0 : levels; rest && request->area_count < MAX_AREAS;) {
        uint32_t level = gl_take_bit(&rest);
        struct image image = image_of_gl_format(gl_access_shape(step->call, &part, level).format);
        struct region texels;
        is_exact |= gl_access_texels(step->call, &part, level, &texels);
        request->areas[request->area_count].level = level;
        request->areas[request->area_count++].bytes =
            region_scaled(texels, image_pixel_size(&image));
    }
    return is_exact;
}

static bool has_other_spans(const struct gl_track *track, const struct gl_access *access,
                            const struct span *latest, uint64_t since)
{
    SPANS_FOREACH (span, &track->spans, access->range) {
        if (span != latest && span->call.number >= since)
            return true;
    }
    return false;
}

/* Two draws by one shader access the same elements if nothing that it can see tells them apart. */
static bool draws_are_alike(const struct gl_step *step, const struct gl_access *access,
                            struct gl_usage usage, const struct gl_track *track)
{
    struct gl_draw_shape shape = gl_draw_shape_of(step);
    bool has_other_vertices = step->context->vertex_array->enabled &&
                              gl_checker_of(step->model)->last_buffer_write > track->latest;
    if (!access->resource || access->resource != track->resource || has_other_vertices ||
        step->context->switches.scissor_test & 1 || shape.arguments != track->shape.arguments)
        return false;
    for (size_t axis = 0; axis < LENGTH_OF(shape.viewport); axis++) {
        if (usage.window_axes >> axis & 1 && shape.viewport[axis] != track->shape.viewport[axis])
            return false;
    }
    const Pb__GlProgram *program = access->resource->executable->note->program;
    for (size_t i = 0; i < program->n_uniforms; i++) {
        if (!program->uniforms[i]->n_bindings)
            return false;
    }
    return !program->n_uniform_blocks &&
           (!access->resource->block || access->resource->block->n_members == 1);
}

/* A store that always runs lands somewhere in its range. */
static bool surely_meets_store(const struct gl_step *step, const struct proof_request *request,
                               const struct gl_access *access, struct gl_usage later,
                               const struct gl_track *track, const struct span *span)
{
    if (!range_covers(access->range, span->range) || track->levels & ~access->levels)
        return false;
    if (access->flags & (GL_ACCESS_WHOLE | GL_ACCESS_MAPS))
        return true;
    bool is_one_word = access->buffer && access->range.end - access->range.start <= sizeof(GLuint);
    if (request->later.is_launch)
        return is_one_word && sure_uses(later, request->later.call) == later.uses;
    return is_one_word ||
           (!request->earlier.is_launch && draws_are_alike(step, access, later, track));
}

struct proof gl_prove_overlap(const struct gl_step *step, const struct gl_access *access,
                              const struct gl_track *track, const struct span *span, uint64_t since)
{
    struct facts_cache *facts = gl_facts_of(step->model);
    struct gl_usage earlier = gl_track_usage(track, facts);
    unsigned flags = access->flags | (access->flags & GL_ACCESS_DISCARDS ? GL_ACCESS_WRITES : 0);
    struct gl_usage later = gl_usage_of(facts, access->resource, flags);
    since = since > track->emptied ? since : track->emptied;
    struct proof_request request = {
        gl_variant_of(access, track->resource),
        access->storage->id,
        .earlier = {span->call, gl_is_dispatch(span->call) && track->path != GL_PATH_COMMAND,
                    .series = track->series, since, .uses = earlier.uses & PLAIN_USES},
        .later = {call_mark(step->call), access->resource && gl_is_dispatch(call_mark(step->call)),
                  .slot = access->resource ? gl_resource_slot(access->resource) : 0,
                  .uses = later.uses & PLAIN_USES},
    };
    bool always_stores = sure_uses(earlier, span->call) & WRITING_USES;
    /* The interpreter runs no draw, so only the code can show that one makes its access. */
    bool may_not_happen =
        (track->resource && !request.earlier.is_launch && !always_stores) ||
        (access->resource && !request.later.is_launch &&
         (!sure_uses(later, request.later.call) || access->levels & ~track->levels));
    if (always_stores && !may_not_happen &&
        surely_meets_store(step, &request, access, later, track, span))
        return (struct proof){gl_usage_reads(later) ? CONFLICT_READ_AFTER_WRITE
                                                    : CONFLICT_WRITE_AFTER_WRITE,
                              .earlier = span->call};
    if (!request.earlier.is_launch && !request.later.is_launch)
        return (struct proof){.earlier = span->call};

    struct range range = access->range;
    if (request.earlier.is_launch) {
        request.earlier.stands_for_more = track->latest_draw && track->latest_draw >= since;
    } else {
        range = range_common(range, span->range);
        request.earlier.stands_for_more = has_other_spans(track, access, span, since);
        request.earlier.extent = track->flags & GL_ACCESS_WHOLE ? EXTENT_ALL : EXTENT_SOME;
    }
    bool is_exact = add_areas(&request, step, access, range, access->levels & track->levels);
    request.later.extent = is_exact                         ? EXTENT_ALL
                           : access->path == GL_PATH_VERTEX ? EXTENT_ENDS
                                                            : EXTENT_SOME;
    struct proof proof = prover_compare(gl_checker_of(step->model)->prover, &request);
    if (proof.conflicts && may_not_happen)
        return (struct proof){.earlier = span->call};
    return proof;
}

enum likelihood gl_find_use(const struct gl_step *step, struct gl_resource *resource, uint32_t uses)
{
    struct call_mark call = call_mark(step->call);
    const struct gl_usage *usage = gl_variant_usage(
        resource, resource->executable->variants.current, gl_facts_of(step->model));
    if (!(usage->uses & uses))
        return NEVER_HAPPENS;
    if (sure_uses(*usage, call) & uses)
        return SURELY_HAPPENS;
    if (!gl_is_dispatch(call))
        return MAY_HAPPEN;
    return prover_find_use(gl_checker_of(step->model)->prover, call, gl_resource_identity(resource),
                           0, gl_resource_slot(resource), uses);
}
