/* A test for cl-program-tester, which compares all of each buffer or image that it is to check. */
#include <CL/cl.h>
#include <inttypes.h>
#include <sys/param.h>

#include "proto/constant.h"
#include "shader/bytecode/floats.h"
#include "shader/bytecode/samplers.h"
#include "triage/ticket/piglit/writer.h"

enum { MAX_PERIOD = 16, NUMBERS_IN_A_LINE = 8, MAX_COMPONENTS = 16, ANY_VALUE_ULPS = 1 << 24 };

/* Bytes as the tester reads them. */
struct numbers {
    const uint8_t *bytes;
    uint64_t count;
    unsigned size;
    bool is_float;
};

/* It has no structures and converts halves, so those go as integers. */
static struct numbers numbers_of(const struct data_type *type, const uint8_t *bytes, uint64_t size)
{
    const struct data_type *component = data_type_component(type);
    bool is_number = component->op == SpvOpTypeFloat || component->op == SpvOpTypeInt;
    unsigned unit = is_number ? (unsigned)component->size : sizeof(uint32_t);
    unit = size % unit ? 1 : unit;
    return (struct numbers){bytes, size / unit, unit,
                            component->op == SpvOpTypeFloat && unit >= sizeof(float)};
}

static const char *type_name(struct numbers numbers)
{
    static const char *const integers[] = {"uchar", "ushort", "uint", "ulong"};
    return !numbers.is_float               ? integers[__builtin_ctz(numbers.size)]
           : numbers.size == sizeof(float) ? "float"
                                           : "double";
}

static void put_values(struct piglit_writer *writer, struct numbers numbers, bool may_repeat)
{
    for (uint64_t period = 1; may_repeat && period <= MAX_PERIOD && 2 * period <= numbers.count;
         period++) {
        if (memcmp(numbers.bytes, numbers.bytes + period * numbers.size,
                   (numbers.count - period) * numbers.size) == 0) {
            put(writer->text, " repeat");
            numbers.count = period;
        }
    }
    if (numbers.count > MAX_LISTED_NUMBERS)
        writer->obstacle = "its data is too large";
    for (uint64_t i = 0; i < numbers.count && !writer->obstacle; i++) {
        if (numbers.count > NUMBERS_IN_A_LINE && i % NUMBERS_IN_A_LINE == 0)
            put(writer->text, " \\\n ");
        put_piglit_number(writer->text, numbers.is_float, numbers.size,
                          numbers.bytes + i * numbers.size);
    }
}

static void put_vector_type(struct piglit_writer *writer, struct numbers numbers,
                            uint64_t components)
{
    put_printf(writer->text, components > 1 ? " %s%" PRIu64 : " %s", type_name(numbers),
               components);
    if (components > MAX_COMPONENTS || !powerof2(components))
        writer->obstacle = "the tester has no type of the size of one of its arguments";
}

static void put_buffer(struct piglit_writer *writer, struct numbers numbers)
{
    put_printf(writer->text, " buffer %s[%" PRIu64 "]", type_name(numbers), numbers.count);
    put_values(writer, numbers, true);
}

static struct numbers numbers_in_buffer(const struct variable *variable,
                                        const struct launch_binding *binding)
{
    return numbers_of(variable->type, binding->memory->data + binding->range.start,
                      device_memory_length(binding->memory, binding->range));
}

static struct numbers numbers_in_image(const struct image_binding *image)
{
    const struct image_level *level = &image->levels[0];
    struct scalar scalar = image->format.channels[0].scalar;
    return (struct numbers){level->memory->data + level->offset,
                            level->row_pitch * level->extent[1] / scalar.size, scalar.size,
                            scalar.encoding == ENCODING_FLOAT && scalar.size == sizeof(float)};
}

