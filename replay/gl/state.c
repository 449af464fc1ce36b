#include "replay/gl/state.h"

#include "proto/note.h"
#include "replay/gl/library.h"

void *_Atomic replay_gl_addresses[FUNCTION_COUNT];

void *replay_gl_look_up(enum function_id id)
{
    void *address = egl_find(functions[id].name);
    atomic_store_explicit(&replay_gl_addresses[id], address, memory_order_relaxed);
    return address;
}

const Pb__GlNote *replay_gl_note(const struct call *call, struct arena *arena)
{
    static const Pb__GlNote empty = PB__GL_NOTE__INIT;
    const Pb__GlNote *note = note_unpack(call, &pb__gl_note__descriptor, arena);
    return note ? note : &empty;
}
