/* The facts of a shader, whose resources and switches are variables. */
#include "shader/uses/flow.h"

enum {
    MAX_ARRAY_DEPTH = 16,
    MAX_ELEMENTS = 32,
    UNIFORM_SWITCHES = 63, /* the bits below BLOCK_SWITCH, which further uniforms share */
    IMAGE_FORMAT = 6,      /* the operand of OpTypeImage */
};

struct shader {
    const struct module *module;
    const Pb__Source *source;
    ARRAY(uint32_t) entry_points;
    instruction_list resources;
    instruction_list uniforms; /* the integers and booleans that have names */
};

static const struct instruction *pointee(const struct module *module,
                                         const struct instruction *variable)
{
    return module_definition(module,
                             instruction_operand(module_definition(module, variable->type), 1));
}

static const struct instruction *element_type(const struct module *module,
                                              const struct instruction *variable)
{
    const struct instruction *type = pointee(module, variable);
    for (int depth = 0; depth < MAX_ARRAY_DEPTH; depth++) {
        if (type->op == SpvOpTypeArray || type->op == SpvOpTypeRuntimeArray)
            type = module_definition(module, instruction_operand(type, 0));
    }
    return type;
}

/* One element of an array may be a shader's input, and another its output. Zero unless it is a
 * short array of one dimension. */
static uint32_t count_elements(const struct flow *flow, const struct instruction *variable)
{
    const struct instruction *array = pointee(flow->module, variable);
    if (array->op != SpvOpTypeArray ||
        module_definition(flow->module, instruction_operand(array, 0))->op == SpvOpTypeArray)
        return 0;
    struct abstract_value length = flow_operand(flow, array, 1)->value;
    return length.is_known && length.bits <= MAX_ELEMENTS ? (uint32_t)length.bits : 0;
}

static enum resource_kind kind_of(const struct module *module, const struct instruction *variable)
{
    const struct instruction *type = element_type(module, variable);
    switch (instruction_operand(variable, 0)) {
    case SpvStorageClassStorageBuffer:
        return RESOURCE_STORAGE_BLOCK;
    case SpvStorageClassUniform:
        return module_decoration(module, type->result, NO_MEMBER, SpvDecorationBufferBlock, NULL)
                   ? RESOURCE_STORAGE_BLOCK
                   : RESOURCE_UNIFORM_BLOCK;
    case SpvStorageClassAtomicCounter:
        return RESOURCE_ATOMIC_COUNTER;
    case SpvStorageClassUniformConstant:
        return type->op == SpvOpTypeImage          ? RESOURCE_IMAGE
               : type->op == SpvOpTypeSampledImage ? RESOURCE_SAMPLER
                                                   : RESOURCE_VALUE;
    default:
        return RESOURCE_VALUE;
    }
}

static uint32_t qualifiers_of(const struct module *module, uint32_t id, uint32_t member)
{
    static const struct {
        SpvDecoration decoration;
        enum qualifier qualifier;
    } meanings[] = {
        {SpvDecorationCoherent, QUALIFIER_COHERENT},
        {SpvDecorationVolatile, QUALIFIER_COHERENT},
        {SpvDecorationNonWritable, QUALIFIER_READONLY},
        {SpvDecorationNonReadable, QUALIFIER_WRITEONLY},
    };
    uint32_t qualifiers = 0;
    for (size_t i = 0; i < LENGTH_OF(meanings); i++) {
        if (module_decoration(module, id, member, meanings[i].decoration, NULL))
            qualifiers |= meanings[i].qualifier;
    }
    return qualifiers;
}

/* It is coherent if any member is, and read-only or write-only if all are. */
static uint32_t block_qualifiers(const struct module *module, const struct instruction *block)
{
    uint32_t any = 0;
    uint32_t all = QUALIFIER_READONLY | QUALIFIER_WRITEONLY;
    for (uint32_t i = 0; i < block->count; i++) {
        uint32_t qualifiers = qualifiers_of(module, block->result, i);
        any |= qualifiers;
        all &= qualifiers;
    }
    return qualifiers_of(module, block->result, NO_MEMBER) | (any & QUALIFIER_COHERENT) | all;
}

