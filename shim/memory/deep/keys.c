#include "shim/memory/deep/keys.h"

#include <cpuid.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/word.h"

/* Where a signal frame's XSAVE area says which components it holds, and that of the key rights. */
enum { XSAVE_LEAF = 0xd, XSAVE_HEADER = 512, XSAVE_RIGHTS = 9 };

static int keys[PROTECT_ALL + 1];
static unsigned rights_offset;

bool keys_allocate(void)
{
    unsigned unused;
    keys[PROTECT_WRITES] = pkey_alloc(0, 0);
    keys[PROTECT_ALL] = pkey_alloc(0, 0);
    return keys[PROTECT_ALL] > 0 &&
           __get_cpuid_count(XSAVE_LEAF, XSAVE_RIGHTS, &unused, &rights_offset, &unused, &unused);
}

bool keys_include(int key)
{
    return key == keys[PROTECT_WRITES] || key == keys[PROTECT_ALL];
}

/* `line` is the start of a line of /proc/self/maps. False once its mapping is past the pages. */
static bool tag_mapping(const char *line, struct range pages, int key)
{
    char *rest;
    struct range mapping = {strtoull(line, &rest, 16), 0};
    mapping.end = strtoull(rest + 1, &rest, 16);
    int permissions = (rest[1] == 'r' ? PROT_READ : 0) | (rest[2] == 'w' ? PROT_WRITE : 0) |
                      (rest[3] == 'x' ? PROT_EXEC : 0);
    struct range common = range_common(mapping, pages);
    if (!range_is_empty(common))
        pkey_mprotect(word_to_pointer(common.start), common.end - common.start, permissions, key);
    return mapping.end < pages.end;
}

void keys_tag(struct range pages, enum protection protection)
{
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return;
    static char text[4096];
    char line[64] = "";
    size_t length = 0;
    bool more = true;
    for (ssize_t size; more && (size = read(maps, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; more && i < size; i++) {
            if (text[i] == '\n') {
                more = tag_mapping(line, pages, keys[protection]);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = text[i];
            }
        }
    }
    close(maps);
}

void keys_enforce(bool enforced)
{
    pkey_set(keys[PROTECT_WRITES], enforced ? PKEY_DISABLE_WRITE : 0);
    pkey_set(keys[PROTECT_ALL], enforced ? PKEY_DISABLE_ACCESS : 0);
}

static uint32_t key_rights(enum protection protection, uint32_t rights)
{
    return rights << 2 * keys[protection];
}

void keys_enforce_after(ucontext_t *context, bool enforced)
{
    enum { BOTH = PKEY_DISABLE_ACCESS | PKEY_DISABLE_WRITE };
    char *saved = (char *)context->uc_mcontext.fpregs;
    uint64_t *components = (uint64_t *)(saved + XSAVE_HEADER);
    uint32_t *rights = (uint32_t *)(saved + rights_offset);
    if (!(*components & 1U << XSAVE_RIGHTS))
        *rights = 0;
    *components |= 1U << XSAVE_RIGHTS;
    *rights &= ~(key_rights(PROTECT_WRITES, BOTH) | key_rights(PROTECT_ALL, BOTH));
    if (enforced) {
        *rights |= key_rights(PROTECT_WRITES, PKEY_DISABLE_WRITE) |
                   key_rights(PROTECT_ALL, PKEY_DISABLE_ACCESS);
    }
}
