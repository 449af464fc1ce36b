/* The fuzz targets and what they share. docs/testing.md says how to run them. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct fuzz_target {
    const char *name;
    /* Aborts at a fault, unless a sanitizer has. */
    void (*run)(const uint8_t *data, size_t size);
    void (*mutate)(byte_array *input);
    /* May be NULL. Puts part of another input into this one. */
    void (*cross)(byte_array *input, const uint8_t *other, size_t size);
};

/* Exits if there is none. Changes to a new private directory, and captures stdout. */
const struct fuzz_target *fuzz_start(const char *name);

void fuzz_reader(const uint8_t *data, size_t size);
void fuzz_checker(const uint8_t *data, size_t size);
void fuzz_printers(const uint8_t *data, size_t size);
void fuzz_exporter(const uint8_t *data, size_t size);
void fuzz_rewriters(const uint8_t *data, size_t size);
void fuzz_replayer(const uint8_t *data, size_t size);
void fuzz_sanitizer(const uint8_t *data, size_t size);
void fuzz_interpreter(const uint8_t *data, size_t size);
void fuzz_parsers(const uint8_t *data, size_t size);

void mutate_trace_file(byte_array *input);
void mutate_script(byte_array *input);
void cross_scripts(byte_array *input, const uint8_t *other, size_t size);
void mutate_module(byte_array *input);
void mutate_parser_input(byte_array *input);

/* The trace that a target has written, in the current directory. */
#define TRACE "trace"

_Noreturn void fuzz_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

void fuzz_write_file(const char *path, const void *data, size_t size);
/* The caller frees it. Empty if there is no such file. */
byte_array fuzz_read_file(const char *path);

/* Runs a subcommand in this process, such as "dump --json trace", and returns its exit status.
 * Fails if it prints a control character, or under --json something that is not JSON. */
int fuzz_command(int (*command)(int argc, char **argv), const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The start of what the latest command printed on stderr. */
extern char fuzz_stderr[256];

/* Fails unless each cut and each changed byte of a trace, `stride` bytes apart, leaves a true
 * prefix and says that the rest is lost. */
void fuzz_damage(const byte_array *whole, size_t stride);

/* Takes a number below `count` out of a script's choice. */
static inline uint64_t choose(uint64_t *choice, uint64_t count)
{
    uint64_t chosen = *choice % count;
    *choice /= count;
    return chosen;
}

/* From libFuzzer, or from the seeded runner. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
