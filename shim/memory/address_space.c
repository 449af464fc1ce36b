#include "shim/memory/address_space.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"
#include "shim/memory/descriptor.h"

/* The kernel's interface, under our own names, since older headers lack it. */
struct vma_query {
    uint64_t size, query_flags, query_addr;
    uint64_t vma_start, vma_end, vma_flags, vma_page_size, vma_offset, inode;
    uint32_t dev_major, dev_minor, vma_name_size, build_id_size;
    uint64_t vma_name_addr, build_id_addr;
};

#define QUERY_VMA _IOWR('f', 17, struct vma_query)

enum { VMA_SHARED = 0x08, QUERY_COVERING_OR_NEXT = 0x10 };

#define PAGEMAP_WRITE_PROTECTED (UINT64_C(1) << 57)
#define PAGEMAP_FILE_OR_SHARED (UINT64_C(1) << 61)
#define PAGEMAP_PRESENT (UINT64_C(1) << 63)

enum proc_file { PROC_MAPS, PROC_PAGEMAP, PROC_STATUS };

static struct {
    const char *path;
    struct descriptor descriptor;
} files[] = {
    [PROC_MAPS] = {.path = "/proc/self/maps"},
    [PROC_PAGEMAP] = {.path = "/proc/self/pagemap"},
    [PROC_STATUS] = {.path = "/proc/self/status"},
};

/* Holds a line of the listing, whose path may have PATH_MAX bytes. */
static char text[2 * 4096];

uint64_t page_size(void)
{
    return (uint64_t)getpagesize();
}

struct range pages_within(struct range range)
{
    uint64_t mask = page_size() - 1;
    return (struct range){(range.start + mask) & ~mask, range.end & ~mask};
}

struct range pages_around(struct range range)
{
    uint64_t mask = page_size() - 1;
    return (struct range){range.start & ~mask, (range.end + mask) & ~mask};
}

/* This and the next make raw system calls, which are no cancellation points. */
static int descriptor_of(enum proc_file file)
{
    struct descriptor *descriptor = &files[file].descriptor;
    if (descriptor_number(descriptor) < 0)
        *descriptor = descriptor_adopt(
            (int)syscall(SYS_openat, AT_FDCWD, files[file].path, O_RDONLY | O_CLOEXEC));
    return descriptor->is_open ? descriptor->number : -1;
}

static size_t read_at(enum proc_file file, uint64_t offset, void *data, size_t size)
{
    long count = syscall(SYS_pread64, descriptor_of(file), data, size, offset);
    return count > 0 ? (size_t)count : 0;
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static struct vma parse_vma(char *line)
{
    struct vma vma;
    vma.pages.start = strtoull(line, &line, 16);
    vma.pages.end = strtoull(line + 1, &line, 16);
    bool is_private = line[strlen(" rwx")] == 'p';
    line = strchr(line, ':');
    line = line ? strchr(line, ' ') : NULL;
    vma.is_private_anonymous = is_private && line && strtoull(line, NULL, 10) == 0;
    return vma;
}

/* The first line of the listing that matches, which lasts until the next read. NULL if none. */
static char *find_line(bool (*matches)(char *line, uint64_t *argument), uint64_t *argument)
{
    size_t kept = 0;
    for (size_t offset = 0, count;
         (count = read_at(PROC_MAPS, offset, text + kept, sizeof text - kept)); offset += count) {
        char *line = text;
        char *end = text + kept + count;
        for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
            *newline = '\0';
            if (matches(line, argument))
                return line;
        }
        kept = end - line;
        memmove(text, line, kept);
    }
    return NULL;
}

static bool ends_after(char *line, uint64_t *address)
{
    return parse_vma(line).pages.end > *address;
}

struct vma vma_find_in_listing(uint64_t address)
{
    char *line = find_line(ends_after, &address);
    return line ? parse_vma(line) : (struct vma){0};
}

static bool is_request_ring(char *line, uint64_t *count)
{
    ++*count;
    return strstr(line, " /[aio]") || strstr(line, " anon_inode:[io_uring]");
}

bool process_maps_request_ring(uint64_t *lines_read)
{
    *lines_read = 0;
    return find_line(is_request_ring, lines_read) != NULL;
}

struct vma vma_find(uint64_t address)
{
    struct vma_query query = {sizeof query, QUERY_COVERING_OR_NEXT, .query_addr = address};
    if (ioctl(descriptor_of(PROC_MAPS), QUERY_VMA, &query) != 0)
        return vma_find_in_listing(address);
    return (struct vma){{query.vma_start, query.vma_end},
                        !(query.vma_flags & VMA_SHARED) && !query.inode};
}

static bool read_pagemap(uint64_t address, uint64_t *entry)
{
    return read_at(PROC_PAGEMAP, address / page_size() * sizeof *entry, entry, sizeof *entry);
}

/* The kernel shows a device's pages as absent. */
bool page_may_be_heap(uint64_t address)
{
    uint64_t entry = 0;
    if (read_pagemap(address, &entry))
        return (entry & (PAGEMAP_PRESENT | PAGEMAP_FILE_OR_SHARED)) == PAGEMAP_PRESENT;
    struct vma vma = vma_find(address);
    return vma.is_private_anonymous || range_is_empty(vma.pages);
}

bool page_is_write_protected(uint64_t address)
{
    uint64_t entry = 0;
    return read_pagemap(address, &entry) && entry & PAGEMAP_WRITE_PROTECTED;
}

bool process_has_pinned_pages(void)
{
    static const char label[] = "\nVmPin:";
    text[read_at(PROC_STATUS, 0, text, sizeof text - 1)] = '\0';
    const char *line = strstr(text, label);
    return !line || strtoull(line + strlen(label), NULL, 10) != 0;
}

int pagemap_descriptor(void)
{
    return descriptor_of(PROC_PAGEMAP);
}

void address_space_forget(void)
{
    for (size_t i = 0; i < LENGTH_OF(files); i++)
        descriptor_close(&files[i].descriptor);
}
