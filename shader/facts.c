#include "shader/facts.h"

#include <GL/glcorearb.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* In the order of SPIR-V's Image Format, from 1. */
static const struct {
    char name[15];
    uint16_t format;
} image_formats[] = {
    {"rgba32f", GL_RGBA32F},
    {"rgba16f", GL_RGBA16F},
    {"r32f", GL_R32F},
    {"rgba8", GL_RGBA8},
    {"rgba8_snorm", GL_RGBA8_SNORM},
    {"rg32f", GL_RG32F},
    {"rg16f", GL_RG16F},
    {"r11f_g11f_b10f", GL_R11F_G11F_B10F},
    {"r16f", GL_R16F},
    {"rgba16", GL_RGBA16},
    {"rgb10_a2", GL_RGB10_A2},
    {"rg16", GL_RG16},
    {"rg8", GL_RG8},
    {"r16", GL_R16},
    {"r8", GL_R8},
    {"rgba16_snorm", GL_RGBA16_SNORM},
    {"rg16_snorm", GL_RG16_SNORM},
    {"rg8_snorm", GL_RG8_SNORM},
    {"r16_snorm", GL_R16_SNORM},
    {"r8_snorm", GL_R8_SNORM},
    {"rgba32i", GL_RGBA32I},
    {"rgba16i", GL_RGBA16I},
    {"rgba8i", GL_RGBA8I},
    {"r32i", GL_R32I},
    {"rg32i", GL_RG32I},
    {"rg16i", GL_RG16I},
    {"rg8i", GL_RG8I},
    {"r16i", GL_R16I},
    {"r8i", GL_R8I},
    {"rgba32ui", GL_RGBA32UI},
    {"rgba16ui", GL_RGBA16UI},
    {"rgba8ui", GL_RGBA8UI},
    {"r32ui", GL_R32UI},
    {"rgb10_a2ui", GL_RGB10_A2UI},
    {"rg32ui", GL_RG32UI},
    {"rg16ui", GL_RG16UI},
    {"rg8ui", GL_RG8UI},
    {"r16ui", GL_R16UI},
    {"r8ui", GL_R8UI},
};

uint32_t facts_image_format_named(const char *name, size_t length)
{
    for (size_t i = 0; i < LENGTH_OF(image_formats); i++) {
        const char *known = image_formats[i].name;
        if (strlen(known) == length && strncasecmp(name, known, length) == 0)
            return image_formats[i].format;
    }
    return 0;
}

uint32_t facts_image_format_numbered(uint32_t number)
{
    return number - 1 < LENGTH_OF(image_formats) ? image_formats[number - 1].format : 0;
}

static bool names_variable(const char *reflected, const char *variable)
{
    size_t length = strcspn(reflected, "[");
    return length && strncmp(reflected, variable, length) == 0 && !variable[length];
}

const Pb__Resource *facts_resource(const Pb__SourceFacts *facts, enum resource_kind kind,
                                   const char *name)
{
    for (size_t i = 0; i < facts->n_resources; i++) {
        if (facts->resources[i]->kind == kind && names_variable(name, facts->resources[i]->name))
            return facts->resources[i];
    }
    return NULL;
}

const Pb__Resource *facts_resource_at(const Pb__SourceFacts *facts, enum resource_kind kind,
                                      uint32_t binding)
{
    const Pb__Resource *found = NULL;
    for (size_t i = 0; i < facts->n_resources; i++) {
        const Pb__Resource *resource = facts->resources[i];
        if (resource->kind != kind || resource->binding != (int64_t)binding)
            continue;
        if (found) /* several declarations of one binding */
            return NULL;
        found = resource;
    }
    return found;
}

const Pb__Kernel *facts_kernel(const Pb__SourceFacts *facts, const char *name)
{
    for (size_t i = 0; i < facts->n_kernels; i++) {
        if (strcmp(facts->kernels[i]->name, name) == 0)
            return facts->kernels[i];
    }
    return NULL;
}

