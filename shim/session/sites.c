#include "shim/session/sites.h"

#include "base/map.h"
#include "shim/session/session.h"
#include "shim/stack/places.h"
#include "shim/stack/unwind.h"

enum { MAX_FRAMES = 32, MAX_PATHS = 1 << 18 };

/* The innermost frames of a stack that has been seen. Paths form a tree, which a walk follows as it
 * unwinds. While the stack is the same as last time, a frame costs a few loads and no search. */
struct path {
    struct place *place; /* of the outermost frame */
    struct path *callee; /* the path without that frame, or NULL */
    struct path *last_caller;
    uint32_t number;
    uint32_t site; /* of a stack that ends here, or 0 if none has */
};

struct recent_site recent_sites[RECENT_SITES];
atomic_bool sites_may_be_stale;

static struct map paths; /* by callee and place */

/* NULL at a limit. */
static struct path *path_through(struct path *callee, struct place *place)
{
    if (!place)
        return NULL;
    uint64_t key = (uint64_t)(callee ? callee->number : 0) << 32 | place->number;
    struct path *path = map_get(&paths, key);
    if (path || (callee && paths.count >= MAX_PATHS))
        return path;
    path = memory_zeroed(sizeof *path);
    *path = (struct path){place, callee, .number = (uint32_t)paths.count + 1};
    map_put(&paths, key, path);
    return path;
}

/* At the limit on sites, a stack loses its outer frames. */
INLINE uint32_t site_of(struct path *path)
{
    if (LIKELY(path->site))
        return path->site;
    for (const struct path *frame = path; frame; frame = frame->callee) {
        uint32_t site = places_site(frame->place, path->site);
        path->site = site || frame->callee ? site : places_site(frame->place, 0);
    }
    return path->site;
}

static struct path *add_script_frames(struct path *path, struct python_frame *frame, int count)
{
    do {
        struct path *longer = path_through(path, places_find_script(frame));
        if (!longer)
            break;
        path = longer;
    } while (--count > 0 && python_calling_frame(frame));
    return path;
}

/* A program that has Python built in makes its calls for its own reasons. */
static bool find_script(const struct place *innermost, struct python_frame *script)
{
    return innermost->kind != CODE_EMBEDDER && python_innermost_frame(script);
}

static struct path *walk(struct place *innermost, const struct frame_record *wrapper)
{
    struct python_frame script;
    bool has_script = find_script(innermost, &script);
    enum code_kind last_kind = has_script ? CODE_ORDINARY : CODE_INTERPRETER;

    struct unwind_cursor cursor = unwind_start(wrapper);
    struct path *path = innermost->path;
    int frames_left = MAX_FRAMES - 1;
    for (; frames_left && unwind_step(&cursor, path->place->rule); frames_left--) {
        struct path *caller = path->last_caller;
        if (UNLIKELY(!caller || caller->place->return_address != cursor.return_address)) {
            caller = path_through(path, places_find(cursor.return_address));
            path->last_caller = caller;
        }
        if (!caller || caller->place->kind > last_kind)
            break;
        path = caller;
    }
    return has_script ? add_script_frames(path, &script, frames_left) : path;
}

uint32_t sites_find(const struct function *function, const struct frame_record *wrapper)
{
    if (UNLIKELY(sites_may_be_stale) && atomic_exchange(&sites_may_be_stale, false)) {
        places_forget_unloaded();
        memset(recent_sites, 0, sizeof recent_sites);
    }
    struct place *place = places_find(word_from_pointer(wrapper->return_address));
    if (UNLIKELY(!place))
        return 0;
    if (UNLIKELY(!place->path)) {
        /* Under a script, a place in its binding says nothing of any call. */
        place->keeps_stacks |= find_script(place, &(struct python_frame){0});
        place->path = path_through(NULL, place);
    }
    if ((function->flags & FUNCTION_KEEPS_STACK || place->keeps_stacks) &&
        !(function->flags & FUNCTION_OBSERVATION))
        return site_of(walk(place, wrapper));
    uint32_t site = site_of(place->path);
    *recent_site_for(wrapper->return_address) = (struct recent_site){wrapper->return_address, site};
    return site;
}

static void add_late_site(struct call *call, const struct frame_record *wrapper)
{
    struct place *place = places_find(word_from_pointer(wrapper->return_address));
    if (!place || place->keeps_stacks)
        return;
    place->keeps_stacks = true;
    *recent_site_for(wrapper->return_address) = (struct recent_site){0};
    call->site = sites_find(call->function, wrapper);

    Pb__LateSite late = PB__LATE_SITE__INIT;
    late.call = call->number;
    late.site = call->site;
    Pb__Facts facts = PB__FACTS__INIT;
    facts.n_late_sites = 1;
    facts.late_sites = (Pb__LateSite *[]){&late};
    session_add_facts(&facts);
}

void sites_note_failure(struct call *call, const struct frame_record *wrapper)
{
    if (call->function->flags & FUNCTION_KEEPS_STACK || !call_is_numbered(call))
        return;
    lock_take();
    add_late_site(call, wrapper);
    lock_release();
}

/* Another thread may have been changing these at the fork, so nothing is freed. */
void sites_forget(void)
{
    memset(recent_sites, 0, sizeof recent_sites);
    paths = (struct map){0};
    places_forget();
}
