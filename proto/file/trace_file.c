#include "proto/file/trace_file.h"

#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/file/output.h"

static bool read_header(int descriptor, struct file_header *header)
{
    return pread(descriptor, header, sizeof *header, 0) == sizeof *header &&
           memcmp(header->magic, FILE_MAGIC, sizeof header->magic) == 0;
}

static bool read_header_of(const char *path, struct file_header *header)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool is_trace = read_header(descriptor, header);
    close(descriptor);
    return is_trace;
}

bool trace_file_may_replace(const char *path)
{
    struct stat status;
    struct file_header header;
    const char *extension = strrchr(path, '.');
    return stat(path, &status) != 0 || status.st_size == 0 ||
           (extension && strcmp(extension, TRACE_EXTENSION) == 0) || read_header_of(path, &header);
}

void trace_file_set_late_totals(const char *path, uint64_t run, struct late_totals totals)
{
    struct file file;
    struct file_header header;
    if (file_open(&file, path, O_NOFOLLOW | O_NONBLOCK) == 0 &&
        read_header(file.descriptor, &header) && header.run == run)
        file_write(&file, offsetof(struct file_header, late_errors), &totals, sizeof totals);
    file_close(&file);
}

struct late_totals trace_file_late_totals(const char *path)
{
    struct file_header header;
    if (!read_header_of(path, &header))
        return (struct late_totals){0};
    return (struct late_totals){header.late_errors, header.late_warnings};
}

/* Not by strtod(), which follows the program's locale. */
uint64_t trace_size_parse(const char *text)
{
    enum { SMALLEST_SIZE = 1 << 20 };
    static const char units[] = "KMGT";
    char *rest;
    double size = (double)strtoull(text, &rest, 10);
    if (*rest == '.') {
        double place = 1;
        for (rest++; *rest >= '0' && *rest <= '9'; rest++) {
            place /= 10;
            size += (*rest - '0') * place;
        }
    }
    rest += *rest == ' ';
    const char *unit = *rest ? strchr(units, *rest & ~0x20) : NULL;
    if (unit && *unit) {
        size *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    bool is_sound =
        (!*rest || strcasecmp(rest, "B") == 0) && size >= SMALLEST_SIZE && size < 0x1p63;
    return is_sound ? (uint64_t)size : 0;
}
