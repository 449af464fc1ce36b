/* What OpenCL's commands do to a `struct writes`. */
#include <CL/cl.h>

#include "model/cl/geometry.h"
#include "model/cl/state.h"

/* More would slow the recorder down. */
enum { MAX_ROWS = 4096 };

struct writes *cl_memory_writes(const struct cl_memory *memory)
{
    return memory->storage->writes;
}

bool cl_memory_may_hold_results(const struct cl_memory *memory)
{
    /* Reads from other objects can land in storage that has a host address. */
    return memory->storage->writes->has_results || memory->root->host_address;
}

enum cl_access_mode cl_mode_with_facts(enum cl_access_mode mode, const Pb__Resource *facts)
{
    if (!facts)
        return mode;
    /* A kernel does what it does, whatever the object's flags allow. */
    return (facts->certain ? ~0U : mode) &
           ((facts->uses & (USE_READ | USE_ATOMIC) ? CL_ACCESS_READS : 0) |
            (facts->uses & (USE_WRITE | USE_ATOMIC) ? CL_ACCESS_WRITES : 0));
}

static bool is_plain_copy(const struct cl_command *command)
{
    const struct cl_access *accesses = command->accesses.items;
    return command->role == CL_ROLE_TRANSFER && command->accesses.count == 2 &&
           accesses[0].memory->storage != accesses[1].memory->storage &&
           region_is_packed(&accesses[0].stored) && region_is_packed(&accesses[1].stored);
}

static bool may_write(const struct cl_model *model, const struct cl_command *command,
                      const struct cl_access *access)
{
    const Pb__Resource *facts =
        model->facts && command->routine && access->argument != CL_NO_ARGUMENT
            ? cl_routine_facts(model->facts, command->routine, access->argument)
            : NULL;
    return cl_mode_with_facts(access->mode, facts) & CL_ACCESS_WRITES ||
           cl_map_flags_write(command->map_flags);
}

void cl_contents_apply(struct cl_model *model, const struct cl_command *command)
{
    /* Behind a user event, a copy may get what is written after it was enqueued. */
    bool runs_in_order = !cl_order_holds_any(&model->order);
    const struct cl_access *accesses = command->accesses.items;
    if (runs_in_order && is_plain_copy(command)) {
        writes_add_copy(accesses[1].memory->storage->writes, accesses[1].stored.skip,
                        accesses[0].memory->storage->writes, region_range(&accesses[0].stored));
        return;
    }
    ARRAY_FOREACH (access, &command->accesses) {
        const struct cl_memory *memory = access->memory;
        struct writes *writes = memory->storage->writes;
        if (command->role != CL_ROLE_MIGRATION) {
            if (command->routine && writes->unwritten_levels && may_write(model, command, access))
                writes_add_possible(writes, region_range(&access->stored));
            else if (!command->routine && may_write(model, command, access))
                writes_add_region(writes, 0, &access->stored, MAX_ROWS);
        } else if (access->mode & CL_ACCESS_WRITES && runs_in_order && !memory->parent &&
                   !memory->host_address) {
            writes_discard(writes, 0, cl_memory_range(memory), command->call);
        }
    }
}
