/* The target that lowers a SPIR-V module, runs it and describes its faults. */
#include <CL/cl.h>

#include "check/launch/faults.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/mutate.h"

enum { HEADER_CHOICE = 2 };
enum { MEMORY_COUNT = 4, MEMORY_SIZE = 4096, IMAGE_SIDE = 4, HOST_ADDRESS = 0x10000 };

/* What one launch runs on. */
struct inputs {
    struct device_memory memories[MEMORY_COUNT];
    struct device_memory values;
    struct device_memory texels;
    struct image_binding image;
};

static void fill(struct device_memory *memory, uint64_t size)
{
    device_memory_init(memory, size);
    uint64_t kind = random_below(4);
    for (uint64_t at = 0; at < size; at += sizeof(uint32_t)) {
        uint64_t word = kind == 0   ? random_word()
                        : kind == 1 ? word_from_float((float)random_below(64) / 7)
                                    : random_below(9);
        device_memory_write(memory, at, &word, sizeof(uint32_t));
    }
    static const uint8_t states[] = {0, BYTE_DEFINED | BYTE_FREE, BYTE_DEFINED | BYTE_UNKNOWN,
                                     BYTE_DEFINED | BYTE_INEXACT_FLOAT};
    if (one_in(2))
        device_memory_set_state(memory, range_at(random_below(64), random_below(64)),
                                states[random_below(LENGTH_OF(states))]);
}

static void make_image(struct inputs *inputs)
{
    static const uint32_t channels[] = {CL_R, CL_RG, CL_RGBA, CL_BGRA};
    static const uint32_t types[] = {CL_UNORM_INT8, CL_SNORM_INT16,    CL_SIGNED_INT8,
                                     CL_HALF_FLOAT, CL_UNSIGNED_INT32, CL_FLOAT};
    struct image format = {API_CL, channels[random_below(LENGTH_OF(channels))],
                           .type = types[random_below(LENGTH_OF(types))]};
    struct image_binding *image = &inputs->image;
    *image = (struct image_binding){texel_format_of(&format, one_in(8)), 1 + random_below(3),
                                    .swizzle = {0, 1, 2, random_below(SWIZZLE_ONE + 1)}};
    image->level_count = image->format.size ? random_below(4) : 0;
    image->is_cube = image->dimensions == 2 && one_in(4);
    image->sampler = (struct sampler_state){
        {random_below(WRAP_NONE), random_below(WRAP_NONE), random_below(WRAP_NONE)},
        .magnifies_linearly = one_in(2),
        .minifies_linearly = one_in(2),
        .mipmap_filter = random_below(MIPMAP_LINEAR + 1),
        .max_level = 1000,
        .comparison = random_below(RELATION_UNORDERED),
    };
    uint64_t size = 0;
    for (unsigned i = 0; i < image->level_count; i++) {
        uint32_t side = IMAGE_SIDE >> i;
        uint32_t depth = image->is_cube ? 6 : side;
        uint64_t row = (uint64_t)side * image->format.size;
        image->levels[i] =
            (struct image_level){&inputs->texels, size, {side, side, depth}, row, row * side};
        size += row * side * depth;
    }
    fill(&inputs->texels, size);
}

static struct launch_binding bind_variable(struct inputs *inputs, const struct variable *variable)
{
    if (one_in(32))
        return (struct launch_binding){0};
    if (variable->space == SPACE_IMAGE)
        return (struct launch_binding){.image = &inputs->image};
    if (variable->kind == RESOURCE_SAMPLER)
        return (struct launch_binding){.is_value = true, .value = random_below(64)};
    if (variable->space == SPACE_CONSTANT)
        return (struct launch_binding){&inputs->values, .range = {0, MEMORY_SIZE}};
    if (variable->argument >= 0 && one_in(8))
        return (struct launch_binding){.is_value = true, .value = one_in(4) ? 0 : HOST_ADDRESS};
    return (struct launch_binding){&inputs->memories[random_below(MEMORY_COUNT)],
                                   .range = {one_in(8) ? random_below(64) : 0, MEMORY_SIZE}};
}

static void choose_grid(struct launch *launch)
{
    const uint32_t *required = launch->bytecode->group_size;
    bool is_given = required[0] || !one_in(4);
    launch->dimensions = 1 + random_below(3);
    for (unsigned i = 0; i < 3; i++) {
        bool is_used = i < launch->dimensions;
        uint32_t size = required[0] ? required[i] : is_used ? 1 + random_below(i ? 2 : 12) : 1;
        launch->group_size[i] = is_given ? size : 0;
        launch->global_size[i] = is_used ? (uint64_t)size * (1 + one_in(2 + 2 * i)) + one_in(8) : 1;
        launch->global_offset[i] = one_in(16) ? mutated_word(0) : 0;
    }
}

static void describe_faults(const struct kernel *kernel, struct launch_result result)
{
    static const struct function function = {.name = "launch"};
    struct checker *checker = checker_create(&(struct checker_options){0});
    struct call call = {.function = &function, .number = 1};
    launch_report_faults(checker,
                         &(struct traced_launch){call_mark(&call), kernel, .result = result});
    checker_destroy(checker);
}

