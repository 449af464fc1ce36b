#include "model/location/location.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

const Pb__Module *location_module(const Pb__Facts *facts, uint32_t site)
{
    if (!site || site > facts->n_sites)
        return NULL;
    uint32_t module = facts->sites[site - 1]->module;
    return module && module <= facts->n_modules ? facts->modules[module - 1] : NULL;
}

char *location_format(const Pb__Facts *facts, uint32_t site, const Pb__Line *line)
{
    if (line)
        return text_printf("%s:%" PRIu32, line->file, line->line);
    const Pb__Module *module = location_module(facts, site);
    if (!module)
        return text_printf("unknown");
    return text_printf("%s+0x%" PRIx64, basename(module->path), facts->sites[site - 1]->address);
}
