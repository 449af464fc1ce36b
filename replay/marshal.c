/* Turns a lowered call's arguments into the driver's. */
#include <inttypes.h>

#include "replay/state.h"

/* NULL if `size` does not fit. AddressSanitizer would not see the end of such memory. */
static void *take_scratch(struct invocation *invocation, uint64_t size)
{
#ifdef __SANITIZE_ADDRESS__
    size = UINT64_MAX;
#endif
    const size_t unit = sizeof *invocation->scratch;
    size_t count = size / unit + 1 + DRIVER_SLACK / unit;
    if (count > LENGTH_OF(invocation->scratch) - invocation->scratch_used)
        return NULL;
    invocation->scratch_used += count;
    return memset(&invocation->scratch[invocation->scratch_used - count], 0, count * unit);
}

void *invocation_alloc(struct invocation *invocation, uint64_t size)
{
    void *memory = take_scratch(invocation, size);
    if (!memory && size < SIZE_MAX - DRIVER_SLACK)
        memory = arena_try_alloc(&invocation->arena, size + DRIVER_SLACK);
    if (!memory)
        replay_fail(invocation->replay,
                    "the call needs %" PRIu64 " bytes, more than this machine has", size);
    return memory;
}

void *invocation_fill(struct invocation *invocation, uint64_t size)
{
    void *memory = invocation_alloc(invocation, size);
    uint8_t fill = replay_fill(invocation->replay);
    return memory && fill ? memset(memory, fill, size) : memory;
}

void *invocation_relocated(struct invocation *invocation, enum relocation_direction direction,
                           const void *data, uint64_t size)
{
    void *copy = invocation_alloc(invocation, size);
    if (copy)
        relocate(&invocation->replay->relocations, direction, memcpy(copy, data, size), size);
    return copy;
}

struct marshaller {
    struct invocation *invocation;
    const struct backend_instance *api;
    const struct function *function;
};

static bool translate(const struct marshaller *self, enum object_kind kind, uint64_t recorded,
                      uint64_t *actual)
{
    return self->api->backend->translate(self->api->self, self->function, kind, recorded, actual);
}

/* A copy, with zeros after it. */
static void *marshal_elements(const struct marshaller *self, const struct argument *argument)
{
    uint64_t size = argument->count * type_size(argument->type);
    void *array = invocation_alloc(self->invocation, size);
    if (!array)
        return NULL;
    memcpy(array, argument->data, size);
    for (size_t i = 0; argument->object && i < argument->count; i++) {
        uint64_t actual;
        if (!translate(self, argument->object, type_load(argument->type, array, i), &actual))
            return NULL;
        type_store(argument->type, array, i, actual);
    }
    return array;
}

static const void *marshal_upload(struct invocation *invocation, const struct upload *upload)
{
    const struct region *region = &upload->region;
    const char *packed = invocation_load(invocation, upload->payload);
    if (!packed)
        return NULL;
    if (region_is_packed(region) && region->skip == 0)
        return packed + upload->start;
    void *spread = invocation_alloc(invocation, region_extent(region));
    if (spread)
        region_scatter(region, spread, 0, region_size(region), packed + upload->start);
    return spread;
}

static bool marshal(const struct marshaller *self, const struct argument *argument, uint64_t *word);

// NOLINTNEXTLINE(misc-no-recursion): the items are no lists
static void *marshal_pointers(const struct marshaller *self, const struct argument *argument)
{
    uint64_t *pointers = invocation_alloc(self->invocation, argument->count * sizeof *pointers);
    for (size_t i = 0; pointers && i < argument->count; i++) {
        if (!marshal(self, &argument->items[i], &pointers[i]))
            return NULL;
    }
    return pointers;
}

static void *marshal_host(const struct argument *argument)
{
    const struct host_memory *memory = argument->host->user;
    return memory && memory->base ? memory->base + argument->word : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): as above
static bool marshal(const struct marshaller *self, const struct argument *argument, uint64_t *word)
{
    const void *pointer;
    switch (argument->kind) {
    case ARGUMENT_WORD:
    case ARGUMENT_STATUS:
        *word = argument->word;
        return true;
    case ARGUMENT_OBJECT:
        return translate(self, argument->object, argument->word, word);
    case ARGUMENT_ELEMENTS:
    case ARGUMENT_STRING:
        pointer = marshal_elements(self, argument);
        break;
    case ARGUMENT_POINTERS:
        pointer = marshal_pointers(self, argument);
        break;
    case ARGUMENT_UPLOAD:
        pointer = marshal_upload(self->invocation, argument->upload);
        break;
    case ARGUMENT_FILL:
        pointer = invocation_fill(self->invocation, argument->count);
        break;
    case ARGUMENT_HOST:
        pointer = marshal_host(argument);
        break;
    case ARGUMENT_OUTPUT:
        pointer = invocation_alloc(self->invocation, argument->count);
        break;
    default:
        return self->api->backend->resolve(self->api->self, self->invocation, argument, word);
    }
    if (pointer && argument->has_pointers)
        pointer = invocation_relocated(self->invocation, TO_REPLAY, pointer,
                                       argument_data_size(argument));
    *word = word_from_pointer(pointer);
    return pointer != NULL;
}

const char *marshal_arguments(struct invocation *invocation, const struct backend_instance *api,
                              const struct lowered_call *call, uint64_t *args)
{
    struct marshaller self = {invocation, api, call->function};
    for (int arg = 0, count = call->function->param_count; arg < count; arg++) {
        args[arg] = call->args[arg].word;
        if (call->args[arg].kind != ARGUMENT_WORD && !marshal(&self, &call->args[arg], &args[arg]))
            return arg_names[call->function->params[arg].name];
    }
    return NULL;
}

void marshal_bind_created(struct invocation *invocation, const struct backend_instance *api,
                          const struct lowered_call *call, const uint64_t *args, uint64_t result)
{
    enum object_kind kind = function_result(call->function)->object;
    uint64_t name = call->made ?: invocation->call->result;
    if (kind && name)
        api->backend->bind(api->self, invocation, kind, name, result);
    for (int arg = 0; arg < call->function->param_count; arg++) {
        const struct argument *output = &call->args[arg];
        if (output->kind != ARGUMENT_OUTPUT || !output->object)
            continue;
        struct elements names = lowered_output_names(call, arg, invocation->call);
        for (size_t i = 0; i < names.count; i++)
            api->backend->bind(api->self, invocation, output->object, elements_at(names, i),
                               type_load(output->type, word_to_pointer(args[arg]), i));
    }
}