static Pb__Resource *declare(Pb__SourceFacts *facts, const struct module *module,
                             const struct instruction *variable)
{
    const struct instruction *type = element_type(module, variable);
    bool is_block = type->op == SpvOpTypeStruct;
    const char *name = module_name(module, (is_block ? type : variable)->result, NO_MEMBER);
    Pb__Resource *resource = facts_add_resource(facts, name, strlen(name));
    resource->kind = kind_of(module, variable);
    uint32_t binding;
    if (module_decoration(module, variable->result, NO_MEMBER, SpvDecorationBinding, &binding))
        resource->binding = (int32_t)binding;
    resource->qualifiers = qualifiers_of(module, variable->result, NO_MEMBER) |
                           (is_block ? block_qualifiers(module, type) : 0);
    if (resource->kind == RESOURCE_IMAGE)
        resource->image_format =
            facts_image_format_numbered(instruction_operand(type, IMAGE_FORMAT));
    return resource;
}

static uint64_t switch_of(size_t uniform)
{
    return UINT64_C(1) << uniform % UNIFORM_SWITCHES;
}

static struct abstract_value value_of_uniform(const struct shader *shader, const struct flow *flow,
                                              const struct instruction *uniform)
{
    const char *name = module_name(shader->module, uniform->result, NO_MEMBER);
    bool is_boolean = pointee(shader->module, uniform)->op == SpvOpTypeBool;
    for (size_t i = 0; i < shader->source->n_settings; i++) {
        const Pb__Setting *setting = shader->source->settings[i];
        if (strcmp(setting->name, name) != 0)
            continue;
        if (setting->is_initial && uniform->count > 1)
            return flow_operand(flow, uniform, 1)->value;
        return known_value(is_boolean ? setting->value != 0 : setting->value);
    }
    return unknown_value();
}

static struct flow start_flow(const struct shader *shader, const uint32_t *block_member)
{
    struct flow flow = flow_create(shader->module);
    flow.block_member.is_known = block_member;
    flow.block_member.bits = block_member ? *block_member : 0;
    for (size_t i = 0; i < shader->uniforms.count; i++) {
        const struct instruction *uniform = shader->uniforms.items[i];
        struct abstract_value *contents = &flow_id(&flow, uniform->result)->contents;
        *contents = value_of_uniform(shader, &flow, uniform);
        contents->is_set = true;
        contents->switches = switch_of(i);
    }
    return flow;
}

/* Gives targets to as many resources from `first` on as fit, and returns the index after them. */
static size_t assign_targets(const struct shader *shader, struct flow *flow, size_t first)
{
    size_t end = first;
    for (unsigned next = 0; end < shader->resources.count; end++) {
        struct id_state *id = flow_id(flow, shader->resources.items[end]->result);
        uint32_t elements = count_elements(flow, shader->resources.items[end]);
        if (next + 1 + elements > MAX_TARGETS)
            break;
        id->elements = elements;
        id->value.is_set = true;
        id->value.targets = ((UINT64_C(2) << elements) - 1) << next;
        next += 1 + elements;
    }
    return end;
}

static void describe_uses(const struct summary *summary, const struct id_state *variable,
                          Pb__Resource *resource)
{
    unsigned target = __builtin_ctzll(variable->value.targets);
    summary_describe(summary, target, resource);
    for (uint32_t i = 0; i < variable->elements && !(summary->unpicked >> target & 1); i++) {
        Pb__Resource element = *resource;
        summary_describe(summary, target + 1 + i, &element);
        facts_add_element(resource, &element);
    }
}

/* Adds the resources to `facts`, and returns the switches that matter. `block_member` is NULL, or
 * the value to suppose for every integer in a uniform block. */
static uint64_t describe(const struct shader *shader, const uint32_t *block_member,
                         Pb__SourceFacts *facts)
{
    uint64_t switches = 0;
    do {
        struct flow flow = start_flow(shader, block_member);
        size_t end = assign_targets(shader, &flow, facts->n_resources);
        struct summary summary = {0};
        ARRAY_FOREACH (function, &shader->entry_points)
            summary_add(&summary, flow_follow(&flow, *function, NULL, 0), true);
        while (facts->n_resources < end) {
            const struct instruction *variable = shader->resources.items[facts->n_resources];
            describe_uses(&summary, flow_id(&flow, variable->result),
                          declare(facts, shader->module, variable));
        }
        facts->exact = !summary.is_inexact;
        switches |= summary.switches;
        flow_release(&flow);
    } while (facts->n_resources < shader->resources.count);
    return switches;
}

