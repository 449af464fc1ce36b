#include "base/directory.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

char *folder_create_private(void)
{
    const char *parent = getenv("TMPDIR");
    char *folder = memory_printf("%s/gpusync-XXXXXX", parent && *parent == '/' ? parent : "/tmp");
    if (mkdtemp(folder))
        return folder;
    free(folder);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    (void)remove(path);
    return 0;
}

void folder_remove(char *folder)
{
    enum { MAX_OPEN_FOLDERS = 16 };
    if (folder)
        nftw(folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(folder);
}

char *path_beside_program(const char *name)
{
    char *program = realpath("/proc/self/exe", NULL);
    /* Never the working folder, which may hold anything. */
    const char *known = program ? program : "/";
    char *path = memory_printf("%.*s%s", (int)(basename(known) - known), known, name);
    free(program);
    return path;
}
