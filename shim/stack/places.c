#include "shim/stack/places.h"

#include <gnu/libc-version.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"
#include "model/location/location.h"
#include "shim/hook/module.h"
#include "shim/session/session.h"

/* Only a program that generates code without end has more. Each place can have a site without a
 * caller. */
enum { MAX_PLACES = 1 << 17, MAX_SITES = 1 << 18 };

struct loaded_module {
    uint64_t identity;
    struct range addresses; /* empty once it has been unloaded */
};

static struct {
    struct map by_address;     /* struct place */
    struct map by_instruction; /* a script's, by python_frame_key() */
    struct map by_line;        /* the same, by the hash of the line */
    uint32_t place_count;
    struct map site_numbers;            /* by caller and place */
    struct map module_numbers;          /* by identity */
    ARRAY(struct loaded_module) loaded; /* in the order of `modules` */
    ARRAY(Pb__Module *) modules;
    ARRAY(Pb__Site *) sites;
    ARRAY(Pb__Line *) lines;
    Pb__Facts facts;
} known;

/* Gives the trace the modules, sites and lines that it lacks. */
static void publish(void)
{
    Pb__Facts *facts = &known.facts;
    Pb__Facts added = PB__FACTS__INIT;
#define PUBLISH(list)                                                         \
    (added.n_##list = known.list.count - facts->n_##list,                     \
     added.list = added.n_##list ? known.list.items + facts->n_##list : NULL, \
     facts->list = known.list.items, facts->n_##list = known.list.count)
    PUBLISH(modules);
    PUBLISH(sites);
    PUBLISH(lines);
#undef PUBLISH
    session_add_facts(&added);
}

static Pb__Module *describe_module(const struct module *module)
{
    Pb__Module *described = memory_zeroed(sizeof *described);
    pb__module__init(described);
    char *path = path_resolve(*module->path ? module->path : "/proc/self/exe");
    described->path = path ? path : memory_printf("%s", module->path);
    described->build_id.len = module->build_id_size;
    described->build_id.data = memory_copy(module->build_id, module->build_id_size);
    return described;
}

static bool holds(struct range addresses, uint64_t address)
{
    return range_covers(addresses, range_at(address, 1));
}

static bool lies_in(void *addresses, const void *place)
{
    return holds(*(struct range *)addresses, ((const struct place *)place)->return_address);
}

static void retire(void *value)
{
    struct place *place = value;
    place->return_address = 0;
    place->kind = CODE_BOUNDARY;
}

/* A thread that holds the loader's lock may be waiting for ours. */
static bool find_module(uint64_t address, struct module *module)
{
    lock_release();
    bool found = module_find(word_to_pointer(address), module);
    lock_take();
    return found;
}

void places_forget_unloaded(void)
{
    for (size_t i = 0; i < known.loaded.count; i++) {
        struct loaded_module then = known.loaded.items[i];
        struct module now;
        if (!then.addresses.end ||
            (find_module(then.addresses.start, &now) && now.identity == then.identity &&
             now.addresses.start == then.addresses.start))
            continue;
        map_remove_if(&known.by_address, lies_in, &then.addresses, retire);
        known.loaded.items[i].addresses = (struct range){0};
    }
}

static uint32_t module_number(const struct module *module)
{
    uint64_t number = word_from_pointer(map_get(&known.module_numbers, module->identity));
    if (!number) {
        ARRAY_PUSH(&known.loaded, (struct loaded_module){.identity = module->identity});
        ARRAY_PUSH(&known.modules, describe_module(module));
        number = known.modules.count;
        map_put(&known.module_numbers, module->identity, word_to_pointer(number));
        publish();
    }
    known.loaded.items[number - 1].addresses = module->addresses;
    return (uint32_t)number;
}

/* Past libc lie the start of the program or thread, or the code that a signal interrupted. Past the
 * shim lies the driver that is calling back. */
static enum code_kind kind_of(struct range addresses, uint32_t module)
{
    if (!module || holds(addresses, word_from_pointer(&known)) ||
        holds(addresses, word_from_pointer(gnu_get_libc_version())))
        return CODE_BOUNDARY;
    if (!python_lies_in(addresses))
        return CODE_ORDINARY;
    return module_is_python(known.modules.items[module - 1]) ? CODE_INTERPRETER : CODE_EMBEDDER;
}

static struct place *create_place(struct place place)
{
    place.number = ++known.place_count;
    return memory_copy(&place, sizeof place);
}

COLD static struct place *add_place(uint64_t address)
{
    struct module module = {0};
    bool has_module = find_module(address, &module);
    struct place *place = map_get(&known.by_address, address);
    if (place)
        return place;
    uint32_t number = has_module ? module_number(&module) : 0;
    place = create_place((struct place){
        .return_address = address,
        .rule = unwind_rule_find(module.unwind_index, word_to_pointer(address)),
        .kind = kind_of(module.addresses, number),
        .module = number,
        .address = address - module.bias,
    });
    map_put(&known.by_address, address, place);
    return place;
}

struct place *places_find(uint64_t return_address)
{
    struct place *place = map_get(&known.by_address, return_address);
    return place || !return_address || known.place_count >= MAX_PLACES ? place
                                                                       : add_place(return_address);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return hash_bytes(text, strlen(text), seed).low;
}

struct place *places_find_script(const struct python_frame *frame)
{
    uint64_t instruction = python_frame_key(frame);
    struct place *place = map_get(&known.by_instruction, instruction);
    if (place || known.place_count >= MAX_PLACES)
        return place;
    Pb__Line *line = python_frame_line(frame);
    uint64_t key = hash_text(line->file, hash_text(line->function, line->line));
    place = map_get(&known.by_line, key);
    if (place) {
        pb__line__free_unpacked(line, NULL);
    } else {
        place = create_place((struct place){.kind = CODE_SCRIPT, .line = line});
        place->address = place->number;
        map_put(&known.by_line, key, place);
    }
    if (known.by_instruction.count == MAX_PLACES)
        map_free(&known.by_instruction, NULL);
    map_put(&known.by_instruction, instruction, place);
    return place;
}

static uint32_t add_site(struct place *place, uint32_t caller)
{
    Pb__Site *site = memory_zeroed(sizeof *site);
    pb__site__init(site);
    site->module = place->module;
    site->address = place->address;
    site->caller = caller;
    ARRAY_PUSH(&known.sites, site);
    if (place->line && !place->line->site) {
        place->line->site = (uint32_t)known.sites.count;
        ARRAY_PUSH(&known.lines, place->line);
    }
    publish();
    return (uint32_t)known.sites.count;
}

uint32_t places_site(struct place *place, uint32_t caller)
{
    /* Recursion is left out, or each depth would have findings of its own. */
    for (uint32_t outer = caller; outer; outer = known.sites.items[outer - 1]->caller) {
        const Pb__Site *site = known.sites.items[outer - 1];
        if (site->module == place->module && site->address == place->address)
            return outer;
    }
    uint64_t words[] = {caller, place->module, place->address};
    uint64_t key = hash_bytes(words, sizeof words, 0).low;
    uint32_t number = (uint32_t)word_from_pointer(map_get(&known.site_numbers, key));
    if (number || known.sites.count >= (caller ? MAX_SITES - MAX_PLACES : MAX_SITES))
        return number;
    number = add_site(place, caller);
    map_put(&known.site_numbers, key, word_to_pointer(number));
    return number;
}

const Pb__Facts *places_facts(void)
{
    return &known.facts;
}

/* Another thread may have been changing these at the fork, so nothing is freed. */
void places_forget(void)
{
    memset(&known, 0, sizeof known);
}
