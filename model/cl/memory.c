/* Memory objects, allocations and mappings. */
#include <CL/cl.h>

#include "model/cl/geometry.h"
#include "model/cl/state.h"
#include "model/sharing/sharing.h"

enum {
    KERNEL_FLAGS = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
    HOST_FLAGS = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS,
    POINTER_FLAGS = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    /* Any other flag gives contents, or is a vendor's and may. */
    CONTENTLESS_FLAGS =
        KERNEL_FLAGS | HOST_FLAGS | CL_MEM_ALLOC_HOST_PTR | CL_MEM_KERNEL_READ_AND_WRITE,
};

struct cl_memory *cl_model_svm(const struct cl_model *model, uint64_t address)
{
    struct range_node *found = range_tree_next(&model->svm, range_at(address, 1), NULL);
    return found ? cl_memory_at(found) : NULL;
}

struct cl_memory *cl_model_made_memory(const struct cl_model *model, const struct call *call)
{
    struct cl_memory *memory = cl_call_allocates(call) ? cl_model_svm(model, call->result)
                                                       : cl_model_memory(model, call->result);
    return memory && memory->object.created.number == call->number ? memory : NULL;
}

static struct range_tree *address_set(struct cl_model *model, const struct cl_memory *root)
{
    return root->kind == CL_KIND_SVM ? &model->svm : &model->host_pointers;
}

static void add_addresses(struct cl_model *model, struct cl_memory *root)
{
    struct range_node *addresses = &root->storage->addresses;
    addresses->range = range_at(root->host_address, root->size);
    if (range_is_empty(addresses->range))
        return;
    if (root->kind != CL_KIND_SVM)
        NOTIFY(model, host_pointer_added, model, root);
    range_tree_add(address_set(model, root), addresses);
    map_put(&model->shared, root->object.created.number, root);
}

static void remove_addresses(struct cl_model *model, struct cl_memory *root)
{
    struct range_node *addresses = &root->storage->addresses;
    if (range_is_empty(addresses->range))
        return;
    range_tree_remove(address_set(model, root), addresses);
    addresses->range.end = addresses->range.start;
    map_remove(&model->shared, root->object.created.number);
}

static void inherit(struct cl_memory *child)
{
    const struct cl_memory *parent = child->parent;
    child->root = parent->root;
    child->storage = parent->storage;
    child->storage->has_children = true;
    if (parent->host_address)
        child->host_address = parent->host_address + child->offset;
    child->offset += parent->offset;
    if (parent->kind == CL_KIND_SVM)
        return;
    child->flags |= parent->flags & POINTER_FLAGS;
    if (!(child->flags & KERNEL_FLAGS))
        child->flags |= parent->flags & KERNEL_FLAGS;
    if (!(child->flags & HOST_FLAGS))
        child->flags |= parent->flags & HOST_FLAGS;
}

static bool describe_sub_buffer(const struct cl_model *model, const struct call *call,
                                struct cl_memory *memory)
{
    struct elements bytes = call_elements(call, ARG_buffer_create_info);
    if (bytes.count < sizeof(cl_buffer_region))
        return false;
    memory->kind = CL_KIND_SUB_BUFFER;
    memory->parent = cl_model_memory(model, call_arg(call, ARG_buffer));
    memory->offset = type_load(TYPE_U64, bytes.data, 0);
    memory->size = type_load(TYPE_U64, bytes.data, 1);
    return memory->parent != NULL;
}

static bool describe_image(const struct cl_model *model, const struct call *call,
                           struct cl_memory *memory, bool *is_opaque)
{
    struct cl_image_request request;
    if (!cl_image_requested(call, &request))
        return false;
    memory->kind = CL_KIND_IMAGE;
    memory->image = request.image;
    memory->parent = cl_model_memory(model, request.parent);
    if (memory->parent && memory->parent->kind == CL_KIND_IMAGE) {
        memory->image.row_pitch = memory->parent->image.row_pitch;
        memory->image.slice_pitch = memory->parent->image.slice_pitch;
    }
    struct region whole = cl_image_region(&memory->image);
    memory->size = region_extent(&whole);
    *is_opaque |= !request.is_plain || (request.parent && !memory->parent);
    return true;
}

