#include "model/location/location.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"
#include "proto/word.h"

static const char *const library_paths[] = {
    "/usr/*include/*", "include/c++/*",   "CL/*.hpp",
    "opencl.hpp",      "cl2.hpp",         "cl.hpp",
    "boost/*",         "glbinding/*",     "/rustc/*",
    ".cargo/*",        "site-packages/*", "dist-packages/*",
    "lib*/python3*/*", "libffi.so*",      "/usr/share/*",
    "include/sycl/*",  "oneapi/dpl/*",    NULL,
};

static const char *const bundled_paths[] = {
    "[Tt]hird*[Pp]arty/*",
    "3rd*[Pp]arty/*",
    "[Ee]xtern/*",
    "[Ee]xternal/*",
    "[Vv]endor/*",
    "deps/*",
    "_deps/*",
    "subprojects/*",
    "vcpkg*/*",
    ".conan*/*",
    "rlgl.h",
    NULL,
};

/* Patterns with several stars take long on a trace's endless path. */
enum { MAX_MATCHED_PATH = 512 };

static bool matches_any(const char *const *patterns, const char *path)
{
    while (*patterns && !path_matches(*patterns, path))
        patterns++;
    return *patterns;
}

/* For Python's code that is in no file. Libraries generate most of it. */
static enum code_owner owner_of_text(const char *name)
{
    if (starts_with(name, "<stdin") || strstr(name, "python-input-"))
        return OWNER_USER;
    return strcmp(name, "<string>") == 0 ? OWNER_BUNDLED : OWNER_LIBRARY;
}

enum code_owner owner_of_file(const char *path)
{
    if (*path == '<')
        return owner_of_text(path);
    size_t length = strlen(path);
    path += length > MAX_MATCHED_PATH ? length - MAX_MATCHED_PATH : 0;
    if (matches_any(library_paths, path))
        return OWNER_LIBRARY;
    return matches_any(bundled_paths, path) ? OWNER_BUNDLED : OWNER_USER;
}

bool path_matches(const char *pattern, const char *path)
{
    while (strcmp(pattern, path) != 0 && fnmatch(pattern, path, 0) != 0) {
        path = strchr(path, '/');
        if (!path)
            return false;
        path++;
    }
    return true;
}

static enum code_owner remembered_owner(struct locations *locations, const char *path)
{
    uint64_t key = hash_bytes(path, strlen(path), 0).low;
    if (!map_get(&locations->file_owners, key))
        map_put(&locations->file_owners, key, word_to_pointer(1 + owner_of_file(path)));
    return word_from_pointer(map_get(&locations->file_owners, key)) - 1;
}

bool module_is_python(const Pb__Module *module)
{
    const char *name = basename(module->path);
    return starts_with(name, "python") || starts_with(name, "libpython");
}

/* Debug packages and conda give libraries lines too. */
static bool is_library(struct locations *locations, const Pb__Module *module)
{
    return starts_with(module->path, "/usr/lib") || starts_with(module->path, "/lib/") ||
           module_is_python(module) || remembered_owner(locations, module->path) == OWNER_LIBRARY;
}

static enum code_owner owner_of(struct locations *locations, const Pb__Line *line,
                                const Pb__Module *module)
{
    if (!line || (module && is_library(locations, module)))
        return OWNER_LIBRARY;
    enum code_owner owner = remembered_owner(locations, line->file);
    return owner == OWNER_USER && line->is_in_helper ? OWNER_BUNDLED : owner;
}

static const Pb__Site *site_numbered(const Pb__Facts *facts, uint32_t site)
{
    return site && site <= facts->n_sites ? facts->sites[site - 1] : NULL;
}

static const Pb__Module *module_of(const Pb__Facts *facts, const Pb__Site *site)
{
    return site->module && site->module <= facts->n_modules ? facts->modules[site->module - 1]
                                                            : NULL;
}

