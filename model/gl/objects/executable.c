#include "model/gl/objects/executable.h"

#include "base/hash.h"
#include "model/gl/objects/textures.h"
#include "proto/note.h"
#include "shader/declarations.h"
#include "shader/layout/layout.h"

static const GLenum stage_types[GL_MODEL_STAGES] = {
    GL_VERTEX_SHADER,       GL_FRAGMENT_SHADER,        GL_GEOMETRY_SHADER,
    GL_TESS_CONTROL_SHADER, GL_TESS_EVALUATION_SHADER, GL_COMPUTE_SHADER,
};

#define SAMPLERS(shape) GL_SAMPLER_##shape, GL_INT_SAMPLER_##shape, GL_UNSIGNED_INT_SAMPLER_##shape

static const struct {
    GLenum target;
    GLenum types[4];
} samplers[] = {
    {GL_TEXTURE_1D, {SAMPLERS(1D), GL_SAMPLER_1D_SHADOW}},
    {GL_TEXTURE_2D, {SAMPLERS(2D), GL_SAMPLER_2D_SHADOW}},
    {GL_TEXTURE_3D, {SAMPLERS(3D)}},
    {GL_TEXTURE_CUBE_MAP, {SAMPLERS(CUBE), GL_SAMPLER_CUBE_SHADOW}},
    {GL_TEXTURE_RECTANGLE, {SAMPLERS(2D_RECT), GL_SAMPLER_2D_RECT_SHADOW}},
    {GL_TEXTURE_1D_ARRAY, {SAMPLERS(1D_ARRAY), GL_SAMPLER_1D_ARRAY_SHADOW}},
    {GL_TEXTURE_2D_ARRAY, {SAMPLERS(2D_ARRAY), GL_SAMPLER_2D_ARRAY_SHADOW}},
    {GL_TEXTURE_CUBE_MAP_ARRAY, {SAMPLERS(CUBE_MAP_ARRAY), GL_SAMPLER_CUBE_MAP_ARRAY_SHADOW}},
    {GL_TEXTURE_BUFFER, {SAMPLERS(BUFFER)}},
    {GL_TEXTURE_2D_MULTISAMPLE, {SAMPLERS(2D_MULTISAMPLE)}},
    {GL_TEXTURE_2D_MULTISAMPLE_ARRAY, {SAMPLERS(2D_MULTISAMPLE_ARRAY)}},
};

/* Leaves the resource as it is for any other type. */
static void take_sampler_type(struct gl_resource *resource, GLenum type)
{
    for (size_t i = 0; type && i < LENGTH_OF(samplers); i++) {
        for (size_t j = 0; j < LENGTH_OF(samplers[i].types); j++) {
            if (samplers[i].types[j] != type)
                continue;
            resource->target = samplers[i].target;
            resource->target_index = gl_texture_target_index(resource->target);
            resource->texels = GL_TEXELS_FLOAT + j;
        }
    }
}

static void take_image_type(struct gl_resource *resource, GLenum type)
{
    /* The types from GL_IMAGE_1D on have these for floats, then signed and unsigned integers. */
    static const GLenum targets[] = {
        GL_TEXTURE_1D,
        GL_TEXTURE_2D,
        GL_TEXTURE_3D,
        GL_TEXTURE_RECTANGLE,
        GL_TEXTURE_CUBE_MAP,
        GL_TEXTURE_BUFFER,
        GL_TEXTURE_1D_ARRAY,
        GL_TEXTURE_2D_ARRAY,
        GL_TEXTURE_CUBE_MAP_ARRAY,
        GL_TEXTURE_2D_MULTISAMPLE,
        GL_TEXTURE_2D_MULTISAMPLE_ARRAY,
    };
    resource->path = GL_PATH_IMAGE;
    resource->target = targets[(type - GL_IMAGE_1D) % LENGTH_OF(targets)];
    resource->texels = GL_TEXELS_FLOAT + (type - GL_IMAGE_1D) / LENGTH_OF(targets);
}

