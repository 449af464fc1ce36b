#include "proto/file/output.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/path.h"

enum { USUAL_DESCRIPTORS = 1024, OPEN_FLAGS = O_RDWR | O_CLOEXEC };

int descriptor_move_up(int descriptor)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > USUAL_DESCRIPTORS)
        limit.rlim_cur = USUAL_DESCRIPTORS;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, (int)(limit.rlim_cur * 7 / 8));
    if (moved < 0)
        return descriptor;
    close(descriptor);
    return moved;
}

static bool is_ours(const struct file *file, int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

/* The lock tells readers that the trace is still being written. Unlike flock()'s lock, it does not
 * pass to a child that outlives us. */
static void adopt(struct file *file, int descriptor)
{
    file->descriptor = descriptor_move_up(descriptor);
    fcntl(file->descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1});
}

/* On btrfs each rewrite of a page takes new space, so a store to a mapping would raise SIGBUS on a
 * full disk, whatever was reserved. The flag only takes effect on an empty file. */
static void rewrite_in_place(int descriptor)
{
    struct statfs system;
    int flags;
    if (fstatfs(descriptor, &system) != 0 || system.f_type != BTRFS_SUPER_MAGIC ||
        ioctl(descriptor, FS_IOC_GETFLAGS, &flags) != 0)
        return;
    flags = (flags & ~(FS_COMPR_FL | FS_NOCOMP_FL)) | FS_NOCOW_FL;
    ioctl(descriptor, FS_IOC_SETFLAGS, &flags);
}

int file_open(struct file *file, const char *path, int flags)
{
    *file = (struct file){.descriptor = -1};
    int descriptor = open(path, OPEN_FLAGS | flags, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return errno;
    adopt(file, descriptor);
    if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE)
        rewrite_in_place(file->descriptor);
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return errno;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->path = status.st_nlink ? path_resolve(path) : NULL;
    return 0;
}

/* The caller frees it. */
static char *hidden_name(const char *path)
{
    const char *name = basename(path);
    return memory_printf("%.*s.%s.next", (int)(name - path), path, name);
}

int file_create_successor(struct file *file, const char *path)
{
    char *directory = memory_copy(path, basename(path) - path);
    char *hidden = hidden_name(path);
    unlink(hidden);
    /* Only /proc can give a name to a file that has none. */
    int error = access("/proc/self/fd", X_OK) == 0 ? file_open(file, directory, O_TMPFILE) : errno;
    if (error)
        error = file_open(file, hidden, O_CREAT | O_EXCL);
    free(hidden);
    free(directory);
    return error;
}

static int give_hidden_name(struct file *file, const char *path)
{
    char *hidden = hidden_name(path);
    char *link = memory_printf("/proc/self/fd/%d", file_descriptor(file));
    int error = linkat(AT_FDCWD, link, AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
    free(link);
    if (error)
        free(hidden);
    else
        file->path = hidden;
    return error;
}

int file_succeed(struct file *file, const struct file *old)
{
    struct stat status;
    if (lstat(old->path, &status) == 0 &&
        (status.st_dev != old->device || status.st_ino != old->inode))
        return EEXIST;
    int error = file->path ? 0 : give_hidden_name(file, old->path);
    if (error || rename(file->path, old->path) != 0)
        return error ? error : errno;
    free(file->path);
    file->path = memory_printf("%s", old->path);
    return 0;
}

void file_unlink(const struct file *file)
{
    if (file->path)
        unlink(file->path);
}

void file_close(struct file *file)
{
    if (is_ours(file, file->descriptor))
        close(file->descriptor);
    free(file->path);
    *file = (struct file){.descriptor = -1};
}

uint64_t file_size_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

uint64_t file_free_space(const struct file *file)
{
    struct statvfs disk;
    if (!is_ours(file, file->descriptor) || fstatvfs(file->descriptor, &disk) != 0 ||
        !disk.f_blocks)
        return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize;
}

/* Before each use of the descriptor for bytes up to `end`. */
static int prepare(struct file *file, uint64_t end)
{
    if (end > file_size_limit())
        return EFBIG;
    if (is_ours(file, file->descriptor))
        return 0;
    int descriptor = file->path ? open(file->path, OPEN_FLAGS) : -1;
    if (descriptor < 0)
        return EBADF;
    if (!is_ours(file, descriptor)) {
        close(descriptor);
        return EBADF;
    }
    adopt(file, descriptor);
    return 0;
}

int file_descriptor(struct file *file)
{
    return prepare(file, 0) ? -1 : file->descriptor;
}

static int write_parts(struct file *file, uint64_t offset, struct iovec parts[2])
{
    int error = prepare(file, offset + parts[0].iov_len + parts[1].iov_len);
    while (!error && parts[0].iov_len + parts[1].iov_len > 0) {
        ssize_t written = pwritev(file->descriptor, parts, 2, (off_t)offset);
        if (written < 0) {
            error = errno == EINTR ? 0 : errno;
            continue;
        }
        offset += (size_t)written;
        for (struct iovec *part = parts; part < parts + 2; part++) {
            size_t taken = (size_t)written < part->iov_len ? (size_t)written : part->iov_len;
            *part = (struct iovec){(char *)part->iov_base + taken, part->iov_len - taken};
            written -= (ssize_t)taken;
        }
    }
    return error;
}

int file_write(struct file *file, uint64_t offset, const void *data, size_t size)
{
    return write_parts(file, offset, (struct iovec[2]){{(void *)data, size}});
}

int file_write_chunk(void *file, uint64_t offset, const struct chunk_header *header,
                     const void *stored)
{
    struct iovec parts[] = {{(void *)header, sizeof *header},
                            {(void *)stored, header->stored_size}};
    return write_parts(file, offset, parts);
}

int file_truncate(struct file *file, uint64_t size)
{
    int error = prepare(file, size);
    if (error)
        return error;
    return ftruncate(file->descriptor, (off_t)size) == 0 ? 0 : errno;
}

int file_map(struct file *file, uint64_t offset, size_t size, unsigned copies, void **mapping)
{
    int error = prepare(file, offset + size);
    /* Without this, a store to the mapping raises SIGBUS on a full disk. */
    if (!error) {
        do
            error = posix_fallocate(file->descriptor, (off_t)offset, (off_t)size);
        while (error == EINTR);
    }
    if (error)
        return error;
    char *base = mmap(NULL, copies * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return errno;
    for (unsigned i = 0; i < copies; i++) {
        if (mmap(base + i * size, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 file->descriptor, (off_t)offset) == MAP_FAILED) {
            error = errno;
            munmap(base, copies * size);
            return error;
        }
    }
    *mapping = base;
    return 0;
}
