#include "shader/module/packing.h"

bool block_is_named(const Pb__GlBlock *block, const char *name)
{
    size_t length = strcspn(block->name, "[");
    return length == strlen(name) && strncmp(block->name, name, length) == 0;
}

static bool member_fits(const struct data_type *type, const Pb__GlBlock *block,
                        const Pb__GlVariable *member)
{
    /* The members of a block with an instance name start with the block's name. */
    size_t prefix = strcspn(block->name, "[");
    bool has_prefix =
        strncmp(member->name, block->name, prefix) == 0 && member->name[prefix] == '.';
    const char *path = member->name + (has_prefix ? prefix : 0);
    struct subobject found = data_type_follow(type, path);
    if (!found.type || found.offset != (uint64_t)member->offset)
        return false;
    if (found.type->op == SpvOpTypeMatrix &&
        (member->row_major ? found.type->element : found.type)->stride !=
            (uint64_t)member->matrix_stride)
        return false;
    const char *last = strrchr(path, '[');
    char *parent = memory_copy(path, last && !strchr(last, '.') ? (size_t)(last - path) : 0);
    const struct data_type *array = data_type_follow(type, parent).type;
    free(parent);
    return !array || !data_type_is_array(array) || array->stride == (uint64_t)member->array_stride;
}

static bool block_fits(const struct data_type *type, const Pb__GlBlock *block)
{
    for (size_t i = 0; i < block->n_members; i++) {
        if (!member_fits(type, block, block->members[i]))
            return false;
    }
    return true;
}

const struct data_type *block_type_as_reflected(struct data_types *types, uint32_t id,
                                                bool is_storage, const Pb__GlProgram *reflection)
{
    const struct data_type *std140 = data_type_of(types, id, PACKING_STD140);
    const struct data_type *std430 = data_type_of(types, id, PACKING_STD430);
    if (module_decoration(types->module, id, 0, SpvDecorationOffset, NULL))
        return std430;
    size_t count = !reflection  ? 0
                   : is_storage ? reflection->n_storage_blocks
                                : reflection->n_uniform_blocks;
    for (size_t i = 0; i < count && std140 && std430; i++) {
        const Pb__GlBlock *block =
            (is_storage ? reflection->storage_blocks : reflection->uniform_blocks)[i];
        if (block_is_named(block, module_name(types->module, id, NO_MEMBER)))
            return block_fits(std140, block) ? std140 : block_fits(std430, block) ? std430 : NULL;
    }
    return std140;
}
