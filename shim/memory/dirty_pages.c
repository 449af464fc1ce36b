#include "shim/memory/dirty_pages.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/memory/descriptor.h"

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

static bool opened;
static struct descriptor faults;

bool dirty_pages_are_supported(void)
{
    if (opened)
        return faults.is_open;
    opened = true;
    faults = descriptor_adopt((int)syscall(SYS_userfaultfd, O_CLOEXEC | USER_MODE_ONLY));
    struct uffdio_api api = {.api = UFFD_API,
                             .features = FEATURE_WP_ASYNC | FEATURE_WP_UNPOPULATED};
    if (ioctl(descriptor_number(&faults), UFFDIO_API, &api) != 0 || pagemap_descriptor() < 0)
        descriptor_close(&faults);
    return faults.is_open;
}

static struct uffdio_range kernel_range(struct range pages)
{
    return (struct uffdio_range){pages.start, pages.end - pages.start};
}

static bool protect(struct range pages)
{
    struct uffdio_writeprotect protection = {kernel_range(pages), UFFDIO_WRITEPROTECT_MODE_WP};
    return ioctl(descriptor_number(&faults), UFFDIO_WRITEPROTECT, &protection) == 0;
}

bool dirty_pages_track(struct range pages, struct range registered)
{
    struct uffdio_register tracking = {kernel_range(registered), .mode = UFFDIO_REGISTER_MODE_WP};
    return dirty_pages_are_supported() &&
           ioctl(descriptor_number(&faults), UFFDIO_REGISTER, &tracking) == 0 && protect(pages);
}

void dirty_pages_untrack(struct range registered)
{
    struct uffdio_range range = kernel_range(registered);
    ioctl(descriptor_number(&faults), UFFDIO_UNREGISTER, &range);
}

bool dirty_pages_take(struct range pages, dirty_pages_report report, void *context)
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
        int count = ioctl(pagemap_descriptor(), SCAN_PAGEMAP, &request);
        if (count < 0 || request.walk_end <= pages.start)
            return false;
        for (int i = 0; i < count; i++)
            report((struct range){regions[i].start, regions[i].end}, context);
        pages.start = request.walk_end;
    }
    return true;
}

bool dirty_pages_take_discarded(struct range pages, dirty_pages_report report, void *context)
{
    uint64_t table_span = page_size() / sizeof(uint64_t) * page_size();
    PIECE_FOREACH (piece, pages) {
        piece = range_common(piece, range_at(piece.start / table_span * table_span, table_span));
        if (page_is_write_protected(piece.start))
            continue;
        if (!protect(piece))
            return false;
        report(piece, context);
    }
    return true;
}

void dirty_pages_forget(void)
{
    descriptor_close(&faults);
    opened = false;
}
