#include "shader/compile/toolchain.h"

#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/process.h"

enum {
    NEWEST_LLVM = 40,
    OLDEST_LLVM = 14,
    FIRST_WITH_OPAQUE_POINTERS = 15,
    FIRST_WITHOUT_TYPED_POINTERS = 17,
    FIRST_WITH_OWN_SPIRV = 20,
    SECONDS_FOR_VERSION = 2,
};

static bool is_on_path(const char *name)
{
    const char *path = getenv("PATH");
    bool is_found = false;
    for (size_t length; path && *path && !is_found; path += length + (path[length] == ':')) {
        length = strcspn(path, ":");
        char *file = memory_printf("%.*s/%s", (int)length, path, name);
        is_found = access(file, X_OK) == 0;
        free(file);
    }
    return is_found;
}

/* NULL if it is not installed. */
static char *versioned(const char *stem, int version)
{
    char *name = memory_printf("%s-%d", stem, version);
    if (is_on_path(name))
        return name;
    free(name);
    return NULL;
}

/* Zero if it does not run. */
static int version_of(const char *clang)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return 0;
    struct process_options options = {.runs_plain_scripts = true,
                                      .files = {PROCESS_NULL, PROCESS_COPY(ends[1]), PROCESS_NULL},
                                      .seconds = SECONDS_FOR_VERSION};
    char answer[16] = "";
    int status;
    if (process_run((const char *[]){clang, "-dumpversion", NULL}, &options, &status) != 0 ||
        read(ends[0], answer, sizeof answer - 1) < 0)
        *answer = '\0';
    close(ends[0]);
    close(ends[1]);
    return (int)strtol(answer, NULL, 10);
}

static struct toolchain pair(const char *clang, const char *translator, int version)
{
    return (struct toolchain){.clang = clang,
                              translator,
                              version >= FIRST_WITH_OPAQUE_POINTERS &&
                                  version < FIRST_WITHOUT_TYPED_POINTERS};
}

/* A translator reads the bitcode of its own version of LLVM and of earlier ones. */
static struct toolchain complete(const char *clang)
{
    int version = version_of(clang);
    if (!version)
        return (struct toolchain){.lacks = "clang"};
    for (int later = version; later <= NEWEST_LLVM; later++) {
        char *translator = versioned("llvm-spirv", later);
        if (translator)
            return pair(clang, translator, version);
    }
    if (is_on_path("llvm-spirv"))
        return pair(clang, "llvm-spirv", version);
    return version >= FIRST_WITH_OWN_SPIRV ? pair(clang, NULL, version)
                                           : (struct toolchain){.lacks = "llvm-spirv"};
}

static struct toolchain search(void)
{
    static char *chosen; /* it runs in another directory */
    const char *wanted = getenv("GPUSYNC_CLANG");
    if (wanted && *wanted) {
        chosen = strchr(wanted, '/') ? realpath(wanted, NULL) : NULL;
        return complete(chosen ? chosen : wanted);
    }
    for (int version = NEWEST_LLVM; version >= OLDEST_LLVM; version--) {
        char *translator = versioned("llvm-spirv", version);
        char *clang = translator ? versioned("clang", version) : NULL;
        if (clang)
            return pair(clang, translator, version);
        free(translator);
    }
    for (int version = NEWEST_LLVM; version >= OLDEST_LLVM && !chosen && !is_on_path("clang");
         version--)
        chosen = versioned("clang", version);
    return complete(chosen ? chosen : "clang");
}

const struct toolchain *toolchain_find(void)
{
    static struct toolchain found;
    if (!found.clang && !found.lacks)
        found = search();
    return &found;
}
