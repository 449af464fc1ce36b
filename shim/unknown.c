#include "shim/unknown.h"

#include <errno.h>
#include <stdatomic.h>

#include "shim/session.h"
#include "shim/trampoline.h"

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

static void report(void *name)
{
    if (session_is_active())
        recorder_gap(name, "is unknown to gpusync: its calls reach the driver but not the trace");
}

void *unknown_stub_handler(unsigned index, void **args, const void *caller)
{
    (void)args;
    (void)caller;
    struct stub *stub = &stubs[index];
    if (this_thread.depth == 0 && stub->name && !atomic_exchange(&stub->reported, true)) {
        int program_errno = errno;
        if (!memory_guard_call(report, stub->name))
            session_abandon();
        errno = program_errno;
    }
    return stub->address;
}
