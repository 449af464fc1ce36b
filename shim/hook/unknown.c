#include "shim/hook/unknown.h"

#include <errno.h>
#include <stdatomic.h>

#include "shim/gl/shadows.h"
#include "shim/hook/trampoline.h"
#include "shim/memory/deep/trap.h"
#include "shim/session/session.h"

static struct stub {
    void *_Atomic address;
    char *_Atomic name;
    atomic_bool reported;
} stubs[UNKNOWN_STUB_COUNT];

void *unknown_stub(const char *name, void *address)
{
    for (size_t i = 0; i < UNKNOWN_STUB_COUNT; i++) {
        void *earlier = NULL;
        if (atomic_compare_exchange_strong(&stubs[i].address, &earlier, address))
            stubs[i].name = strdup(name);
        if (!earlier || earlier == address)
            return (void *)unknown_stubs[i];
    }
    return address;
}

static void note_call(void *argument)
{
    struct stub *stub = argument;
    bool is_first = !atomic_exchange(&stub->reported, true);
    if (!session_is_active())
        return;
    lock_take();
    if (is_first)
        recorder_gap(stub->name, UNKNOWN_REASON);
    struct function function = function_unknown(stub->name);
    if (session.state == SESSION_ACTIVE && function_name_has_api_prefix(stub->name))
        shadows_before_unsupported(&function,
                                   this_thread.numbered ? this_thread.number : MAX_THREADS);
    lock_release();
}

void *unknown_stub_handler(unsigned index, void **args, const void *caller)
{
    (void)args;
    (void)caller;
    struct stub *stub = &stubs[index];
    if (stack_is_inside_call() || !stub->name || (stub->reported && !shadows_exist))
        return stub->address;
    int program_errno = errno;
    if (traps_are_wanted)
        traps_pause();
    stack_run(note_call, stub);
    if (session.state == SESSION_OVER)
        shadows_before_unrecorded();
    if (traps_are_wanted)
        recorder_resume_traps();
    errno = program_errno;
    return stub->address;
}
