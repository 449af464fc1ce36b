#include "shim/memory/dirty_pages.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/file/output.h"

/* The kernel's interface, under our own names, since older headers lack it. */
enum {
    USER_MODE_ONLY = 1,
    FEATURE_WP_UNPOPULATED = 1 << 13,
    FEATURE_WP_ASYNC = 1 << 15,
    SCAN_WP_MATCHING = 1 << 0,
    SCAN_CHECK_WPASYNC = 1 << 1,
    CATEGORY_WRITTEN = 1 << 1,
};

struct scan_request {
    uint64_t size, flags, start, end, walk_end, vec, vec_len, max_pages;
    uint64_t category_inverted, category_mask, category_anyof_mask, return_mask;
};

struct scan_region {
    uint64_t start, end, categories;
};

#define SCAN_PAGEMAP _IOWR('f', 16, struct scan_request)

enum { REGIONS_AT_ONCE = 256 };

struct descriptor {
    int number; /* -1 if it could not be opened */
    struct stat identity;
};

static bool opened;
static struct descriptor faults, pagemap;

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

static struct descriptor descriptor_adopt(int number)
{
    struct descriptor descriptor = {.number = -1};
    if (number >= 0 && fstat(number, &descriptor.identity) == 0)
        descriptor.number = descriptor_move_up(number);
    return descriptor;
}

/* The program may have closed it, and given its number to a file of its own. */
static void descriptor_close(const struct descriptor *descriptor)
{
    struct stat now;
    if (fstat(descriptor->number, &now) == 0 && now.st_dev == descriptor->identity.st_dev &&
        now.st_ino == descriptor->identity.st_ino)
        close(descriptor->number);
}

static void open_descriptors(void)
{
    opened = true;
    faults = descriptor_adopt((int)syscall(SYS_userfaultfd, O_CLOEXEC | USER_MODE_ONLY));
    pagemap = descriptor_adopt(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    struct uffdio_api api = {.api = UFFD_API,
                             .features = FEATURE_WP_ASYNC | FEATURE_WP_UNPOPULATED};
    if (pagemap.number < 0 || ioctl(faults.number, UFFDIO_API, &api) != 0) {
        descriptor_close(&faults);
        descriptor_close(&pagemap);
        faults.number = pagemap.number = -1;
    }
}

static struct uffdio_range kernel_range(struct range pages)
{
    return (struct uffdio_range){pages.start, pages.end - pages.start};
}

bool dirty_pages_track(struct range pages)
{
    if (!opened)
        open_descriptors();
    struct uffdio_register tracking = {kernel_range(pages), .mode = UFFDIO_REGISTER_MODE_WP};
    if (faults.number < 0 || ioctl(faults.number, UFFDIO_REGISTER, &tracking) != 0)
        return false;
    struct uffdio_writeprotect protection = {kernel_range(pages), UFFDIO_WRITEPROTECT_MODE_WP};
    if (ioctl(faults.number, UFFDIO_WRITEPROTECT, &protection) == 0)
        return true;
    dirty_pages_untrack(pages);
    return false;
}

void dirty_pages_untrack(struct range pages)
{
    struct uffdio_range range = kernel_range(pages);
    ioctl(faults.number, UFFDIO_UNREGISTER, &range);
}

bool dirty_pages_take(struct range pages, void (*report)(struct range pages, void *context),
                      void *context)
{
    static struct scan_region regions[REGIONS_AT_ONCE];
    while (!range_is_empty(pages)) {
        struct scan_request request = {
            .size = sizeof request,
            .flags = SCAN_WP_MATCHING | SCAN_CHECK_WPASYNC,
            .start = pages.start,
            .end = pages.end,
            .vec = (uintptr_t)regions,
            .vec_len = LENGTH_OF(regions),
            .category_mask = CATEGORY_WRITTEN,
            .return_mask = CATEGORY_WRITTEN,
        };
        int count = ioctl(pagemap.number, SCAN_PAGEMAP, &request);
        if (count < 0 || request.walk_end <= pages.start)
            return false;
        for (int i = 0; i < count; i++)
            report((struct range){regions[i].start, regions[i].end}, context);
        pages.start = request.walk_end;
    }
    return true;
}

void dirty_pages_forget(void)
{
    if (opened) {
        descriptor_close(&faults);
        descriptor_close(&pagemap);
    }
    opened = false;
}
