/* The questions of model/dependencies.h. */
#include "model/dependencies.h"

static void want(struct demand *demand, const struct data_use *use)
{
    struct range_set *wanted = map_get(&demand->storages, use->storage);
    if (!wanted)
        map_put(&demand->storages, use->storage, wanted = memory_zeroed(sizeof *wanted));
    range_set_add(wanted, use->range);
}

static void satisfy(struct demand *demand, const struct data_use *use)
{
    struct range_set *wanted = map_get(&demand->storages, use->storage);
    if (wanted)
        range_set_remove(wanted, use->range);
}

static void want_touched(struct demand *demand, const struct command *command)
{
    ARRAY_FOREACH (use, &command->uses) {
        if (use->time == USE_DURING)
            want(demand, use);
    }
}

bool demand_wants(const struct demand *demand, const struct data_use *use)
{
    const struct range_set *wanted = map_get(&demand->storages, use->storage);
    return demand->wants_anything || (wanted && range_set_first(wanted, use->range));
}

bool demand_needs(const struct demand *demand, const struct command *command, bool only_uploads)
{
    if (command->touches_anything && !only_uploads && demand->storages.count)
        return true;
    ARRAY_FOREACH (use, &command->uses) {
        if (use->mode & ACCESS_WRITES && (!only_uploads || use->uploads) &&
            demand_wants(demand, use))
            return true;
    }
    return false;
}

static void take_uses(struct demand *demand, const struct command *command, enum use_time time)
{
    enum { OVERWRITES = ACCESS_WRITES | ACCESS_WHOLE };
    ARRAY_FOREACH (use, &command->uses) {
        if (use->time == time && (use->mode & (OVERWRITES | ACCESS_MAPS)) == OVERWRITES &&
            !command->unordered_since)
            satisfy(demand, use);
    }
    ARRAY_FOREACH (use, &command->uses) {
        if (use->time == time && use->mode & ACCESS_READS)
            want(demand, use);
    }
}

void demand_take(struct demand *demand, const struct command *command)
{
    demand->wants_anything |= command->touches_anything;
    take_uses(demand, command, USE_DURING);
    take_uses(demand, command, USE_BEFORE);
    /* Last, since the device's write that a wait brings may have landed after the host's. */
    take_uses(demand, command, USE_AFTER);
}

void demand_free(struct demand *demand)
{
    map_free(&demand->storages, range_set_destroy);
    demand->wants_anything = false;
}

