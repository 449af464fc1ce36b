#include "proto/message.h"

#include <errno.h>

enum { ALLOCATION_OVERHEAD = 16 };

struct budget {
    struct arena *arena;
    size_t left;
    bool is_spent;
};

static void *allocate(void *user, size_t size)
{
    struct budget *budget = user;
    budget->is_spent |= size > budget->left || budget->left - size < ALLOCATION_OVERHEAD;
    if (budget->is_spent)
        return NULL;
    budget->left -= size + ALLOCATION_OVERHEAD;
    return budget->arena ? arena_alloc(budget->arena, size) : memory_resize(NULL, size, 1);
}

static void release(void *user, void *memory)
{
    if (!((struct budget *)user)->arena)
        free(memory);
}

void *message_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                     struct arena *arena)
{
    struct budget budget = {arena, size + MAX_MESSAGE_GROWTH, false};
    ProtobufCAllocator allocator = {allocate, release, &budget};
    void *message = protobuf_c_message_unpack(type, &allocator, size, data);
    if (!message)
        errno = budget.is_spent ? EMSGSIZE : EBADMSG;
    return message;
}
