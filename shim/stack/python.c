#include "shim/stack/python.h"

#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "proto/word.h"
#include "shim/memory/readable.h"

/* The loader binds these, so nothing is looked up. Python's own faulthandler calls such functions
 * without the GIL. */
__attribute__((weak)) const char *Py_GetVersion(void);
__attribute__((weak)) int Py_IsInitialized(void);
__attribute__((weak)) const char *PyGILState_GetThisThreadState(void);
__attribute__((weak)) int PyCode_Addr2Line(const void *code, int offset);
__attribute__((weak)) extern const char PyCode_Type[];

/* Offsets in CPython's structures. Its API for frames needs the GIL, and creates objects. */
struct layout {
    const char *version;
    uint8_t thread_frame;
    int8_t cframe_frame; /* -1 unless thread_frame leads to a _PyCFrame, which has the frame */
    uint8_t frame_caller, frame_code, frame_instruction;
    uint8_t frame_owner;       /* 0 where the interpreter adds no frames of its own */
    uint8_t index_size;        /* not 0 if frame_instruction is an index, and no pointer */
    uint8_t code_instructions; /* otherwise, where the first one lies */
    uint8_t code_file, code_line_table, code_first_line;
    uint8_t ascii_size, unicode_size; /* of the headers before a string's characters */
};

static const struct layout layouts[] = {
    {"3.9.", 24, -1, 24, 32, 104, 0, 1, 0, 104, 120, 40, 48, 72},
    {"3.10.", 24, -1, 24, 32, 96, 0, 2, 0, 104, 120, 40, 48, 72},
    {"3.11.", 56, 8, 48, 32, 56, 0, 0, 184, 112, 136, 72, 48, 72},
    {"3.12.", 56, 0, 8, 0, 56, 70, 0, 192, 112, 136, 68, 40, 56},
    {"3.13.", 72, -1, 8, 0, 56, 70, 0, 200, 112, 136, 68, 40, 56},
    {"3.14.", 72, -1, 8, 0, 56, 74, 0, 208, 112, 136, 68, 40, 56},
    {"3.15.", 72, -1, 8, 0, 56, 74, 0, 208, 112, 136, 68, 40, 56},
};

/* The same in each version. A build without a GIL has its type elsewhere, and so gives no frames.
 */
enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16,
    BYTES_DATA = 32,
    STRING_STATE = 32,
    CODE_NAME_AFTER_FILE = 8,
    LAST_SCRIPT_OWNER = 2, /* FRAME_OWNED_BY_FRAME_OBJECT */
    REFERENCE_TAGS = 3,
    FIELDS_SIZE = 144, /* covers each field above, except in a frame */
};

enum { MAX_STRING_LENGTH = 4096, MAX_HASHED_LINE_TABLE = 240, MAX_SKIPPED_FRAMES = 8 };

static const struct layout *layout; /* NULL without an interpreter that is known */

__attribute__((constructor)) static void find_layout(void)
{
    if (!Py_GetVersion || !Py_IsInitialized || !PyGILState_GetThisThreadState ||
        !PyCode_Addr2Line || !PyCode_Type)
        return;
    const char *version = Py_GetVersion();
    for (size_t i = 0; i < LENGTH_OF(layouts); i++) {
        if (starts_with(version, layouts[i].version))
            layout = &layouts[i];
    }
}

bool python_lies_in(struct range addresses)
{
    return layout && range_covers(addresses, range_at((uintptr_t)PyCode_Addr2Line, 1));
}

static const char *pointer_at(const char *object, size_t offset)
{
    return word_to_pointer(word_load(object + offset, sizeof(void *)));
}

static int int_at(const char *object, size_t offset)
{
    return (int)word_load(object + offset, sizeof(int));
}

/* Takes the first frame of a script from `at` on. Every pointer is tested, since the interpreter's
 * end frees the state of a daemon thread that is still in a call. */
static bool read_frame(struct python_frame *frame, const char *at)
{
    size_t size =
        layout->frame_owner ? layout->frame_owner + 1u : layout->frame_instruction + sizeof(void *);
    for (int skipped = 0;; skipped++, at = pointer_at(at, layout->frame_caller)) {
        if (!at || skipped == MAX_SKIPPED_FRAMES || !memory_is_readable(at, size))
            return false;
        if (!layout->frame_owner || at[layout->frame_owner] <= LAST_SCRIPT_OWNER)
            break;
    }
    uint64_t reference = word_from_pointer(pointer_at(at, layout->frame_code));
    const char *code = word_to_pointer(reference & ~(uint64_t)REFERENCE_TAGS);
    if (!memory_is_readable(code, FIELDS_SIZE) || pointer_at(code, OBJECT_TYPE) != PyCode_Type)
        return false;
    *frame = (struct python_frame){at, code, 0};
    if (layout->index_size)
        frame->offset = int_at(at, layout->frame_instruction) * layout->index_size;
    else
        frame->offset =
            (int)(pointer_at(at, layout->frame_instruction) - code - layout->code_instructions);
    return true;
}