/* Returns whether the tester can make it. */
static bool put_image(struct piglit_writer *writer, const struct image_binding *image)
{
    const struct image_level *level = &image->levels[0];
    struct scalar scalar = image->format.channels[0].scalar;
    const char *order = constant_name(GROUP_cl, image->channel_order);
    const char *type = constant_name(GROUP_cl, image->channel_type);
    if (image->dimensions != 2 || level->extent[2] != 1 || !level->memory || !order || !type ||
        image->channel_order > CL_LUMINANCE || !scalar.size || scalar.bits != 8 * scalar.size ||
        level->row_pitch != (uint64_t)image->format.size * level->extent[0]) {
        writer->obstacle = "the tester cannot make one of its images";
        return false;
    }
    struct numbers numbers = numbers_in_image(image);
    put(writer->text, " image");
    put_vector_type(writer, numbers, image->format.size / numbers.size);
    put_values(writer, numbers, true);
    put_printf(writer->text,
               " \\\n  image_type 2d image_width %" PRIu32 " image_height %" PRIu32
               " image_channel_order %s image_channel_data_type %s",
               level->extent[0], level->extent[1], order + strlen("CL_"), type + strlen("CL_"));
    return true;
}

static void put_sampler(struct piglit_writer *writer, uint64_t bits)
{
    static const char *const modes[] = {"NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT",
                                        "MIRRORED_REPEAT"};
    put_printf(writer->text, " sampler normalized_coords %d addressing_mode %s filter_mode %s",
               !!(bits & SAMPLER_NORMALIZED),
               modes[(bits & SAMPLER_ADDRESS_MASK) / 2 % LENGTH_OF(modes)],
               bits & SAMPLER_LINEAR ? "LINEAR" : "NEAREST");
}

static void put_argument(struct piglit_writer *writer, const struct variable *variable,
                         const struct launch_binding *binding)
{
    /* The tester cannot give contents to an image that it checks. */
    if (binding->image && binding == piglit_wrong_binding(writer)) {
        struct device_memory *memory = binding->image->levels[0].memory;
        if (memory)
            memset(memory->states, 0, memory->size);
        return;
    }
    put_printf(writer->text, "arg_in: %" PRId32, variable->argument);
    if (variable->kind == RESOURCE_SAMPLER) {
        put_sampler(writer, binding->value);
    } else if (binding->image && variable->use.writes) {
        writer->obstacle = "the tester cannot pass an image that is written but not checked";
    } else if (binding->image) {
        put_image(writer, binding->image);
    } else if (binding->is_value) {
        put(writer->text, " buffer uint[1] NULL");
    } else if (!binding->memory) {
        writer->obstacle = "the tester cannot pass local memory";
    } else if (variable->kind == RESOURCE_VALUE) {
        struct numbers numbers = numbers_in_buffer(variable, binding);
        put_vector_type(writer, numbers, numbers.count);
        put_values(writer, numbers, false);
    } else {
        put_buffer(writer, numbers_in_buffer(variable, binding));
    }
    put(writer->text, "\n");
}

static void put_triple(text_buffer *text, const char *key, uint32_t dimensions,
                       const uint64_t sizes[3])
{
    put_printf(text, "%s:", key);
    for (uint32_t i = 0; i < 3; i++)
        put_printf(text, " %" PRIu64, i < dimensions ? sizes[i] : 0);
    put(text, "\n");
}

void put_cl_inputs(struct piglit_writer *writer)
{
    const struct launch *launch = &writer->launch;
    const char *options = writer->kernel->code->source->options;
    const uint64_t *offset = launch->global_offset;
    const uint32_t *group = launch->group_size;
    text_buffer *text = writer->text;
    put_printf(text, "/*!\n[config]\nname: %s\nclc_version_min: 10\n", writer->title);
    if (*options)
        put_printf(text, "build_options: %s\n", options);
    put_printf(text, "\n[test]\nname: %s\nkernel_name: %s\ndimensions: %" PRIu32 "\n",
               writer->kernel->entry_point, writer->kernel->entry_point, launch->dimensions);
    put_triple(text, "global_size", launch->dimensions, launch->global_size);
    if (group[0])
        put_triple(text, "local_size", launch->dimensions,
                   (uint64_t[]){group[0], group[1], group[2]});
    if (offset[0] || offset[1] || offset[2])
        put_triple(text, "global_offset", launch->dimensions, offset);
    for (size_t i = 0; i < launch->bytecode->variables.count; i++) {
        const struct variable *variable = &launch->bytecode->variables.items[i];
        if (variable->is_resource && variable->argument >= 0)
            put_argument(writer, variable, &launch->bindings[i]);
    }
}

