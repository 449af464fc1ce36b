/* A test for shader_runner. It binds each block where the shader declares it, and can give a
 * texture only one colour. */
#include <inttypes.h>

#include "base/lexer.h"
#include "proto/gl/khronos.h"
#include "shader/bytecode/floats.h"
#include "triage/ticket/piglit/writer.h"

enum { WORD = sizeof(uint32_t), MAX_BINDINGS = 32, FIRST_COMPUTE_VERSION = 430 };

static void put_requirements(struct piglit_writer *writer, const char *source)
{
    struct lexer lexer = lexer_of_string(source);
    struct directive directive;
    bool has_version = lexer_find_directive(&lexer, "version", &directive);
    long version = has_version ? strtol(directive.operand.text, NULL, 10) : 0;
    const char *es =
        has_version && text_starts_with(directive.end - strlen(" es"), directive.end, " es") ? " ES"
                                                                                             : "";
    put_printf(writer->text, "# %s\n\n[require]\n", writer->title);
    if (*es || version >= FIRST_COMPUTE_VERSION)
        put_printf(writer->text, "GL%s >= %ld.%ld\n", es, version / 100, version / 10 % 10);
    else
        put(writer->text, "GL >= 3.3\nGL_ARB_shader_storage_buffer_object\n");
    put_printf(writer->text, "GLSL%s >= %ld.%02ld\n", es, version / 100, version % 100);
    while (lexer_find_directive(&lexer, "extension", &directive)) {
        if (token_starts_with(directive.operand, "GL_"))
            put_printf(writer->text, "%.*s\n", (int)directive.operand.length,
                       directive.operand.text);
    }
}

static const struct variable *variable_of(const struct piglit_writer *writer,
                                          const struct launch_binding *binding)
{
    return &writer->launch.bytecode->variables.items[binding - writer->launch.bindings];
}

static uint32_t declared_binding(const struct piglit_writer *writer,
                                 const struct variable *variable)
{
    uint32_t binding = 0;
    module_decoration(writer->launch.bytecode->module, variable->id, NO_MEMBER,
                      SpvDecorationBinding, &binding);
    return binding + variable->element;
}

static bool holds_floats(const struct data_type *type)
{
    while (type->element || (type->members && type->length))
        type = type->element ? type->element : type->members[type->length - 1].type;
    return type->op == SpvOpTypeFloat && type->size == sizeof(float);
}

static void put_storage_block(struct piglit_writer *writer, const struct launch_binding *binding)
{
    const struct variable *variable = variable_of(writer, binding);
    uint32_t index = declared_binding(writer, variable);
    uint64_t size = device_memory_length(binding->memory, binding->range);
    size_t listed = 0;
    put_printf(writer->text, "ssbo %" PRIu32 " %" PRIu64 "\n", index, size);
    for (uint64_t at = 0; at + WORD <= size && listed <= MAX_LISTED_NUMBERS; at += WORD) {
        const uint8_t *bytes = binding->memory->data + binding->range.start + at;
        uint64_t word = word_load(bytes, WORD);
        bool is_float = holds_floats(variable->type) && isnormal(word_to_float(word));
        if (!word)
            continue;
        put_printf(writer->text, "ssbo %" PRIu32 " subdata %s %" PRIu64, index,
                   is_float ? "float" : "int", at);
        if (is_float)
            put_piglit_number(writer->text, true, WORD, bytes);
        put_printf(writer->text, is_float ? "\n" : " %" PRId32 "\n", (int32_t)word);
        listed++;
    }
    if (listed > MAX_LISTED_NUMBERS)
        writer->obstacle = "its data is too large";
}

static void put_type(text_buffer *text, const struct data_type *type)
{
    static const char *const names[][2] = {{"float", ""}, {"double", "d"},
                                           {"int", "i"},  {"int64_t", "i64"},
                                           {"uint", "u"}, {"uint64_t", "u64"}};
    const struct data_type *component = data_type_component(type);
    bool is_unsigned =
        component->op == SpvOpTypeInt && !instruction_operand(component->definition, 1);
    const char *const *name = names[(component->op == SpvOpTypeFloat ? 0
                                     : is_unsigned                   ? 4
                                                                     : 2) +
                                    (component->size > WORD)];
    if (type->op == SpvOpTypeMatrix)
        put_printf(text, "%smat%" PRIu64 "x%" PRIu64, name[1], type->length, type->element->length);
    else if (type->op == SpvOpTypeVector)
        put_printf(text, "%svec%" PRIu64, name[1], type->length);
    else
        put(text, name[0]);
}