static unsigned columns_of(GLenum type)
{
    static const GLenum matrices[3][6] = {
#define MATRICES(square, a, b)                                 \
    {GL_FLOAT_MAT##square,  GL_FLOAT_MAT##a,  GL_FLOAT_MAT##b, \
     GL_DOUBLE_MAT##square, GL_DOUBLE_MAT##a, GL_DOUBLE_MAT##b}
        MATRICES(2, 2x3, 2x4),
        MATRICES(3, 3x2, 3x4),
        MATRICES(4, 4x2, 4x3),
#undef MATRICES
    };
    for (unsigned i = 0; i < LENGTH_OF(matrices); i++) {
        for (size_t j = 0; j < LENGTH_OF(matrices[i]); j++) {
            if (matrices[i][j] == type)
                return i + 2;
        }
    }
    return 1;
}

static uint64_t inputs_of(const Pb__GlProgram *program)
{
    uint64_t inputs = 0;
    for (size_t i = 0; i < program->n_inputs; i++) {
        const Pb__GlVariable *input = program->inputs[i];
        uint64_t columns = (UINT64_C(1) << columns_of(input->type)) - 1;
        for (size_t j = 0; j < input->n_locations; j++) {
            if ((uint32_t)input->locations[j] < GL_MODEL_GENERIC_ATTRIBS)
                inputs |= (uint32_t)(columns << input->locations[j]);
        }
    }
    return inputs;
}

static bool is_padded_vec3_array(const Pb__GlVariable *member)
{
    bool single = member->type == GL_FLOAT_VEC3 || member->type == GL_INT_VEC3 ||
                  member->type == GL_UNSIGNED_INT_VEC3;
    return member->array_size == 0 &&
           member->array_stride == (single                           ? 16
                                    : member->type == GL_DOUBLE_VEC3 ? 32
                                                                     : -1);
}

/* Drivers round a block's size up, and count one element of an open-ended array. */
static void measure_block(struct gl_resource *resource)
{
    enum { MOST_PADDING = 12, LEAST_MEMBER = 4 };
    const Pb__GlBlock *block = resource->block;
    bool is_storage = resource->path == GL_PATH_STORAGE;
    bool open_ended = false;
    for (size_t i = 0; i < block->n_members; i++) {
        const Pb__GlVariable *member = block->members[i];
        uint64_t end = (uint64_t)(uint32_t)member->offset + LEAST_MEMBER;
        if (is_storage && (member->array_size == 0 || member->top_level_array_size == 0)) {
            open_ended = true;
            resource->vec3_array = is_padded_vec3_array(member) ? member : NULL;
        } else if (end > resource->needed_size && end <= block->size) {
            resource->needed_size = end;
        }
    }
    if (!open_ended && block->size > resource->needed_size + MOST_PADDING)
        resource->needed_size = block->size - MOST_PADDING;
    resource->bytes.end =
        open_ended || (is_storage && !block->n_members) ? UINT64_MAX : block->size;
}

const struct gl_padded_array *gl_resource_structures(struct gl_resource *block)
{
    if (block->has_structures_measured)
        return &block->structures;
    block->has_structures_measured = true;
    struct layout *layout = block->bytes.end == UINT64_MAX ? layout_of_block(block->block) : NULL;
    const struct table *last = layout ? &layout->tables.items[layout->tables.count - 1] : NULL;
    if (last && last->rows == UINT64_MAX && table_packed_size(last) < last->stride)
        block->structures =
            (struct gl_padded_array){last->offset, last->stride, table_packed_size(last)};
    layout_destroy(layout);
    return &block->structures;
}

static void add_blocks(struct gl_executable *executable, Pb__GlBlock *const *blocks, size_t count,
                       enum gl_path path)
{
    for (size_t i = 0; i < count; i++) {
        const char *subscript = strchr(blocks[i]->name, '[');
        struct gl_resource resource = {
            .executable = executable,
            .name = blocks[i]->name,
            .block = blocks[i],
            .path = path,
            .stages = blocks[i]->stages,
            .binding = blocks[i]->binding,
            .in_array = subscript,
            .element = subscript ? (uint32_t)strtoul(subscript + 1, NULL, 10) : UINT32_MAX,
        };
        measure_block(&resource);
        ARRAY_PUSH(&executable->resources, resource);
    }
}

static void add_uniform(struct gl_executable *executable, const Pb__GlVariable *uniform)
{
    struct gl_resource resource = {
        .executable = executable,
        .name = uniform->name,
        .path = GL_PATH_FETCH,
        .stages = uniform->stages,
        .target_index = -1,
        .in_array = uniform->array_size > 1,
    };
    size_t count = uniform->n_bindings;
    take_sampler_type(&resource, uniform->type);
    if (uniform->type == GL_UNSIGNED_INT_ATOMIC_COUNTER) {
        uint64_t size = sizeof(GLuint);
        if (resource.in_array)
            size += (uint64_t)(uniform->array_size - 1) * (uint32_t)uniform->array_stride;
        resource.path = GL_PATH_COUNTER;
        resource.bytes = range_at((uint32_t)uniform->offset, size);
        count = count ? 1 : 0;
    } else if (uniform->type >= GL_IMAGE_1D &&
               uniform->type <= GL_UNSIGNED_INT_IMAGE_2D_MULTISAMPLE_ARRAY) {
        take_image_type(&resource, uniform->type);
    } else if (!resource.target) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        resource.binding = (uint32_t)uniform->bindings[i];
        resource.location = i < uniform->n_locations ? uniform->locations[i] : -1;
        resource.elements_left = (uint32_t)(count - i);
        resource.element = resource.path == GL_PATH_COUNTER ? UINT32_MAX : (uint32_t)i;
        ARRAY_PUSH(&executable->resources, resource);
    }
}

