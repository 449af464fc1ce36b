#include "model/location/lines.h"

#include "base/array.h"
#include "model/location/debug_info.h"
#include "model/location/location.h"

struct lines {
    const Pb__Facts *facts;
    struct debug_info debug_info;
    struct map known;        /* Pb__Line by site: the trace's, and those found here */
    ARRAY(Pb__Line *) found; /* owned */
    struct map locations;    /* by site */
    Pb__Facts missing;
};

struct lines *lines_open(const Pb__Facts *facts)
{
    struct lines *lines = memory_zeroed(sizeof *lines);
    lines->facts = facts;
    lines->debug_info.run_time = facts->process ? facts->process->start_time : 0;
    for (size_t i = 0; i < facts->n_lines; i++)
        map_put(&lines->known, facts->lines[i]->site, facts->lines[i]);
    return lines;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    ARRAY_FOREACH (line, &lines->found)
        pb__line__free_unpacked(*line, NULL);
    ARRAY_FREE(&lines->found);
    map_free(&lines->known, NULL);
    map_free(&lines->locations, free);
    debug_info_release(&lines->debug_info);
    free(lines);
}

static const Pb__Line *find_line(struct lines *lines, uint32_t site)
{
    Pb__Line *line = map_get(&lines->known, site);
    const Pb__Module *module = location_module(lines->facts, site);
    if (line || !module)
        return line;
    line = debug_info_line(&lines->debug_info, module, lines->facts->sites[site - 1]->address);
    if (line) {
        line->site = site;
        map_put(&lines->known, site, line);
        ARRAY_PUSH(&lines->found, line);
    }
    return line;
}

const char *lines_location(struct lines *lines, uint32_t site)
{
    char *location = map_get(&lines->locations, site);
    if (!location) {
        location = location_format(lines->facts, site, find_line(lines, site));
        map_put(&lines->locations, site, location);
    }
    return location;
}

const Pb__Facts *lines_missing_facts(struct lines *lines)
{
    for (size_t site = 1; site <= lines->facts->n_sites; site++)
        find_line(lines, (uint32_t)site);
    pb__facts__init(&lines->missing);
    lines->missing.lines = lines->found.items;
    lines->missing.n_lines = lines->found.count;
    return &lines->missing;
}
