/* What the kernel says of this process's memory. Ranges are addresses. Protected by the recorder's
 * lock. */
#pragma once

#include "base/range.h"

uint64_t page_size(void);

/* The whole pages within a range, and those that it touches. */
struct range pages_within(struct range range);
struct range pages_around(struct range range);

/* One of the kernel's mappings: a line of /proc/self/maps. */
struct vma {
    struct range pages;
    bool is_private_anonymous;
};

/* The first that ends after `address`. Its pages are empty if there is none, or no /proc. */
struct vma vma_find(uint64_t address);
/* The same for kernels before 6.11, which cannot be asked about one address. */
struct vma vma_find_in_listing(uint64_t address);

/* Whether a page that has been read may come from malloc(), as a device's or a file's does not. */
bool page_may_be_heap(uint64_t address);
bool page_is_write_protected(uint64_t address);

/* Whether io_uring or RDMA holds pages, which it then writes without the page tables. */
bool process_has_pinned_pages(void);
/* Whether it has a ring of io_setup() or io_uring. This reads the whole listing. */
bool process_maps_request_ring(uint64_t *lines_read);

/* A descriptor of /proc/self/pagemap, or -1. */
int pagemap_descriptor(void);

/* In the child of a fork, whose descriptors would show the parent's memory. */
void address_space_forget(void);