bool python_innermost_frame(struct python_frame *frame)
{
    const char *thread = layout && Py_IsInitialized() ? PyGILState_GetThisThreadState() : NULL;
    if (!thread || !memory_is_readable(thread, FIELDS_SIZE))
        return false;
    const char *at = pointer_at(thread, layout->thread_frame);
    if (layout->cframe_frame < 0)
        return read_frame(frame, at);
    return memory_is_readable(at, layout->cframe_frame + sizeof at) &&
           read_frame(frame, pointer_at(at, (size_t)layout->cframe_frame));
}

bool python_calling_frame(struct python_frame *frame)
{
    return read_frame(frame, pointer_at(frame->frame, layout->frame_caller));
}

struct string {
    const char *characters;
    size_t length;
    size_t character_size;
};

/* Empty unless it is a compact string, as the compiler makes them. */
static struct string string_at(const char *object, size_t offset)
{
    static const struct string empty = {"", 0, 1};
    const char *string = pointer_at(object, offset);
    if (!memory_is_readable(string, layout->ascii_size))
        return empty;
    unsigned state = (unsigned)int_at(string, STRING_STATE);
    bool is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;
    struct string found = {string + (is_ascii ? layout->ascii_size : layout->unicode_size),
                           word_load(string + OBJECT_LENGTH, sizeof(size_t)), state >> 2 & 7};
    bool is_sound =
        is_compact && found.length <= MAX_STRING_LENGTH &&
        (found.character_size == 1 || found.character_size == 2 || found.character_size == 4) &&
        memory_is_readable(found.characters, found.length * found.character_size);
    return is_sound ? found : empty;
}

static uint64_t hash_line_table(const char *code, uint64_t seed)
{
    const char *table = pointer_at(code, layout->code_line_table);
    if (!memory_is_readable(table, BYTES_DATA))
        return seed;
    size_t size = word_load(table + OBJECT_LENGTH, sizeof size);
    size_t hashed = size < MAX_HASHED_LINE_TABLE ? size : MAX_HASHED_LINE_TABLE;
    return memory_is_readable(table + BYTES_DATA, hashed)
               ? hash_bytes(table + BYTES_DATA, hashed, seed ^ size).low
               : seed;
}

/* A code object's address alone will not do: the next cell of a notebook gets it too. */
uint64_t python_frame_key(const struct python_frame *frame)
{
    const char *code = frame->code;
    struct string file = string_at(code, layout->code_file);
    uint64_t words[] = {
        word_from_pointer(code),
        word_from_pointer(pointer_at(code, layout->code_file + CODE_NAME_AFTER_FILE)),
        (uint64_t)int_at(code, layout->code_first_line) << 32 | (uint32_t)frame->offset,
        hash_bytes(file.characters, file.length * file.character_size, 0).low,
    };
    return hash_line_table(code, hash_bytes(words, sizeof words, 0).low);
}

static void put_utf8(text_buffer *text, uint32_t code)
{
    /* Python keeps the bytes of a file name that are not UTF-8 as these surrogates. */
    bool is_byte = code < 0x80 || (code >= 0xdc80 && code <= 0xdcff);
    int following = is_byte ? 0 : 1 + (code >= 0x800) + (code >= 0x10000);
    ARRAY_PUSH(text, (char)(following ? 0xff80 >> following | code >> 6 * following : code));
    while (following--)
        ARRAY_PUSH(text, (char)(0x80 | (code >> 6 * following & 0x3f)));
}

static char *utf8_of(struct string string)
{
    text_buffer text = {0};
    for (size_t i = 0; i < string.length; i++)
        put_utf8(&text, (uint32_t)word_load(string.characters + i * string.character_size,
                                            string.character_size));
    ARRAY_PUSH(&text, '\0');
    return text.items;
}

/* As a compiler's paths are, so that editors and CI find the file. */
static void make_relative(char *path)
{
    static char *directory; /* the first, so that a later chdir() gives no file a second name */
    directory = directory ? directory : getcwd(NULL, 0);
    if (!directory || !starts_with(path, directory) || path[strlen(directory)] != '/')
        return;
    const char *rest = path + strlen(directory) + 1;
    while (starts_with(rest, "./"))
        rest += 2;
    memmove(path, rest, strlen(rest) + 1);
}

Pb__Line *python_frame_line(const struct python_frame *frame)
{
    Pb__Line *line = memory_zeroed(sizeof *line);
    pb__line__init(line);
    line->file = utf8_of(string_at(frame->code, layout->code_file));
    line->function = utf8_of(string_at(frame->code, layout->code_file + CODE_NAME_AFTER_FILE));
    int number = PyCode_Addr2Line(frame->code, frame->offset);
    line->line = (uint32_t)(number > 0 ? number : int_at(frame->code, layout->code_first_line));
    make_relative(line->file);
    return line;
}