static uint64_t address_key(const Pb__Site *site)
{
    return hash_bytes(&site->address, sizeof site->address, site->module).low;
}

/* Makes it the innermost location at the site's address. `line` may be NULL. */
static void add_location(struct locations *locations, uint32_t number, const Pb__Line *line)
{
    const Pb__Site *site = site_numbered(locations->facts, number);
    if (!site)
        return;
    const struct location *outer = map_get(&locations->by_address, address_key(site));
    if (outer && outer->site != number)
        return;
    const Pb__Module *module = module_of(locations->facts, site);
    char *text = line     ? text_printf("%s:%" PRIu32, line->file, line->line)
                 : module ? text_printf("%s+0x%" PRIx64, basename(module->path), site->address)
                          : text_printf("unknown");
    struct location location = {arena_copy(&locations->arena, text, strlen(text)),
                                line,
                                module,
                                number,
                                owner_of(locations, line, module),
                                outer};
    free(text);
    map_put(&locations->by_address, address_key(site),
            arena_copy(&locations->arena, &location, sizeof location));
}

static void find_locations(struct locations *locations, uint32_t number, const Pb__Site *site)
{
    const Pb__Module *module = module_of(locations->facts, site);
    Pb__Facts *found =
        module ? locations->find_lines(locations->user, module, site->address) : NULL;
    if (found)
        ARRAY_PUSH(&locations->found, found);
    if (!found || !found->n_lines)
        add_location(locations, number, NULL);
    for (size_t i = 0; found && i < found->n_lines; i++) {
        found->lines[i]->site = number;
        add_location(locations, number, found->lines[i]);
    }
}

const struct location *locations_innermost(struct locations *locations, uint32_t site)
{
    static const struct location unknown = {.text = "unknown"};
    const Pb__Site *described = site_numbered(locations->facts, site);
    if (!described)
        return &unknown;
    while (locations->indexed_lines < locations->facts->n_lines) {
        const Pb__Line *line = locations->facts->lines[locations->indexed_lines++];
        add_location(locations, line->site, line);
    }
    if (!map_get(&locations->by_address, address_key(described)))
        find_locations(locations, site, described);
    const struct location *found = map_get(&locations->by_address, address_key(described));
    return found ? found : &unknown;
}

/* Reading debug information is slow, so it can stop at the user's own frame. */
static void collect(struct locations *locations, uint32_t site, struct stack *stack, bool is_whole)
{
    stack->count = stack->own = 0;
    const struct location *frame = locations_innermost(locations, site);
    do {
        stack->frames[stack->count++] = frame;
        if (frame->owner > stack->frames[stack->own]->owner)
            stack->own = stack->count - 1;
        if (frame->owner == OWNER_USER && !is_whole)
            return;
        const Pb__Site *described = site_numbered(locations->facts, site);
        frame = frame->inlined_into;
        if (!frame && described && described->caller && described->caller < site) {
            site = described->caller;
            frame = locations_innermost(locations, site);
        }
    } while (frame && stack->count < MAX_STACK_FRAMES);
}

void locations_stack(struct locations *locations, uint32_t site, struct stack *stack)
{
    collect(locations, site, stack, true);
}

const struct location *locations_own(struct locations *locations, uint32_t site)
{
    const struct location *own = map_get(&locations->own_by_site, site);
    if (!own) {
        struct stack stack;
        collect(locations, site, &stack, false);
        own = stack.frames[stack.own];
        map_put(&locations->own_by_site, site, (void *)own);
    }
    return own;
}

void locations_release(struct locations *locations)
{
    ARRAY_FOREACH (found, &locations->found)
        pb__facts__free_unpacked(*found, NULL);
    ARRAY_FREE(&locations->found);
    map_free(&locations->by_address, NULL);
    map_free(&locations->own_by_site, NULL);
    map_free(&locations->file_owners, NULL);
    arena_release(&locations->arena);
}