static void add_shader(struct gl_executable *executable, const struct gl_shader *shader)
{
    for (size_t i = 0; i < GL_MODEL_STAGES && shader->compiled.count; i++) {
        if (stage_types[i] != shader->type)
            continue;
        struct gl_stage *stage = &executable->stages[i];
        size_t size = shader->compiled.count;
        ARRAY_PUSH(&stage->files,
                   (ProtobufCBinaryData){size, memory_copy(shader->compiled.items, size)});
        if (shader->entry_point && !stage->entry_point)
            stage->entry_point = memory_printf("%s", shader->entry_point);
        executable->identity = hash_bytes(shader->compiled.items, size, executable->identity).low;
    }
}

Pb__Source gl_executable_source(const struct gl_executable *executable, size_t index,
                                struct arena *arena)
{
    const struct gl_stage *stage = &executable->stages[index];
    Pb__Source source = PB__SOURCE__INIT;
    source.language = stage->entry_point ? LANGUAGE_SPIRV : LANGUAGE_GLSL;
    source.stage = stage_types[index];
    if (stage->entry_point)
        source.options = stage->entry_point;
    source.files = arena_alloc(arena, stage->files.count * sizeof(Pb__SourceFile *));
    ARRAY_FOREACH (contents, &stage->files) {
        Pb__SourceFile *file = arena_alloc(arena, sizeof *file);
        pb__source_file__init(file);
        file->contents = *contents;
        source.files[source.n_files++] = file;
    }
    return source;
}

static const Pb__Resource *find_facts(const struct gl_resource *resource, size_t stage,
                                      const Pb__SourceFacts *facts)
{
    static const enum resource_kind kinds[GL_PATH_COUNT] = {
        [GL_PATH_STORAGE] = RESOURCE_STORAGE_BLOCK,  [GL_PATH_UNIFORM] = RESOURCE_UNIFORM_BLOCK,
        [GL_PATH_FETCH] = RESOURCE_SAMPLER,          [GL_PATH_IMAGE] = RESOURCE_IMAGE,
        [GL_PATH_COUNTER] = RESOURCE_ATOMIC_COUNTER,
    };
    enum resource_kind kind = kinds[resource->path];
    if (!facts)
        return NULL;
    if (resource->executable->stages[stage].entry_point)
        return facts_resource_at(facts, kind, resource->binding);
    return facts_resource(facts, kind, resource->name);
}

static bool can_be_written(const struct gl_resource *resource)
{
    return resource->path != GL_PATH_UNIFORM && resource->path != GL_PATH_FETCH;
}