/* How many commands have at most this number. */
static size_t count_up_to(const struct dependencies *dependencies, uint64_t last)
{
    size_t low = 0;
    for (size_t high = dependencies->commands.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (dependencies->commands.items[middle].call.number <= last)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool touches_storage(const struct command *command)
{
    ARRAY_FOREACH (use, &command->uses) {
        if (use->time == USE_DURING)
            return true;
    }
    return false;
}

const struct command *dependencies_find(const struct dependencies *dependencies, uint64_t call)
{
    /* Observations follow the call whose number they share. */
    size_t index = call ? count_up_to(dependencies, call - 1) : dependencies->commands.count;
    if (index == dependencies->commands.count)
        return NULL;
    const struct command *command = &dependencies->commands.items[index];
    return command->call.number == call && (command->runs_code || touches_storage(command))
               ? command
               : NULL;
}

struct walk {
    const struct dependencies *dependencies;
    struct demand demand;
    struct map origins; /* their commands, by number */
    size_t all_before;  /* the commands before this index are chosen anyway */
};

static bool is_origin(const struct walk *walk, const struct command *command)
{
    return map_get(&walk->origins, command->call.number) == command;
}

/* Also notes the results that the command brings for an origin. */
static bool is_needed(struct walk *walk, const struct command *command)
{
    ARRAY_FOREACH (use, &command->uses) {
        if (use->time == USE_AFTER && map_get(&walk->origins, use->origin))
            want(&walk->demand, use);
    }
    return is_origin(walk, command) || demand_needs(&walk->demand, command, false);
}

/* Commands without a known order are chosen together or not at all. */
static command_list walk_back(struct walk *walk, size_t end)
{
    const struct command *commands = walk->dependencies->commands.items;
    command_list found = {0};
    for (size_t start; end; end = start) {
        uint64_t since = commands[end - 1].unordered_since;
        bool needed = end <= walk->all_before;
        start = end;
        do
            needed |= is_needed(walk, &commands[--start]);
        while (since && start && commands[start - 1].unordered_since == since);
        for (size_t i = end; needed && i-- > start;) {
            ARRAY_PUSH(&found, &commands[i]);
            demand_take(&walk->demand, &commands[i]);
            if (is_origin(walk, &commands[i]))
                want_touched(&walk->demand, &commands[i]);
        }
    }
    for (size_t i = 0; i < found.count / 2; i++) {
        const struct command *first = found.items[i];
        found.items[i] = found.items[found.count - 1 - i];
        found.items[found.count - 1 - i] = first;
    }
    demand_free(&walk->demand);
    map_free(&walk->origins, NULL);
    return found;
}

static const struct command *add_origin(struct walk *walk, uint64_t origin, uint64_t last)
{
    const struct command *command = dependencies_find(walk->dependencies, origin);
    size_t end = count_up_to(walk->dependencies, last);
    if (command)
        map_put(&walk->origins, origin, (void *)command);
    else if (end > walk->all_before)
        walk->all_before = end;
    return command;
}

command_list dependencies_slice(const struct dependencies *dependencies, uint64_t origin,
                                uint64_t last)
{
    struct walk walk = {.dependencies = dependencies};
    const struct command *command = add_origin(&walk, origin, last);
    if (command)
        want_touched(&walk.demand, command);
    return walk_back(&walk, count_up_to(dependencies, last));
}

command_list dependencies_slice_of_all(const struct dependencies *dependencies,
                                       const uint64_t *origins, size_t count)
{
    struct walk walk = {.dependencies = dependencies};
    for (size_t i = 0; i < count; i++)
        add_origin(&walk, origins[i], origins[i]);
    return walk_back(&walk, dependencies->commands.count);
}

static bool is_wanted_whole(const struct demand *demand, const struct data_use *use)
{
    const struct range_set *wanted = map_get(&demand->storages, use->storage);
    return wanted && !range_set_missing(wanted, use->range);
}

bool dependencies_leave_output_unread(const struct dependencies *dependencies,
                                      const command_list *slice)
{
    struct demand demand = {0};
    bool is_unread = false;
    size_t left = slice->count;
    for (size_t i = dependencies->commands.count; i-- > 0 && !is_unread;) {
        const struct command *command = &dependencies->commands.items[i];
        bool is_in_slice = left && slice->items[left - 1] == command;
        left -= is_in_slice;
        ARRAY_FOREACH (use, &command->uses)
            is_unread |= command->is_launch && use->time == USE_DURING &&
                         use->mode & ACCESS_WRITES && !is_wanted_whole(&demand, use);
        ARRAY_FOREACH (use, &command->uses) {
            if (use->time == USE_AFTER || (is_in_slice && use->mode & ACCESS_READS))
                want(&demand, use);
        }
    }
    demand_free(&demand);
    return is_unread;
}

command_list dependencies_last_writers(const struct dependencies *dependencies,
                                       const struct command *command, uint64_t last)
{
    command_list found = {0};
    struct demand demand = {0};
    want_touched(&demand, command);
    for (size_t i = count_up_to(dependencies, last); i-- > 0;) {
        const struct command *writer = &dependencies->commands.items[i];
        if (writer == command || !demand_needs(&demand, writer, false))
            continue;
        ARRAY_PUSH(&found, writer);
        if (writer->touches_anything)
            break;
        ARRAY_FOREACH (use, &writer->uses) {
            if (use->mode & ACCESS_WRITES)
                satisfy(&demand, use);
        }
    }
    demand_free(&demand);
    return found;
}
