#include "shim/recorder.h"

#include "base/hash.h"
#include "base/map.h"
#include "proto/message.h"
#include "shim/live.h"
#include "shim/memory/deep/trap.h"
#include "shim/session/say.h"
#include "shim/session/session.h"

/* Hashes of the gaps' subjects and of the drivers that have been noted. Protected by the lock. */
static struct map noted;

struct model *recorder_lock(void)
{
    lock_take();
    return &session.model;
}

void recorder_unlock(void)
{
    lock_release();
}

static bool is_new(const void *identity, size_t size)
{
    return session.state == SESSION_ACTIVE &&
           !map_put(&noted, hash_bytes(identity, size, 0).low, &noted);
}

/* Adds the facts unless some with this identity were added before. */
static bool add_once(const Pb__Facts *facts, const void *identity, size_t size)
{
    bool was_locked = this_thread.locked;
    if (!was_locked)
        lock_take();
    bool is_first = is_new(identity, size);
    for (size_t i = 0; is_first && i < facts->n_drivers; i++)
        live_note_driver(facts->drivers[i]);
    bool added = is_first && session.writer;
    if (added) {
        for (size_t i = 0; i < facts->n_gaps; i++)
            facts->gaps[i]->call = session.calls;
        session_add_facts(facts);
    }
    if (!was_locked)
        lock_release();
    return added;
}

void recorder_gap(const char *subject, const char *reason)
{
    Pb__Gap gap = PB__GAP__INIT;
    gap.subject = (char *)subject;
    gap.reason = (char *)reason;
    Pb__Facts facts = PB__FACTS__INIT;
    facts.n_gaps = 1;
    facts.gaps = (Pb__Gap *[]){&gap};
    if (add_once(&facts, subject, strlen(subject)))
        say("%s %s", subject, reason);
}

void recorder_driver(const Pb__Driver *driver)
{
    Pb__Facts facts = PB__FACTS__INIT;
    facts.n_drivers = 1;
    facts.drivers = (Pb__Driver *[]){(Pb__Driver *)driver};
    byte_array identity = {0};
    message_append(&identity, &facts.base);
    add_once(&facts, identity.items, identity.count);
    ARRAY_FREE(&identity);
}

void recorder_callback_end(const void *token)
{
    if (traps_are_wanted)
        traps_pause();
    stack_callback_end(token);
}

void recorder_forget(void)
{
    noted = (struct map){0};
}