/* Joins what each stage that has the resource does with it. */
static struct gl_usage usage_from(const struct gl_resource *resource,
                                  const Pb__SourceFacts *const facts[GL_MODEL_STAGES])
{
    const Pb__Resource *found[GL_MODEL_STAGES];
    bool anywhere = false;
    for (size_t i = 0; i < GL_MODEL_STAGES; i++) {
        found[i] = resource->stages >> i & 1 ? find_facts(resource, i, facts[i]) : NULL;
        anywhere |= found[i] != NULL;
    }
    struct gl_usage usage = {.certain = true, .coherent = true};
    bool is_shared = false;
    for (size_t i = 0; i < GL_MODEL_STAGES; i++) {
        const Pb__Resource *whole = found[i];
        const Pb__Resource *known = whole && resource->element < whole->n_elements
                                        ? whole->elements[resource->element]
                                        : whole;
        bool absent = anywhere && facts[i] && facts[i]->compiled;
        if (!(resource->stages >> i & 1) || (known ? !known->uses : absent))
            continue;
        usage.stages |= 1U << i;
        usage.uses |= known ? known->uses : USE_ANY;
        usage.atomics |= known ? known->atomics : ATOMIC_OTHER;
        usage.certain &= known && known->certain;
        usage.always |= known && !(resource->in_array && known == whole) ? known->always : 0;
        usage.window_axes |= whole ? whole->window_axes : 0;
        usage.coherent &= whole && whole->qualifiers & QUALIFIER_COHERENT;
        if (whole && whole->image_format)
            usage.image_format = whole->image_format;
        is_shared |= resource->in_array && known == whole;
    }
    /* One element may be the input and another the output. */
    if (is_shared && usage.uses & USE_READ && usage.uses & (USE_WRITE | USE_ATOMIC))
        usage.certain = false;
    if (!can_be_written(resource) && usage.uses) {
        usage.uses = USE_READ;
        usage.certain = true;
    }
    return usage;
}

/* Some drivers cannot say which stages have a block, and name them all. */
static void narrow_stages(struct gl_resource *resource)
{
    size_t length = strcspn(resource->name, "[.");
    GLbitfield naming = 0;
    for (size_t i = 0; i < GL_MODEL_STAGES; i++) {
        ARRAY_FOREACH (file, &resource->executable->stages[i].files) {
            if (memmem(file->data, file->len, resource->name, length))
                naming |= 1U << i;
        }
    }
    if (resource->stages & naming)
        resource->stages &= naming;
}

static void read_declarations(struct gl_executable *executable)
{
    GLbitfield stages = 0;
    ARRAY_FOREACH (resource, &executable->resources) {
        if (resource->block && __builtin_popcount(resource->stages) > 1)
            narrow_stages(resource);
        stages |= can_be_written(resource) ? resource->stages : 0;
    }

    struct arena arena = {0};
    Pb__SourceFacts *facts[GL_MODEL_STAGES] = {0};
    for (size_t i = 0; i < GL_MODEL_STAGES; i++) {
        if (stages >> i & 1 && executable->stages[i].files.count) {
            Pb__Source source = gl_executable_source(executable, i, &arena);
            facts[i] = declarations_read(&source);
        }
    }
    ARRAY_FOREACH (resource, &executable->resources) {
        resource->declared = can_be_written(resource)
                                 ? usage_from(resource, (const Pb__SourceFacts *const *)facts)
                                 : (struct gl_usage){.uses = USE_READ, .certain = true};
    }
    for (size_t i = 0; i < GL_MODEL_STAGES; i++) {
        if (facts[i])
            facts_destroy(facts[i]);
    }
    arena_clear(&arena);
}

static const Pb__SourceFacts *stage_facts(struct gl_executable *executable, size_t index,
                                          unsigned variant, struct facts_cache *cache)
{
    struct gl_stage *stage = &executable->stages[index];
    if (!stage->files.count)
        return NULL;
    struct arena arena = {0};
    Pb__Source source = gl_executable_source(executable, index, &arena);
    if (!stage->facts)
        stage->facts = facts_cache_get(cache, &source);
    if (variant)
        gl_variant_describe(&executable->variants, variant, stage->facts, &source, &arena);
    const Pb__SourceFacts *facts =
        source.n_settings ? facts_cache_get(cache, &source) : stage->facts;
    arena_release(&arena);
    return facts;
}

static struct gl_usage analyse(const struct gl_resource *resource, unsigned variant,
                               struct facts_cache *cache)
{
    const Pb__SourceFacts *facts[GL_MODEL_STAGES] = {0};
    for (size_t i = 0; i < GL_MODEL_STAGES; i++) {
        if (resource->stages >> i & 1)
            facts[i] = stage_facts(resource->executable, i, variant, cache);
    }
    return usage_from(resource, facts);
}