/* Fills in what the call says. An opaque object may have contents that the model cannot see. */
static bool describe(const struct cl_model *model, const struct call *call,
                     struct cl_memory *memory, bool *is_opaque)
{
    memory->flags = call_arg(call, ARG_flags);
    memory->size = call_arg(call, ARG_size);
    if (memory->flags & CL_MEM_USE_HOST_PTR)
        memory->host_address = call_arg(call, ARG_host_ptr);
    *is_opaque = elements_at(call_elements(call, ARG_properties), 0) != 0;
    memory->allocation = cl_call_allocates(call);
    if (memory->allocation) {
        memory->kind = CL_KIND_SVM;
        memory->context = call_arg(call, ARG_context);
        memory->host_address = call->result;
        /* The trace lacks a host's write that left a byte as it happened to be. */
        *is_opaque = cl_allocation_traits[memory->allocation].host_access == CL_HOST_IS_DIRECT;
        return true;
    }
    if (call->function->flags & FUNCTION_SHARES_WITH_GL) {
        *is_opaque = true;
        return share_describe(call, memory);
    }
    switch (call_id(call)) {
    case FN_clCreatePipe:
        memory->kind = CL_KIND_PIPE;
        return true;
    case FN_clCreateSubBuffer:
        return describe_sub_buffer(model, call, memory);
    case FN_clCreateBuffer:
    case FN_clCreateBufferWithProperties:
        memory->kind = CL_KIND_BUFFER;
        memory->parent = cl_model_svm(model, memory->host_address);
        if (memory->parent)
            memory->offset = memory->host_address - memory->parent->host_address;
        return true;
    default:
        return describe_image(model, call, memory, is_opaque);
    }
}

void cl_memory_create(struct cl_model *model, const struct call *call)
{
    struct cl_memory wanted = {0};
    bool is_opaque = false;
    if (!call->result || !describe(model, call, &wanted, &is_opaque))
        return;
    if (wanted.parent && range_at(wanted.offset, wanted.size).end > wanted.parent->size)
        return;
    NOTIFY(model, memory_created, model, call);
    if (wanted.parent)
        wanted.parent->object.holds++;

    /* An allocation's address is no handle. */
    uint64_t handle = wanted.kind == CL_KIND_SVM ? 0 : call->result;
    struct cl_memory *memory = cl_object_create(model, call, OBJECT_cl_mem, handle, sizeof *memory);
    wanted.object = memory->object;
    *memory = wanted;
    memory->object.handle = call->result;
    if (memory->parent) {
        inherit(memory);
        return;
    }
    memory->root = memory;
    memory->storage = memory_zeroed(sizeof *memory->storage);
    memory->storage->root = memory;
    memory->storage->writes = writes_create(1);
    if (!is_opaque && !(memory->flags & ~(uint64_t)CONTENTLESS_FLAGS))
        writes_discard(memory->storage->writes, 0, cl_memory_range(memory), call_mark(call));
    if (call->function->flags & FUNCTION_SHARES_WITH_GL)
        share_create(model, call, memory);
    NOTIFY(model, storage_created, model, memory->storage);
    if (memory->kind == CL_KIND_SVM) {
        struct range addresses = range_at(memory->host_address, memory->size);
        for (struct range_node *stale; (stale = range_tree_next(&model->svm, addresses, NULL));)
            cl_svm_free(model, cl_memory_at(stale));
    }
    if (memory->host_address)
        add_addresses(model, memory);
    if (memory->kind == CL_KIND_SVM && cl_model_svm(model, memory->host_address) != memory)
        cl_object_release(model, &memory->object);
}

