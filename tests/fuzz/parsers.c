/* The target for the small parsers, and those of them that read what a trace holds. */
#include "tests/fuzz/parsers.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"
#include "proto/file/runs.h"
#include "shader/cl/build.h"
#include "shader/cl/includes.h"
#include "shader/declarations.h"
#include "shader/layout/layout.h"
#include "shader/uses/uses.h"
#include "shim/cl/includes.h"
#include "tests/fuzz/mutate.h"
#include "triage/source/shrink.h"

/* Cuts the first line off the text, and returns it. */
static char *take_line(char **text)
{
    char *line = strsep(text, "\n");
    *text = *text ? *text : strchr(line, '\0');
    return line;
}

/* Its file has no NUL after it, as in a message. Free it with the arena. */
static Pb__Source *source_of(struct arena *arena, enum language language, const char *text,
                             size_t size)
{
    Pb__Source *source = message_create(arena, &pb__source__descriptor);
    Pb__SourceFile *file = message_create(arena, &pb__source_file__descriptor);
    file->contents = (ProtobufCBinaryData){size, memcpy(arena_alloc(arena, size), text, size)};
    source->language = language;
    LIST_INSERT(arena, source, files, 0, file);
    return source;
}

static void parse_spirv(char *text, size_t size)
{
    struct arena arena = {0};
    /* The bound on its ids, whose table may rightly take more than a fuzzer's limit. */
    if (size >= 16)
        text[14] = text[15] = 0;
    Pb__Source *source = source_of(&arena, LANGUAGE_SPIRV, text, size);
    struct module *module = module_create(text, size);
    Pb__SourceFacts *facts = module_facts(module, source);
    for (size_t i = 0; facts && i < facts->n_switches; i++) {
        Pb__Setting *setting = message_create(&arena, &pb__setting__descriptor);
        setting->name = facts->switches[i];
        setting->value = size / 4 % 2;
        setting->is_initial = size / 8 % 2;
        LIST_INSERT(&arena, source, settings, i, setting);
    }
    for (size_t i = 0; facts && i < facts->n_kernels; i++) {
        for (size_t j = 0; j < facts->kernels[i]->n_arguments; j++)
            layout_destroy(layout_of_argument(facts->kernels[i]->arguments[j]));
    }
    source->options = "main";
    facts_destroy(module_facts(module, source));
    facts_destroy(facts);
    module_destroy(module);
    arena_clear(&arena);
}

static void parse_source(char *text, size_t size, enum language language)
{
    struct arena arena = {0};
    const Pb__Source *source = source_of(&arena, language, text, size);
    facts_destroy(declarations_read(source));
    arena_clear(&arena);
}

static void parse_glsl(char *text, size_t size)
{
    parse_source(text, size, LANGUAGE_GLSL);
}

static void parse_opencl_c(char *text, size_t size)
{
    parse_source(text, size, LANGUAGE_OPENCL_C);
}

static void parse_type(char *text, size_t size)
{
    struct layout *layout = layout_of_type("name", text);
    if (layout)
        free(element_name(layout_element_at(layout, size)));
    layout_destroy(layout);
}

/* However a driver splits them, each word that looks like an option must be a harmless one. */
static void check_options(struct arena *arena, const char *kept)
{
    static const char *const harmless[] = {
        "-[DUI]*",     "-include*",       "-cl-*",
        "-w",          "-Werror",         "-g",
        "-O?",         "-create-library", "-enable-link-options",
        "-spir-std=*",
    };
    for (char *rest = arena_copy(arena, kept, strlen(kept)); rest;) {
        const char *word = strsep(&rest, " \t\r\n\v\f\"'\\");
        bool is_harmless = *word != '@' && (*word != '-' || !(isalpha(word[1]) || word[1] == '-'));
        for (size_t i = 0; i < LENGTH_OF(harmless); i++)
            is_harmless |= fnmatch(harmless[i], word, 0) == 0;
        if (!is_harmless)
            fuzz_fail("the options keep %s", word);
    }
}