const struct gl_usage *gl_resource_usage(struct gl_resource *resource, struct facts_cache *cache)
{
    if (!resource->is_analysed)
        resource->analysed = analyse(resource, 0, cache);
    resource->is_analysed = true;
    return &resource->analysed;
}

const struct gl_usage *gl_variant_usage(struct gl_resource *resource, unsigned variant,
                                        struct facts_cache *cache)
{
    if (!variant)
        return gl_resource_usage(resource, cache);
    struct gl_executable *executable = resource->executable;
    uint64_t key = (uint64_t)(resource - executable->resources.items) << 32 | variant;
    struct gl_usage *usage = map_get(&executable->variant_usages, key);
    if (!usage) {
        struct gl_usage found = analyse(resource, variant, cache);
        usage = memory_copy(&found, sizeof found);
        map_put(&executable->variant_usages, key, usage);
    }
    return usage;
}

/* In the compatibility profile, attribute 0 also stands for the vertex position. */
static bool has_fixed_position(const struct gl_executable *executable)
{
    const Pb__GlProgram *program = executable->note->program;
    for (size_t i = 0; i < program->n_inputs; i++) {
        if (strcmp(program->inputs[i]->name, "gl_Vertex") == 0)
            return true;
    }
    return !executable->inputs && !executable->stages[0].files.count;
}

struct gl_executable *gl_executable_create(const struct call *call,
                                           struct gl_shader *const *shaders, size_t shader_count)
{
    Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, NULL);
    if (!note || !note->program || !note->program->linked) {
        pb__gl_note__free_unpacked(note, NULL);
        return NULL;
    }
    const Pb__GlProgram *program = note->program;
    struct gl_executable *executable = memory_zeroed(sizeof *executable);
    executable->references = 1;
    executable->note = note;
    executable->inputs = inputs_of(program);
    for (size_t i = 0; i < shader_count; i++)
        add_shader(executable, shaders[i]);
    add_blocks(executable, program->uniform_blocks, program->n_uniform_blocks, GL_PATH_UNIFORM);
    add_blocks(executable, program->storage_blocks, program->n_storage_blocks, GL_PATH_STORAGE);
    for (size_t i = 0; i < program->n_uniforms; i++)
        add_uniform(executable, program->uniforms[i]);
    ARRAY_FOREACH (resource, &executable->resources) {
        if (!resource->block && resource->location >= 0)
            map_put(&executable->units, (uint64_t)resource->location, resource);
    }
    read_declarations(executable);
    gl_variants_init(&executable->variants, program);
    if (has_fixed_position(executable))
        executable->inputs |= 1;
    return executable;
}

void gl_executable_release(struct gl_executable *executable)
{
    if (!executable || --executable->references)
        return;
    for (size_t i = 0; i < GL_MODEL_STAGES; i++) {
        ARRAY_FOREACH (file, &executable->stages[i].files)
            free(file->data);
        ARRAY_FREE(&executable->stages[i].files);
        free(executable->stages[i].entry_point);
    }
    map_free(&executable->units, NULL);
    map_free(&executable->variant_usages, free);
    gl_variants_free(&executable->variants);
    ARRAY_FREE(&executable->resources);
    pb__gl_note__free_unpacked(executable->note, NULL);
    free(executable);
}

void gl_program_drop_executable(struct gl_program *program)
{
    if (program->executable)
        program->executable->program = NULL;
    gl_executable_release(program->executable);
}

struct gl_usage gl_usage_of(struct facts_cache *cache, struct gl_resource *resource, unsigned flags)
{
    uint32_t allowed =
        (flags & GL_ACCESS_READS ? USE_READ : 0) | (flags & GL_ACCESS_WRITES ? USE_WRITE : 0);
    if (!resource)
        return (struct gl_usage){.uses = allowed, .certain = true};
    struct gl_usage usage = *gl_variant_usage(resource, flags >> GL_ACCESS_VARIANT_SHIFT, cache);
    if (allowed != (USE_READ | USE_WRITE))
        usage.uses &= allowed;
    return usage;
}
