/* Runs the targets without libFuzzer, so with any compiler, and the same way each time.
 *
 *     seeded run TARGET COUNT FILE...   runs each file, and then COUNT mutations of them
 *     seeded damage TRACE STRIDE        cuts and changes it, at every STRIDE bytes
 *     seeded scripts DIRECTORY TRACE...    writes each trace's script into the directory
 *     seeded modules DIRECTORY SOURCE...   compiles each shader or kernel into the directory
 *     seeded trace SCRIPT TRACE         writes the script's trace
 */
#include <GL/glcorearb.h>
#include <stdio.h>

#include "proto/message.h"
#include "shader/compile/compile.h"
#include "shader/facts.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/script.h"

enum { GENERATIONS = 4 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size)
{
    size_t place = random_below(size);
    size_t length = 1 + random_below(size - place < 16 ? size - place : 16);
    if (size && one_in(2)) {
        data[place] = one_in(2) ? (uint8_t)random_word() : data[random_below(size)];
    } else if (size && size + length <= max_size && one_in(2)) {
        memmove(data + place + length, data + place, size - place);
        size += length;
    } else if (size) {
        memmove(data + place, data + place + length, size - place - length);
        size -= length;
    } else {
        data[size++] = (uint8_t)random_word();
    }
    return size;
}

/* After a fault, the file "input" of the directory in TMPDIR is what caused it. */
static void run_one(const struct fuzz_target *target, const byte_array *input)
{
    fuzz_write_file("input", input->items, input->count);
    uint8_t *exact = memcpy(memory_resize(NULL, input->count, 1), input->items, input->count);
    target->run(exact, input->count);
    free(exact);
}

static void run(const char *name, unsigned long count, char **paths)
{
    ARRAY(byte_array) seeds = {0};
    while (*paths)
        ARRAY_PUSH(&seeds, fuzz_read_file(*paths++));
    const struct fuzz_target *target = fuzz_start(name);
    ARRAY_FOREACH (seed, &seeds)
        run_one(target, seed);
    byte_array input = {0};
    for (unsigned long i = 0; i < count && seeds.count; i++) {
        random_seed(i);
        const byte_array *seed = &seeds.items[random_below(seeds.count)];
        if (i % GENERATIONS == 0) {
            input.count = 0;
            ARRAY_APPEND(&input, seed->items, seed->count);
        } else if (target->cross && one_in(4)) {
            target->cross(&input, seed->items, seed->count);
        }
        target->mutate(&input);
        run_one(target, &input);
    }
    ARRAY_FREE(&input);
    ARRAY_FOREACH (seed, &seeds)
        free(seed->items);
    ARRAY_FREE(&seeds);
}

static void write_script(const char *directory, const char *trace_path)
{
    char *error;
    struct trace *trace = trace_open(trace_path, &error);
    if (!trace)
        fuzz_fail("%s: %s", trace_path, error);
    struct arena arena = {0};
    byte_array packed = {0};
    Pb__Script *script = script_of_trace(&arena, trace);
    script_add_modules(&arena, script, trace);
    message_append(&packed, &script->base);
    char *path = memory_printf("%s/%s", directory, basename(trace_path));
    fuzz_write_file(path, packed.items, packed.count);
    free(path);
    ARRAY_FREE(&packed);
    arena_clear(&arena);
    trace_close(trace);
}

/* Writes nothing if a compiler is missing. */
static void write_module(const char *directory, const char *source_path)
{
    struct arena arena = {0};
    byte_array text = fuzz_read_file(source_path);
    Pb__SourceFile *file = message_create(&arena, &pb__source_file__descriptor);
    file->contents = (ProtobufCBinaryData){text.count, text.items};
    Pb__Source *source = message_create(&arena, &pb__source__descriptor);
    LIST_INSERT(&arena, source, files, 0, file);
    bool is_glsl = strstr(basename(source_path), ".comp");
    source->language = is_glsl ? LANGUAGE_GLSL : LANGUAGE_OPENCL_C;
    source->stage = is_glsl ? GL_COMPUTE_SHADER : 0;
    source->options = is_glsl ? "" : "-cl-std=CL2.0";
    Pb__Compiled *compiled = source_compile(source, DEBUG_LINES);
    char *path = memory_printf("%s/%s", directory, basename(source_path));
    if (compiled->spirv.len)
        fuzz_write_file(path, compiled->spirv.data, compiled->spirv.len);
    else
        fprintf(stderr, "%s: %s\n", source_path, compiled->error);
    free(path);
    pb__compiled__free_unpacked(compiled, NULL);
    ARRAY_FREE(&text);
    arena_clear(&arena);
}

static void write_trace(const char *script_path, const char *path)
{
    struct arena arena = {0};
    byte_array packed = fuzz_read_file(script_path);
    script_write(script_unpack(&arena, packed.items, packed.count), path, 0);
    arena_clear(&arena);
    ARRAY_FREE(&packed);
}

int main(int argc, char **argv)
{
    const char *verb = argc >= 4 ? argv[1] : "";
    if (strcmp(verb, "run") == 0) {
        run(argv[2], strtoul(argv[3], NULL, 10), argv + 4);
    } else if (strcmp(verb, "damage") == 0) {
        byte_array whole = fuzz_read_file(argv[2]);
        fuzz_start("reader");
        fuzz_damage(&whole, strtoul(argv[3], NULL, 10));
        ARRAY_FREE(&whole);
    } else if (strcmp(verb, "scripts") == 0) {
        for (int i = 3; i < argc; i++)
            write_script(argv[2], argv[i]);
    } else if (strcmp(verb, "modules") == 0) {
        for (int i = 3; i < argc; i++)
            write_module(argv[2], argv[i]);
    } else if (strcmp(verb, "trace") == 0) {
        write_trace(argv[2], argv[3]);
    } else {
        fputs("usage: see tests/fuzz/seeded.c\n", stderr);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
