/* Seeded ways to write to memory, for the programs that drive mappings at random. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <pthread.h>

enum { PAGE = 4096, LARGEST = 4 << 20 };

static uint64_t random_state;

static inline size_t random_below(size_t limit)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (random_state >> 33) % limit;
}

/* From 1 to `limit`, and as often small as large. */
static inline size_t random_size(size_t limit)
{
    return 1 + random_below((limit >> random_below(3) * 5) ?: limit);
}

/* They last until the next call. */
static inline unsigned char *random_bytes(size_t size)
{
    static uint32_t words[LARGEST / sizeof(uint32_t)];
    uint32_t first = random_below(UINT32_MAX);
    uint32_t step = random_below(4) ? random_below(UINT32_MAX) : 0;
    for (size_t i = 0; i * sizeof *words < size; i++)
        words[i] = first + i * step;
    return (unsigned char *)words;
}

static inline void insist(bool holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(2);
    }
}

struct write {
    unsigned char *target;
    unsigned char *bytes;
    size_t size;
};

static inline void *store(void *argument)
{
    const struct write *write = argument;
    return memcpy(write->target, write->bytes, write->size);
}

static inline void store_in_child(struct write write)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!store(&write));
    int status;
    insist(waitpid(child, &status, 0) == child && status == 0, "the child");
}

static inline void store_by_read(struct write write)
{
    int file = memfd_create("bytes", MFD_CLOEXEC);
    insist(pwrite(file, write.bytes, write.size, 0) == (ssize_t)write.size, "pwrite");
    /* A GPU's driver may refuse system calls its memory. */
    if (read(file, write.target, write.size) != (ssize_t)write.size)
        store(&write);
    close(file);
}

/* As a debugger does, through pages that the kernel holds. */
static inline void store_from_outside(struct write write)
{
    if (process_vm_writev(getpid(), &(struct iovec){write.bytes, write.size}, 1,
                          &(struct iovec){write.target, write.size}, 1, 0) != (ssize_t)write.size)
        store(&write);
}

/* A part of the memory, and new bytes for it. */
static inline struct write random_write(unsigned char *memory, size_t size)
{
    size_t length = random_size(size);
    unsigned char *target = memory + random_below(size - length + 1);
    return (struct write){target, random_bytes(length), length};
}

/* In one of the ways that any memory allows. */
static inline void write_somehow(struct write write)
{
    pthread_t thread;
    switch (random_below(6)) {
    case 0:
        store_by_read(write);
        break;
    case 1:
        store_from_outside(write);
        break;
    case 2:
        insist(pthread_create(&thread, NULL, store, &write) == 0, "pthread_create");
        pthread_join(thread, NULL);
        break;
    case 3:
        for (size_t i = 0; i < write.size; i += 1 + random_below((size_t)2 * PAGE))
            write.target[i] = write.bytes[i];
        break;
    default:
        store(&write);
    }
}
