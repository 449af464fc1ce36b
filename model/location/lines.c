#include "model/location/lines.h"

#include "model/location/debug_info.h"

struct lines {
    struct locations locations;
    struct debug_info debug_info;
    ARRAY(Pb__Line *) missing_lines;
    Pb__Facts missing;
};

static Pb__Facts *find_lines(void *debug_info, const Pb__Module *module, uint64_t address)
{
    return debug_info_lines(debug_info, module, address);
}

struct lines *lines_open(const Pb__Facts *facts)
{
    struct lines *lines = memory_zeroed(sizeof *lines);
    lines->locations = (struct locations){facts, find_lines, .user = &lines->debug_info};
    lines->debug_info.run_time = facts->process ? facts->process->start_time : 0;
    return lines;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    locations_release(&lines->locations);
    debug_info_release(&lines->debug_info);
    ARRAY_FREE(&lines->missing_lines);
    free(lines);
}

struct locations *lines_locations(struct lines *lines)
{
    return &lines->locations;
}

const char *lines_location(struct lines *lines, uint32_t site)
{
    return locations_own(&lines->locations, site)->text;
}

const Pb__Facts *lines_missing_facts(struct lines *lines)
{
    for (size_t site = 1; site <= lines->locations.facts->n_sites; site++)
        locations_innermost(&lines->locations, (uint32_t)site);
    lines->missing_lines.count = 0;
    ARRAY_FOREACH (found, &lines->locations.found)
        ARRAY_APPEND(&lines->missing_lines, (*found)->lines, (*found)->n_lines);
    pb__facts__init(&lines->missing);
    lines->missing.lines = lines->missing_lines.items;
    lines->missing.n_lines = lines->missing_lines.count;
    return &lines->missing;
}