/* The options, the directory, an included file's path, then the source. */
static void parse_build(char *text, size_t size)
{
    struct arena arena = {0};
    const char *options = take_line(&text);
    Pb__ClNote *note = message_create(&arena, &pb__cl_note__descriptor);
    Pb__ClFile *file = message_create(&arena, &pb__cl_file__descriptor);
    note->directory = take_line(&text);
    file->path = take_line(&text);
    if (*file->path)
        LIST_INSERT(&arena, note, includes, 0, file);
    struct cl_build_options result = cl_build_options(&arena, options, note, size % 2);
    if (!result.refused)
        check_options(&arena, result.kept);
    if (!cl_path_is_inner(cl_path_resolve(&arena, note->directory, file->path) + 1))
        fuzz_fail("a resolved path leads upwards");
    cl_build_source(&arena, text);
    arena_clear(&arena);
}

void frame_attach_note(struct frame *frame, const ProtobufCMessage *note)
{
    message_copy(&frame->arena, note);
}

/* The options, then a source that is also the file "a.h". */
static void parse_includes(char *text, size_t size)
{
    struct frame frame = {0};
    const char *options = take_line(&text);
    fuzz_write_file("a.h", text, strlen(text));
    cl_attach_includes(&frame, (const char *[]){text}, 1, options, size % 2);
    arena_clear(&frame.arena);
}

static bool accepts_some(void *tried, const char *text, int parameter)
{
    (void)text, (void)parameter;
    return ++*(unsigned *)tried % 3 == 0;
}

static bool has_tried_enough(void *tried)
{
    return *(unsigned *)tried > 12;
}

static void parse_prose(char *text, size_t size)
{
    char *escaped = text_escape(text, size);
    char *again = text_escape(escaped, strlen(escaped));
    if (strcmp(escaped, again) != 0 || strpbrk(escaped, "\a\b\t\n\r\033\177"))
        fuzz_fail("escaping leaves something to escape");
    free(escaped);
    free(again);
    struct source_roots roots = {0};
    unsigned tried = 0;
    source_roots_add(&roots, "main", strlen("main"));
    source_roots_add_imports(&roots, text);
    source_shrink(text,
                  &(struct source_test){&roots, size % 2, &tried, accepts_some, has_tried_enough});
    map_free(&roots.names, NULL);
}

static void parse_runs(char *text, size_t size)
{
    size_t whole = 1 + (unsigned char)*text * size / 32;
    unsigned char *dropped = memory_zeroed(runs_room(whole + size));
    unsigned char *restored = memory_zeroed(size);
    size_t dropped_size = runs_drop((unsigned char *)text, size, dropped);
    if (!runs_restore(dropped, dropped_size, restored, size) || memcmp(restored, text, size) != 0)
        fuzz_fail("dropped runs do not come back");
    restored = memory_resize(restored, whole, 1);
    dropped = memory_resize(dropped, runs_room(whole), 1);
    dropped_size = size < whole + whole / 8 ? size : whole + whole / 8;
    runs_restore(memcpy(dropped, text, dropped_size), dropped_size, restored, whole);
    free(restored);
    free(dropped);
}

static void (*const parsers[UINT8_MAX + 1])(char *text, size_t size) = {
    ['a'] = parse_analysis_answer,
    ['b'] = parse_build,
    ['c'] = parse_opencl_c,
    ['d'] = parse_drivers,
    ['g'] = parse_glsl,
    ['i'] = parse_includes,
    ['p'] = parse_prose,
    ['q'] = parse_launcher_request,
    ['r'] = parse_launcher_reply,
    ['s'] = parse_suppressions,
    ['t'] = parse_type,
    ['v'] = parse_spirv,
    ['w'] = parse_words,
    ['z'] = parse_runs,
};

void fuzz_parsers(const uint8_t *data, size_t size)
{
    if (!size || !parsers[*data])
        return;
    char *text = memory_copy(data + 1, size - 1);
    parsers[*data](text, size - 1);
    free(text);
}

void mutate_parser_input(byte_array *input)
{
    struct arena arena = {0};
    if (!input->count)
        ARRAY_PUSH(input, 'w');
    ProtobufCBinaryData rest = {input->count - 1, input->items + 1};
    mutate_bytes(&arena, &rest);
    input->count = 1;
    ARRAY_APPEND(input, rest.data, rest.len);
    arena_clear(&arena);
}