Pb__SourceFacts *facts_create(void)
{
    Pb__SourceFacts *facts = memory_zeroed(sizeof *facts);
    pb__source_facts__init(facts);
    return facts;
}

void facts_destroy(Pb__SourceFacts *facts)
{
    pb__source_facts__free_unpacked(facts, NULL);
}

static Pb__Resource *add_resource(Pb__Resource ***list, size_t *count, const char *name,
                                  size_t length)
{
    Pb__Resource *resource = memory_zeroed(sizeof *resource);
    pb__resource__init(resource);
    resource->name = memory_copy(name, length);
    resource->binding = -1;
    *list = memory_resize(*list, *count + 1, sizeof(Pb__Resource *));
    return (*list)[(*count)++] = resource;
}

Pb__Resource *facts_add_resource(Pb__SourceFacts *facts, const char *name, size_t length)
{
    return add_resource(&facts->resources, &facts->n_resources, name, length);
}

Pb__Resource *facts_add_argument(Pb__Kernel *kernel, const char *name, size_t length)
{
    return add_resource(&kernel->arguments, &kernel->n_arguments, name, length);
}

Pb__Kernel *facts_add_kernel(Pb__SourceFacts *facts, const char *name, size_t length)
{
    Pb__Kernel *kernel = memory_zeroed(sizeof *kernel);
    pb__kernel__init(kernel);
    kernel->name = memory_copy(name, length);
    facts->kernels = memory_resize(facts->kernels, facts->n_kernels + 1, sizeof(Pb__Kernel *));
    return facts->kernels[facts->n_kernels++] = kernel;
}

Pb__Kernel *facts_add_case(Pb__Kernel *kernel, uint32_t argument, uint32_t value)
{
    Pb__Case *added = memory_zeroed(sizeof *added);
    pb__case__init(added);
    added->argument = argument;
    added->value = value;
    added->kernel = memory_zeroed(sizeof *added->kernel);
    pb__kernel__init(added->kernel);
    kernel->cases = memory_resize(kernel->cases, kernel->n_cases + 1, sizeof(Pb__Case *));
    kernel->cases[kernel->n_cases++] = added;
    return added->kernel;
}

void facts_add_switch(Pb__SourceFacts *facts, const char *name, size_t length)
{
    facts->switches = memory_resize(facts->switches, facts->n_switches + 1, sizeof(char *));
    facts->switches[facts->n_switches++] = memory_copy(name, length);
}

void facts_add_element(Pb__Resource *array, const Pb__Resource *element)
{
    Pb__Resource *copy = add_resource(&array->elements, &array->n_elements, "", 0);
    copy->uses = element->uses;
    copy->atomics = element->atomics;
    copy->certain = element->certain;
    copy->always = element->always;
}

void facts_assume_uses(Pb__Resource *resource)
{
    static const uint8_t possible[] = {
        [RESOURCE_STORAGE_BLOCK] = USE_ANY,
        [RESOURCE_UNIFORM_BLOCK] = USE_READ,
        [RESOURCE_IMAGE] = USE_ANY,
        [RESOURCE_SAMPLER] = USE_READ,
        [RESOURCE_ATOMIC_COUNTER] = USE_ANY,
        [RESOURCE_GLOBAL_POINTER] = USE_ANY,
        [RESOURCE_CONSTANT_POINTER] = USE_READ,
        [RESOURCE_LOCAL_POINTER] = USE_ANY,
        [RESOURCE_PIPE] = USE_ANY,
    };
    resource->uses = possible[resource->kind];
    if (resource->qualifiers & QUALIFIER_READONLY)
        resource->uses &= USE_READ;
    if (resource->qualifiers & QUALIFIER_WRITEONLY)
        resource->uses &= USE_WRITE;
    resource->atomics = resource->uses & USE_ATOMIC ? ATOMIC_OTHER : 0;
    /* The most that the code may do is nothing. */
    resource->certain = !resource->uses;
}
