#include "shim/last/snapshot.h"

#include "model/cl/state.h"
#include "shim/last/gate.h"
#include "shim/memory/stale.h"
#include "shim/session/session.h"

bool snapshot_would_be_whole(const struct snapshot *snapshot)
{
    return !state_log_is_inside_bracket(snapshot->log) && gl_snapshot_would_be_whole(snapshot) &&
           cl_snapshot_would_be_whole(snapshot);
}

void *snapshot_begin_level(const struct snapshot *snapshot, struct root_snapshot *contents,
                           struct storage storage, const struct writes *writes)
{
    struct level_snapshot *level = &contents->levels[storage.level];
    uint64_t size = region_extent(&storage.region);
    *level = (struct level_snapshot){storage, .unwritten = storage_unwritten(&storage, writes)};
    level->storage.label = NULL;
    contents->present |= 1U << storage.level;
    if (size && !range_set_missing(&level->unwritten, region_range(&storage.region)))
        return NULL;
    contents->lacking |= 1U << storage.level;
    const struct range_set *stale = stale_in_storage(storage.root);
    if (stale) {
        RANGE_SET_FOREACH (range, stale)
            range_set_add(&level->unwritten, *range);
    }
    /* The program may have left no room, and that must not end the recording. */
    unsigned char *bytes = size && !snapshot->is_blind ? calloc(size, 1) : NULL;
    if (bytes)
        level->bytes = (byte_array){bytes, size, size};
    else
        snapshot_end_level(contents, storage.level, false);
    return bytes;
}

void snapshot_end_level(struct root_snapshot *contents, uint32_t level, bool has_read)
{
    struct level_snapshot *own = &contents->levels[level];
    if (!has_read) {
        ARRAY_FREE(&own->bytes);
        range_set_add(&own->unwritten, RANGE_ALL);
        return;
    }
    contents->lacking &= ~(1U << level);
    /* A driver on the CPU leaves the program's freed memory there. */
    RANGE_SET_FOREACH (range, &own->unwritten) {
        struct range part = range_common(*range, range_at(0, own->bytes.count));
        if (!range_is_empty(part))
            memset(own->bytes.items + part.start, 0, part.end - part.start);
    }
}

static bool read_root(void *user, const struct kept_call *allocation,
                      struct root_snapshot *contents)
{
    struct snapshot *snapshot = user;
    if (!snapshot->is_blind && gate_is_spoilt())
        return false;
    (allocation->root & CL_IDENTITY ? cl_snapshot_read : gl_snapshot_read)(snapshot, allocation,
                                                                           contents);
    return true;
}

static struct excerpt *write_state(struct snapshot *snapshot, struct writer *writer)
{
    kept_call_array calls = state_log_calls(snapshot->log);
    struct excerpt *excerpt =
        excerpt_create(writer, &calls, session.model.cl->first_device, read_root, snapshot);
    ARRAY_FREE(&calls);
    return excerpt;
}

static bool stop_all_work(struct snapshot *snapshot)
{
    return gate_shut() && gl_snapshot_drain(snapshot) && cl_snapshot_drain(snapshot) &&
           gate_lock() && cl_snapshot_is_drained(snapshot);
}

struct excerpt *snapshot_take(struct snapshot *snapshot, struct writer *writer)
{
    if (snapshot->is_blind)
        return write_state(snapshot, writer);
    struct excerpt *excerpt = stop_all_work(snapshot) ? write_state(snapshot, writer) : NULL;
    cl_snapshot_end(snapshot);
    if (gate_is_spoilt()) {
        excerpt_destroy(excerpt);
        excerpt = NULL;
    }
    gate_open();
    return excerpt;
}