/* One vector, matrix or number of a uniform or a uniform block, from scalar number `first`. */
static void put_uniform(struct piglit_writer *writer, const struct launch_binding *binding,
                        uint64_t first)
{
    const struct variable *variable = variable_of(writer, binding);
    struct subobject leaf = data_type_leaf(variable->type, first);
    const struct data_type *component = data_type_component(leaf.type);
    const char *name = !variable->block_name ? variable->name
                       : *variable->name     ? variable->block_name
                                             : "";
    char *path = data_type_path(variable->type, (int64_t)leaf.offset);
    bool is_signed = component->op == SpvOpTypeInt && instruction_operand(component->definition, 1);
    put(writer->text, "uniform ");
    put_type(writer->text, leaf.type);
    put_printf(writer->text, " %s%s", name, path + (!*name && *path));
    free(path);
    for (uint64_t i = first; i < first + leaf.type->scalars; i++) {
        uint64_t at = binding->range.start + data_type_scalar(variable->type, i).offset;
        if (device_memory_length(binding->memory, range_at(at, component->size)) < component->size)
            writer->obstacle = "one of its uniform blocks is bound only in part";
        else if (is_signed)
            put_printf(writer->text, " %" PRId64,
                       (int64_t)type_load(component->size > WORD ? TYPE_I64 : TYPE_I32,
                                          binding->memory->data + at, 0));
        else
            put_piglit_number(writer->text, component->op == SpvOpTypeFloat, component->size,
                              binding->memory->data + at);
    }
    put(writer->text, "\n");
}

static void put_uniforms(struct piglit_writer *writer, const struct launch_binding *binding)
{
    const struct data_type *type = variable_of(writer, binding)->type;
    if (type->scalars > MAX_LISTED_NUMBERS)
        writer->obstacle = "its data is too large";
    for (uint64_t i = 0; i < type->scalars && !writer->obstacle;
         i += data_type_leaf(type, i).type->scalars)
        put_uniform(writer, binding, i);
}

static const char *format_name(const struct storage *storage)
{
    static const struct {
        GLenum format;
        const char *name;
    } formats[] = {{GL_RGBA8, "GL_RGBA8"}, {GL_RGBA16F, "GL_RGBA16F"}, {GL_RGBA32F, "GL_RGBA32F"},
                   {GL_R8, "GL_R8"},       {GL_R16F, "GL_R16F"},       {GL_R32F, "GL_R32F"}};
    for (size_t i = 0; i < LENGTH_OF(formats); i++) {
        struct image image = image_of_gl_format(formats[i].format);
        if (image.channels == storage->image.channels && image.type == storage->image.type)
            return formats[i].name;
    }
    return NULL;
}

static void put_colour(text_buffer *text, const struct image_binding *image, uint64_t offset)
{
    for (int i = 0; i < TEXEL_CHANNELS; i++)
        put_printf(
            text, " %s",
            real_format(texel_decode(&image->format, i, image->levels[0].memory->data + offset),
                        true)
                .text);
    put(text, "\n");
}

static void put_image(struct piglit_writer *writer, const struct launch_binding *binding)
{
    const struct image_binding *image = binding->image;
    const struct image_level *level = &image->levels[0];
    const char *format = format_name(binding->object);
    uint32_t unit = declared_binding(writer, variable_of(writer, binding));
    const struct device_memory *memory = level->memory;
    if (!format || !memory || image->dimensions != 2 || level->extent[2] != 1 || level->offset ||
        memory->size < image->format.size ||
        memcmp(memory->data, memory->data + image->format.size,
               memory->size - image->format.size) != 0) {
        writer->obstacle = "shader_runner cannot make one of its textures";
        return;
    }
    put_printf(writer->text,
               "texture storage %" PRIu32 " 2D %s (1 %" PRIu32 " %" PRIu32 ")\nfb tex 2d %" PRIu32
               "\nclear color",
               unit, format, level->extent[0], level->extent[1], unit);
    put_colour(writer->text, image, 0);
    put_printf(writer->text, "clear\nimage texture %" PRIu32 " %s\n", unit, format);
}

static void put_resource(struct piglit_writer *writer, const struct launch_binding *binding,
                         uint32_t taken[2])
{
    const struct variable *variable = variable_of(writer, binding);
    uint32_t index = declared_binding(writer, variable);
    bool is_image = variable->kind == RESOURCE_IMAGE && binding->image;
    if (variable->kind == RESOURCE_VALUE || variable->kind == RESOURCE_UNIFORM_BLOCK) {
        put_uniforms(writer, binding);
    } else if (!is_image && variable->kind != RESOURCE_STORAGE_BLOCK) {
        writer->obstacle = "it has a sampler or an atomic counter";
    } else if (index >= MAX_BINDINGS || taken[is_image] >> index & 1) {
        writer->obstacle = "its shader does not declare its bindings";
    } else {
        taken[is_image] |= UINT32_C(1) << index;
        (is_image ? put_image : put_storage_block)(writer, binding);
    }
}