static void mark_uncertain_if_avoided(Pb__Resource *resource, const Pb__Resource *supposed)
{
    const uint32_t writes = USE_WRITE | USE_ATOMIC;
    uint32_t decisive = resource->uses & writes ? writes : USE_READ;
    if (!resource->uses || supposed->uses & decisive)
        return;
    resource->certain = false;
    for (size_t i = 0; i < resource->n_elements; i++)
        resource->elements[i]->certain = !resource->elements[i]->uses;
}

/* The contents of a uniform block are unknown, so a use that a flag there can turn off is
 * uncertain. */
static void allow_for_flags(const struct shader *shader, Pb__SourceFacts *facts)
{
    for (uint32_t flag = 0; flag <= 1; flag++) {
        Pb__SourceFacts *supposed = facts_create();
        describe(shader, &flag, supposed);
        for (size_t i = 0; i < facts->n_resources; i++)
            mark_uncertain_if_avoided(facts->resources[i], supposed->resources[i]);
        facts_destroy(supposed);
    }
}

static bool can_be_switch(const struct module *module, const struct instruction *variable)
{
    const struct instruction *type = pointee(module, variable);
    return instruction_operand(variable, 0) == SpvStorageClassUniformConstant &&
           (type->op == SpvOpTypeBool ||
            (type->op == SpvOpTypeInt && type_width(module, type->result) == 32)) &&
           *module_name(module, variable->result, NO_MEMBER);
}

static void find_declarations(struct shader *shader)
{
    const struct module *module = shader->module;
    const char *wanted = shader->source->options;
    ARRAY_FOREACH (at, &module->instructions) {
        if (at->op == SpvOpFunction)
            break;
        if (at->op == SpvOpEntryPoint &&
            (!*wanted || strcmp(instruction_string(at, 2), wanted) == 0))
            ARRAY_PUSH(&shader->entry_points, instruction_operand(at, 1));
        else if (at->op == SpvOpVariable && at->result && kind_of(module, at) != RESOURCE_VALUE)
            ARRAY_PUSH(&shader->resources, at);
        else if (at->op == SpvOpVariable && can_be_switch(module, at))
            ARRAY_PUSH(&shader->uniforms, at);
    }
}

static uint32_t find_window_axes(const struct module *module)
{
    enum { BOTH_AXES = 3 };
    uint32_t axes = 0;
    ARRAY_FOREACH (at, &module->instructions) {
        uint32_t built_in;
        uint64_t axis;
        if ((at->op != SpvOpLoad && at->op != SpvOpAccessChain) ||
            !module_decoration(module, instruction_operand(at, 0), NO_MEMBER, SpvDecorationBuiltIn,
                               &built_in) ||
            built_in != SpvBuiltInFragCoord)
            continue;
        bool is_one = at->op == SpvOpAccessChain &&
                      module_constant(module, instruction_operand(at, 1), &axis);
        axes |= !is_one ? BOTH_AXES : axis < 2 ? 1U << axis : 0;
    }
    return axes;
}

Pb__SourceFacts *shader_describe(const struct module *module, const Pb__Source *source)
{
    struct shader shader = {module, .source = source};
    find_declarations(&shader);
    Pb__SourceFacts *facts = shader.entry_points.count ? facts_create() : NULL;
    uint64_t switches = facts ? describe(&shader, NULL, facts) : 0;
    for (size_t i = 0; i < shader.uniforms.count; i++) {
        const char *name = module_name(module, shader.uniforms.items[i]->result, NO_MEMBER);
        if (switches & switch_of(i))
            facts_add_switch(facts, name, strlen(name));
    }
    if (switches & BLOCK_SWITCH)
        allow_for_flags(&shader, facts);
    uint32_t window_axes = find_window_axes(module);
    for (size_t i = 0; facts && i < facts->n_resources; i++)
        facts->resources[i]->window_axes = window_axes;
    ARRAY_FREE(&shader.entry_points);
    ARRAY_FREE(&shader.resources);
    ARRAY_FREE(&shader.uniforms);
    return facts;
}
