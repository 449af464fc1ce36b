#include "replay/probes.h"

#include "model/inventory.h"
#include "proto/reader.h"

static bool is_named(const struct storage *storage, const char *name)
{
    char *plain = storage_name(&(struct storage){.noun = storage->noun, .number = storage->number});
    bool matches =
        strcmp(plain, name) == 0 || (storage->label && strcmp(storage->label, name) == 0);
    free(plain);
    return matches;
}

uint64_t probes_find_storage(struct trace *trace, const char *name, uint64_t last_call)
{
    struct inventory *inventory = inventory_create(NULL);
    for (struct call *call; (call = trace_next(trace)) && call->number <= last_call;)
        inventory_step(inventory, call);
    uint64_t id = 0;
    const struct item *item;
    for (size_t i = 0; (item = inventory_item(inventory, i)); i++)
        id = is_named(&item->storage, name) ? item->storage.id : id;
    inventory_destroy(inventory);
    return id;
}