void put_gl_inputs(struct piglit_writer *writer)
{
    const struct launch *launch = &writer->launch;
    ProtobufCBinaryData file = writer->kernel->code->source->files[0]->contents;
    char *source = memory_copy(file.data, file.len);
    uint32_t taken[2] = {0};
    put_requirements(writer, source);
    put_printf(writer->text, "\n[compute shader]\n%s\n[test]\n", source);
    if (strstr(source, "local_size_variable"))
        writer->obstacle = "the size of its work-groups is not in its code";
    free(source);
    for (size_t i = 0; i < launch->bytecode->variables.count && !writer->obstacle; i++) {
        const struct variable *variable = &launch->bytecode->variables.items[i];
        const struct launch_binding *binding = &launch->bindings[i];
        bool is_used = variable->use.reads || variable->use.writes || variable->use.atomics;
        if (binding->image ? binding->object != NULL
                           : binding->memory && (is_used || variable->kind != RESOURCE_VALUE))
            put_resource(writer, binding, taken);
    }
    put(writer->text, "compute");
    for (size_t i = 0; i < 3; i++)
        put_printf(writer->text, " %" PRIu64, launch->global_size[i] / launch->group_size[i]);
    put(writer->text, "\n");
}

static void put_texel_probe(struct piglit_writer *writer, const struct launch_binding *binding)
{
    /* The probe reads eight bits of each channel unless the format has floats. */
    static const double least_tolerance = 0x1p-10;
    const struct image_binding *image = binding->image;
    const struct expectation *expectation = &writer->wrong->expectation;
    uint64_t index = expectation->bytes.start / image->format.size;
    uint64_t width = image->levels[0].extent[0];
    double tolerance =
        fmax(expectation->tolerance, image->format.channels[0].scale > 0 ? least_tolerance : 0);
    put_printf(writer->text,
               "fb tex 2d %" PRIu32 "\ntolerance %g %g %g %g\nprobe rgba %" PRIu64 " %" PRIu64,
               declared_binding(writer, variable_of(writer, binding)), tolerance, tolerance,
               tolerance, tolerance, index % width, index / width);
    put_colour(writer->text, image, expectation->bytes.start);
}

/* Of only the wrong number. */
static void put_number_probe(struct piglit_writer *writer, const struct launch_binding *binding)
{
    const struct wrong_number *wrong = &writer->wrong->mismatch.result.bytes.first;
    uint32_t index = declared_binding(writer, variable_of(writer, binding));
    uint64_t at = wrong->size > 1 ? wrong->offset : wrong->offset - wrong->offset % WORD;
    double tolerance = memory_tolerance(binding->memory, at, wrong->size > 1 ? wrong->size : WORD);
    bool is_single = wrong->size == sizeof(float);
    if (!(tolerance < INFINITY) || wrong->size == sizeof(uint16_t) || isnan(wrong->expected)) {
        writer->obstacle = "shader_runner cannot probe such a value";
    } else if (wrong->size == 1) {
        put_printf(writer->text, "probe ssbo uint %" PRIu32 " %" PRIu64 " == 0x%" PRIx64 "\n",
                   index, at - binding->range.start, word_load(binding->memory->data + at, WORD));
    }
    for (int sign = -1; wrong->size > 1 && sign <= 1 && !writer->obstacle; sign += 2)
        put_printf(writer->text, "probe ssbo %s %" PRIu32 " %" PRIu64 " %s %s\n",
                   is_single ? "float" : "double", index, at - binding->range.start,
                   sign < 0 ? ">=" : "<=",
                   real_format(wrong->expected + sign * tolerance, is_single).text);
}

void put_gl_outputs(struct piglit_writer *writer)
{
    const struct launch_binding *binding = piglit_wrong_binding(writer);
    if (binding)
        (binding->image ? put_texel_probe : put_number_probe)(writer, binding);
    else if (writer->wrong)
        writer->obstacle = "the wrong value is in none of its blocks";
    else /* reading a pixel waits for the launch */
        put(writer->text, "fb winsys\nclear color 0 1 0 1\nclear\nprobe rgba 0 0 0 1 0 1\n");
}
