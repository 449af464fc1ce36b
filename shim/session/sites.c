#include "shim/session/sites.h"

#include "base/array.h"
#include "base/map.h"
#include "proto/writer.h"
#include "shim/hook/module.h"

/* Only a program that generates code without end has more. */
enum { MAX_SITES = 1 << 18 };

struct recent_site recent_sites[RECENT_SITES];

static struct {
    struct map site_numbers;   /* by return address */
    struct map module_numbers; /* by load bias */
    ARRAY(Pb__Module *) modules;
    ARRAY(Pb__Site *) sites;
    Pb__Facts facts;
} known;

static Pb__Module *describe_module(const struct module *module)
{
    Pb__Module *described = memory_zeroed(sizeof *described);
    pb__module__init(described);
    char *path = realpath(*module->path ? module->path : "/proc/self/exe", NULL);
    described->path = path ? path : memory_printf("%s", module->path);
    described->build_id.len = module->build_id_size;
    described->build_id.data = memory_copy(module->build_id, module->build_id_size);
    return described;
}

/* Puts a new module in `added` too. */
static uint32_t module_number(const struct module *module, Pb__Facts *added)
{
    uint64_t number = word_from_pointer(map_get(&known.module_numbers, module->bias));
    const ProtobufCBinaryData *id = number ? &known.modules.items[number - 1]->build_id : NULL;
    if (id && id->len == module->build_id_size &&
        (id->len == 0 || memcmp(id->data, module->build_id, id->len) == 0))
        return (uint32_t)number;
    ARRAY_PUSH(&known.modules, describe_module(module));
    map_put(&known.module_numbers, module->bias, word_to_pointer(known.modules.count));
    added->n_modules = 1;
    added->modules = &known.modules.items[known.modules.count - 1];
    return (uint32_t)known.modules.count;
}

uint32_t sites_find(const void *return_address, struct writer *writer)
{
    const void *number = map_get(&known.site_numbers, word_from_pointer(return_address));
    if (number || !return_address || known.sites.count == MAX_SITES)
        return (uint32_t)word_from_pointer(number);
    Pb__Facts added = PB__FACTS__INIT;
    Pb__Site *site = memory_zeroed(sizeof *site);
    pb__site__init(site);
    struct module module = {0};
    if (module_find(return_address, &module))
        site->module = module_number(&module, &added);
    site->address = word_from_pointer(return_address) - module.bias;
    ARRAY_PUSH(&known.sites, site);
    map_put(&known.site_numbers, word_from_pointer(return_address),
            word_to_pointer(known.sites.count));
    added.n_sites = 1;
    added.sites = &site;
    if (writer)
        writer_add_facts(writer, &added);
    return (uint32_t)known.sites.count;
}

const Pb__Facts *sites_facts(void)
{
    pb__facts__init(&known.facts);
    known.facts.n_modules = known.modules.count;
    known.facts.modules = known.modules.items;
    known.facts.n_sites = known.sites.count;
    known.facts.sites = known.sites.items;
    return &known.facts;
}

/* Another thread may have been changing these at the fork, so nothing is freed. */
void sites_forget(void)
{
    memset(recent_sites, 0, sizeof recent_sites);
    memset(&known, 0, sizeof known);
}