/* The tester's unit of error for the number at `bytes`, in the terms of its bound. */
static double step_of(struct numbers numbers, const uint8_t *bytes, double scale)
{
    if (!numbers.is_float)
        return scale > 0 ? 1 / scale : 1;
    double value = fabs(float_decode(word_load(bytes, numbers.size), numbers.size));
    return numbers.size == sizeof(float) ? nextafterf((float)value, INFINITY) - value
                                         : nextafter(value, INFINITY) - value;
}

/* One tolerance must do for all the numbers, and still leave out the wrong one. */
static void put_tolerance(struct piglit_writer *writer, const struct device_memory *memory,
                          struct numbers numbers, double scale)
{
    const struct wrong_number *wrong = &writer->wrong->mismatch.result.bytes.first;
    uint64_t start = (uint64_t)(numbers.bytes - memory->data);
    double steps = 0;
    for (uint64_t at = start; at < start + numbers.count * numbers.size; at += numbers.size) {
        double tolerance = memory_tolerance(memory, at, numbers.size);
        if (tolerance > 0)
            steps = fmax(steps, numbers.is_float || scale > 0
                                    ? ceil(tolerance / step_of(numbers, memory->data + at, scale))
                                    : INFINITY);
    }
    const uint8_t *expected = memory->data + wrong->offset - (wrong->offset - start) % numbers.size;
    bool is_exact = wrong->size == 1 && scale == 0;
    if (steps > 0 && (is_exact || steps >= ANY_VALUE_ULPS ||
                      steps * step_of(numbers, expected, scale) >= wrong_number_error(wrong)))
        writer->obstacle = "the tester's one tolerance cannot tell the wrong value from right ones";
    else if (steps > 0)
        put_printf(writer->text, numbers.is_float ? " tolerance %.0f ulp" : " tolerance %.0f",
                   steps);
}

static void put_expected(struct piglit_writer *writer)
{
    const struct launch_binding *binding = piglit_wrong_binding(writer);
    if (!binding) {
        writer->obstacle = "the wrong value is in none of its arguments";
        return;
    }
    const struct variable *variable =
        &writer->launch.bytecode->variables.items[binding - writer->launch.bindings];
    const struct image_binding *image = binding->image;
    unsigned float_size = writer->wrong->expectation.float_size;
    put_printf(writer->text, "arg_out: %" PRId32, variable->argument);
    if (!image) {
        struct numbers numbers = numbers_in_buffer(variable, binding);
        if (float_size >= sizeof(float))
            numbers = (struct numbers){numbers.bytes, numbers.count * numbers.size / float_size,
                                       float_size, true};
        put_buffer(writer, numbers);
        put_tolerance(writer, binding->memory, numbers, 0);
    } else if (put_image(writer, image)) {
        const struct device_memory *memory = image->levels[0].memory;
        put_tolerance(writer, memory, numbers_in_image(image), image->format.channels[0].scale);
        if (memchr(memory->states, 0, memory->size))
            writer->obstacle = "the tester would check texels that the launch does not write";
    }
    put(writer->text, "\n");
}

void put_cl_outputs(struct piglit_writer *writer)
{
    ProtobufCBinaryData source = writer->kernel->code->source->files[0]->contents;
    if (writer->wrong)
        put_expected(writer);
    put(writer->text, "!*/\n\n");
    put_bytes(writer->text, (const char *)source.data, source.len);
}
