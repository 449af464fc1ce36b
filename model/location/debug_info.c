#include "model/location/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "model/location/location.h"

enum { MAX_BUILD_ID_SIZE = 64, MAX_SCOPE_DEPTH = 64, SHORT_HELPER_LINES = 20 };

struct debug_file {
    Elf *elf;
    Dwarf *dwarf; /* NULL without debug information */
};

/* Opening anything but a regular file could block, or have an effect. */
static Elf *open_elf(const char *path, time_t *changed)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    close(file);
    *changed = status.st_mtime;
    return elf;
}

static Elf *open_same_build(const struct debug_info *info, const char *path,
                            ProtobufCBinaryData wanted)
{
    time_t changed;
    Elf *elf = open_elf(path, &changed);
    if (!elf)
        return NULL;
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    if (size == (ssize_t)wanted.len &&
        (size ? memcmp(id, wanted.data, wanted.len) == 0 : changed <= info->run_time))
        return elf;
    elf_end(elf);
    return NULL;
}

/* Takes `elf`, which may be NULL, if it has debug information, and otherwise closes it. */
static bool adopt(struct debug_file *file, Elf *elf)
{
    file->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (file->dwarf)
        file->elf = elf;
    else
        elf_end(elf);
    return file->dwarf;
}

/* The file that `objcopy --add-gnu-debuglink` names, or NULL. */
static char *linked_path(Elf *elf, const char *path)
{
    GElf_Word checksum;
    const char *name = elf ? dwelf_elf_gnu_debuglink(elf, &checksum) : NULL;
    return name ? memory_printf("%.*s%s", (int)(basename(path) - path), path, name) : NULL;
}

/* Where a distribution's debug packages put it, or NULL. */
static char *packaged_path(ProtobufCBinaryData id)
{
    char hex[2 * MAX_BUILD_ID_SIZE + 1];
    if (id.len < 2 || id.len > MAX_BUILD_ID_SIZE)
        return NULL;
    for (size_t i = 0; i < id.len; i++)
        snprintf(hex + 2 * i, 3, "%02x", id.data[i]);
    return memory_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
}

static Dwarf *dwarf_of(struct debug_info *info, const Pb__Module *module)
{
    ProtobufCBinaryData id = module->build_id;
    uint64_t key =
        hash_bytes(module->path, strlen(module->path), hash_bytes(id.data, id.len, 0).low).low;
    struct debug_file *file = map_get(&info->modules, key);
    if (file)
        return file->dwarf;
    file = memory_zeroed(sizeof *file);
    map_put(&info->modules, key, file);

    Elf *own = open_same_build(info, module->path, id);
    char *others[] = {linked_path(own, module->path), packaged_path(id)};
    adopt(file, own);
    for (size_t i = 0; i < LENGTH_OF(others); i++) {
        if (!file->dwarf && others[i])
            adopt(file, open_same_build(info, others[i], id));
        free(others[i]);
    }
    return file->dwarf;
}

/* Clang writes no .debug_aranges, which dwarf_addrdie() needs. */
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit))
        return true;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;) {
        if (dwarf_haspc(unit, address) > 0)
            return true;
    }
    return false;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* The chain of functions, inlined functions and blocks around an address, outermost first. */