static struct cl_mapping *mapping_of(const struct cl_memory *memory)
{
    RANGE_TREE_FOREACH (extent, &memory->storage->mappings, cl_memory_range(memory)) {
        struct cl_mapping *mapping = RANGE_NODE_OWNER(extent, struct cl_mapping, extent);
        if (mapping->memory == memory)
            return mapping;
    }
    return NULL;
}

struct cl_object *cl_memory_clear(struct cl_model *model, struct cl_memory *memory)
{
    for (struct cl_mapping *mapping; (mapping = mapping_of(memory));)
        cl_mapping_destroy(model, mapping);
    cl_lifetime_end(model, memory);
    if (memory->parent)
        return &memory->parent->object;
    ARRAY_PUSH(&model->ended, memory->object.created.number);
    remove_addresses(model, memory);
    cl_callback_expect_deletion(model, memory->storage);
    observer_data_destroy(memory->storage->observed);
    share_destroy(memory->storage->share);
    cl_history_free(&memory->storage->history);
    writes_release(memory->storage->writes);
    free(memory->storage);
    return NULL;
}

void cl_svm_free(struct cl_model *model, struct cl_memory *allocation)
{
    remove_addresses(model, allocation);
    cl_lifetime_end(model, allocation);
    cl_object_release(model, &allocation->object);
}

bool cl_memory_is_idle(const struct cl_memory *memory)
{
    ARRAY_FOREACH (stamp, &memory->storage->history.frontier) {
        if (!cl_stamp_is_known(*stamp))
            return false;
    }
    return true;
}

void cl_mapping_create(struct cl_model *model, const struct call *call,
                       const struct cl_thread *thread)
{
    bool is_svm = call_id(call) == FN_clEnqueueSVMMap;
    struct cl_mapping mapping = {
        .call = call_mark(call),
        .address = is_svm ? call_arg(call, ARG_svm_ptr) : call->result,
        .flags = call_arg(call, is_svm ? ARG_flags : ARG_map_flags),
        .stored = thread->mapped,
        .stamp = thread->stamp,
        .queue_number = thread->stamp.queue->queue_number,
    };
    mapping.memory =
        is_svm ? cl_model_svm(model, mapping.address)
               : cl_model_memory(model, call_arg_or(call, ARG_buffer, call_arg(call, ARG_image)));
    if (!mapping.memory || !mapping.memory->size || mapping.address == UINT64_MAX ||
        !cl_model_host_region(model, call, &mapping.host))
        return;
    mapping.addresses.range = range_at(mapping.address, region_extent(&mapping.host));
    mapping.extent.range = cl_memory_range(mapping.memory);

    struct cl_mapping *kept = memory_copy(&mapping, sizeof mapping);
    range_tree_add(&model->mappings, &kept->addresses);
    range_tree_add(&kept->memory->storage->mappings, &kept->extent);
}

void cl_mapping_destroy(struct cl_model *model, struct cl_mapping *mapping)
{
    range_tree_remove(&model->mappings, &mapping->addresses);
    range_tree_remove(&mapping->memory->storage->mappings, &mapping->extent);
    free(mapping);
}

struct cl_mapping *cl_model_unmapped(const struct cl_model *model, const struct call *call)
{
    bool is_svm = call_id(call) == FN_clEnqueueSVMUnmap;
    uint64_t address = call_arg(call, is_svm ? ARG_svm_ptr : ARG_mapped_ptr);
    const struct cl_memory *memory =
        is_svm ? cl_model_svm(model, address) : cl_model_memory(model, call_arg(call, ARG_memobj));

    /* Two maps may give one pointer, and nothing tells which mapping is meant. Ending a mapping for
     * writing first forbids the program the least. */
    struct cl_mapping *found = NULL;
    RANGE_TREE_FOREACH (addresses, &model->mappings, range_at(address, 1)) {
        struct cl_mapping *mapping = RANGE_NODE_OWNER(addresses, struct cl_mapping, addresses);
        if (mapping->memory != memory || mapping->address != address)
            continue;
        if (cl_map_flags_write(mapping->flags))
            return mapping;
        found = found ? found : mapping;
    }
    return found;
}