static void run_kernel(const struct kernel *kernel)
{
    const struct bytecode *bytecode = kernel->bytecode;
    struct inputs inputs;
    for (size_t i = 0; i < MEMORY_COUNT; i++)
        fill(&inputs.memories[i], MEMORY_SIZE);
    fill(&inputs.values, MEMORY_SIZE);
    make_image(&inputs);
    struct launch_binding *bindings = memory_zeroed(bytecode->variables.count * sizeof *bindings);
    for (size_t i = 0; i < bytecode->variables.count; i++)
        bindings[i] = bind_variable(&inputs, &bytecode->variables.items[i]);
    struct host_allocation allocation = {HOST_ADDRESS, .memory = inputs.memories};
    struct launch launch = {bytecode,
                            bindings,
                            &allocation,
                            .allocation_count = one_in(2),
                            .subgroup_size = 1 << random_below(7),
                            .has_robust_access = one_in(8)};
    choose_grid(&launch);

    struct launch_result result =
        launch_run(&launch, &(struct launch_limits){.finds_causes = true});
    describe_faults(kernel, result);
    launch_result_free(&result);
    free(bindings);
    for (size_t i = 0; i < MEMORY_COUNT; i++)
        device_memory_free(&inputs.memories[i]);
    device_memory_free(&inputs.values);
    device_memory_free(&inputs.texels);
}

static const char *any_entry_point(const struct module *module)
{
    const char *name = NULL;
    uint64_t count = 0;
    ARRAY_FOREACH (instruction, &module->instructions) {
        if (instruction->op == SpvOpEntryPoint && one_in(++count))
            name = instruction_string(instruction, 2);
    }
    return name;
}

/* The header's word for the module's generator chooses the launch. */
void fuzz_interpreter(const uint8_t *data, size_t size)
{
    Pb__Source source = PB__SOURCE__INIT;
    source.language = LANGUAGE_SPIRV;
    struct code code = {&source, .module = module_create(data, size)};
    if (!code.module)
        return;
    random_seed(code.module->words[HEADER_CHOICE]);
    struct bytecode_options options = {any_entry_point(code.module), .fast_math = one_in(8),
                                       .finite_math = one_in(8)};
    struct kernel kernel = {&code, .name = "kernel"};
    kernel.bytecode = bytecode_create(code.module, &options, &kernel.obstacle);
    if (kernel.bytecode)
        run_kernel(&kernel);
    bytecode_destroy(kernel.bytecode);
    free(kernel.obstacle);
    module_destroy(code.module);
}

/* One that does more than give a line or a name, if the module has many such. */
static const struct instruction *any_instruction(const struct module *module)
{
    const struct instruction *found;
    do
        found = &module->instructions.items[random_below(module->instructions.count)];
    while ((found->op == SpvOpLine || found->op == SpvOpName || found->op == SpvOpString ||
            found->op == SpvOpSource) &&
           !one_in(16));
    return found;
}

/* The id of another instruction like the one that defines this id. */
static uint32_t similar_id(const struct module *module, uint32_t id)
{
    const struct instruction *own = module_definition(module, id);
    bool needs_same_op = one_in(2);
    for (int tries = 0; tries < 256; tries++) {
        const struct instruction *other = any_instruction(module);
        if (other->result && other != own &&
            (needs_same_op ? other->op == own->op : other->type == own->type))
            return other->result;
    }
    return random_below(module->id_bound);
}

static size_t length_of(const struct instruction *instruction)
{
    return 1 + !!instruction->type + !!instruction->result + instruction->count;
}

static const uint32_t *end_of(const struct instruction *instruction)
{
    return instruction->operands + instruction->count;
}

typedef ARRAY(uint32_t) word_array;

/* Appends what takes the instruction's place. */
static void append_mutated(word_array *words, const struct module *module,
                           const struct instruction *instruction)
{
    size_t length = length_of(instruction);
    size_t start = words->count;
    ARRAY_APPEND(words, end_of(instruction) - length, length);
    uint32_t *first = &words->items[start];
    uint32_t *word = first + (length > 1) + random_below(length - 1);
    const struct instruction *other = any_instruction(module);
    switch (random_below(12)) {
    case 0:
        words->count = start;
        break;
    case 1:
        if (!other->result)
            ARRAY_APPEND(words, end_of(other) - length_of(other), length_of(other));
        break;
    case 2:
        *first += one_in(2) ? random_below(17) - 8
                            : (one_in(2) ? other->op : random_below(404)) - instruction->op;
        break;
    case 3:
        if (instruction->count && one_in(2))
            words->count--;
        else
            ARRAY_PUSH(words, one_in(2) ? other->result : (uint32_t)random_below(9));
        words->items[start] = (words->count - start) << SpvWordCountShift | instruction->op;
        break;
    case 4:
    case 5:
        *word = mutated_word(*word);
        break;
    case 6:
        *word = random_below(instruction->op == SpvOpExtInst ? 205 : 48);
        break;
    default:
        /* With its own result changed, it would only leave an id undefined. */
        word += *word == instruction->result && instruction->count;
        if (word < first + length)
            *word = similar_id(module, *word);
    }
}

void mutate_module(byte_array *input)
{
    struct module *module = module_create(input->items, input->count);
    if (!module || !module->instructions.count) {
        module_destroy(module);
        return;
    }
    const struct instruction *chosen = any_instruction(module);
    const uint32_t *end = module->words + input->count / sizeof *end;
    word_array words = {0};
    ARRAY_APPEND(&words, module->words, end_of(chosen) - length_of(chosen) - module->words);
    append_mutated(&words, module, chosen);
    ARRAY_APPEND(&words, end_of(chosen), end - end_of(chosen));
    if (one_in(2))
        words.items[HEADER_CHOICE] = random_word();
    input->count = 0;
    ARRAY_APPEND(input, (uint8_t *)words.items, words.count * sizeof *words.items);
    ARRAY_FREE(&words);
    module_destroy(module);
}