struct scopes {
    Dwarf_Die dies[MAX_SCOPE_DEPTH];
    int count;
};

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
static bool find_scopes(Dwarf_Die *parent, Dwarf_Addr address, struct scopes *scopes, int depth)
{
    Dwarf_Die child;
    if (depth == MAX_SCOPE_DEPTH || dwarf_child(parent, &child) != 0)
        return false;
    do {
        if (dwarf_haspc(&child, address) > 0) {
            scopes->dies[scopes->count++] = child;
            find_scopes(&child, address, scopes, depth + 1);
            return true;
        }
        if (dwarf_tag(&child) == DW_TAG_namespace &&
            find_scopes(&child, address, scopes, depth + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

/* As the compiler was given it, so that an editor finds it as it finds the compiler's errors. */
static const char *relative_path(Dwarf_Die *unit, const char *path)
{
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    size_t length = directory ? strlen(directory) : 0;
    if (length && strncmp(path, directory, length) == 0 && path[length] == '/')
        path += length + 1;
    while (strncmp(path, "./", 2) == 0)
        path += 2;
    return path;
}

struct position {
    const char *file; /* NULL if unknown */
    int line;
};

static bool is_near_start(Dwarf_Die *function, struct position position)
{
    int first_line = 0;
    dwarf_decl_line(function, &first_line);
    return position.line <= first_line + SHORT_HELPER_LINES;
}

static bool is_header(const char *path)
{
    const char *extension = strrchr(basename(path), '.');
    return extension && (extension[1] == 'h' || strcmp(extension, ".inl") == 0);
}

/* Whether the line that called an inlined function says more than the line within it. */
static bool is_helper(Dwarf_Die *inlined, struct position within, const char *calling_file)
{
    return owner_of_file(within.file) == OWNER_LIBRARY ||
           (strcmp(within.file, calling_file) != 0 && is_near_start(inlined, within));
}

/* Puts the line before the others. `function` may be NULL. */
static void add_line(Pb__Facts *facts, Dwarf_Die *unit, Dwarf_Die *function,
                     struct position position)
{
    if (position.line <= 0)
        return;
    Pb__Line *line = memory_zeroed(sizeof *line);
    pb__line__init(line);
    line->file = memory_printf("%s", relative_path(unit, position.file));
    line->line = (uint32_t)position.line;
    const char *name = function ? dwarf_diename(function) : NULL;
    if (name)
        line->function = memory_printf("%s", name);
    line->is_in_helper = function && is_header(position.file) && is_near_start(function, position);
    facts->lines = memory_resize(facts->lines, facts->n_lines + 1, sizeof(Pb__Line *));
    memmove(facts->lines + 1, facts->lines, facts->n_lines++ * sizeof(Pb__Line *));
    facts->lines[0] = line;
}

/* Leaves out the innermost inlined functions while they are helpers. */
static void add_lines(Pb__Facts *facts, Dwarf_Die *unit, Dwarf_Addr address)
{
    struct position position = {0};
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    Dwarf_Files *files;
    if (!row || dwarf_lineno(row, &position.line) != 0 || dwarf_getsrcfiles(unit, &files, NULL) ||
        !(position.file = dwarf_linesrc(row, NULL, NULL)))
        return;
    struct scopes scopes = {0};
    find_scopes(unit, address, &scopes, 0);
    Dwarf_Die *function = NULL;
    for (int i = scopes.count - 1; i >= 0; i--) {
        Dwarf_Die *scope = &scopes.dies[i];
        if (dwarf_tag(scope) == DW_TAG_lexical_block)
            continue;
        function = scope;
        const char *caller = dwarf_filesrc(files, number_of(scope, DW_AT_call_file), NULL, NULL);
        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine || !caller)
            break;
        if (facts->n_lines || !is_helper(scope, position, caller))
            add_line(facts, unit, function, position);
        position = (struct position){caller, (int)number_of(scope, DW_AT_call_line)};
    }
    add_line(facts, unit, function, position);
}

Pb__Facts *debug_info_lines(struct debug_info *info, const Pb__Module *module, uint64_t address)
{
    Dwarf *dwarf = dwarf_of(info, module);
    Dwarf_Die unit;
    Dwarf_Addr call = address - 1;
    Pb__Facts facts = PB__FACTS__INIT;
    if (dwarf && find_unit(dwarf, call, &unit))
        add_lines(&facts, &unit, call);
    return facts.n_lines ? memory_copy(&facts, sizeof facts) : NULL;
}

static void close_file(void *value)
{
    struct debug_file *file = value;
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    free(file);
}

void debug_info_release(struct debug_info *info)
{
    map_free(&info->modules, close_file);
}
