/* A trace's file as its writer holds it, inside a program that may close or reuse any descriptor
 * and may be killed by a write past its file-size limit. An int result is 0 or an errno. */
#pragma once

#include <sys/types.h>

#include "proto/file/format.h"

struct file {
    int descriptor;
    char *path; /* absolute */
    dev_t device;
    ino_t inode;
};

/* `flags` are added to open()'s. Call file_close() even after a failure. */
int file_open(struct file *file, const char *path, int flags);
void file_close(struct file *file);

/* Creates a file that is to replace the one at `path`, which is absolute. Until then it has no
 * name, so a kill leaves nothing behind; or a hidden one, where the file system cannot do that. */
int file_create_successor(struct file *file, const char *path);
/* Gives it the name of `old` in one step. EEXIST if another file has taken that name. */
int file_succeed(struct file *file, const struct file *old);
/* Removes the name that the file has, if any. */
void file_unlink(const struct file *file);

/* The descriptor, opened again if the program has closed it, or -1. */
int file_descriptor(struct file *file);

int file_write(struct file *file, uint64_t offset, const void *data, size_t size);
/* A chunk_sink for a `struct file`. */
int file_write_chunk(void *file, uint64_t offset, const struct chunk_header *header,
                     const void *stored);
int file_truncate(struct file *file, uint64_t size);

/* The size that the file may reach under the process's file-size limit. */
uint64_t file_size_limit(void);
/* The bytes still free on its disk, or UINT64_MAX if that is unknown. */
uint64_t file_free_space(const struct file *file);

/* Reserves disk space for the range and maps it, shared, `copies` times in a row. */
int file_map(struct file *file, uint64_t offset, size_t size, unsigned copies, void **mapping);

/* Moves a descriptor above those that programs use, so that they get the numbers they expect. */
int descriptor_move_up(int descriptor);
