#include "replay/report/zip.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "proto/memory.h"

enum { PIECE_SIZE = 64 << 10 };

static bool add_member(struct archive *zip, const char *name, int file)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        memory_exhausted();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, S_IFREG | S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    archive_entry_set_size(entry, status.st_size);
    archive_entry_set_mtime(entry, status.st_mtime, 0);
    bool written = archive_write_header(zip, entry) == ARCHIVE_OK;
    archive_entry_free(entry);
    char piece[PIECE_SIZE];
    for (ssize_t size; written && (size = read(file, piece, sizeof piece));)
        written = size > 0 && archive_write_data(zip, piece, (size_t)size) == size;
    return written;
}

int zip_write(const char *path, const struct zip_member *members, size_t count)
{
    struct archive *zip = archive_write_new();
    if (!zip)
        memory_exhausted();
    bool written = archive_write_set_format_zip(zip) == ARCHIVE_OK &&
                   archive_write_open_filename(zip, path) == ARCHIVE_OK;
    for (size_t i = 0; written && i < count; i++) {
        int file = open(members[i].path, O_RDONLY | O_CLOEXEC);
        written = file < 0 ? errno == ENOENT : add_member(zip, members[i].name, file);
        if (file >= 0)
            close(file);
    }
    written = written && archive_write_close(zip) == ARCHIVE_OK;
    int error = archive_errno(zip) > 0 ? archive_errno(zip) : errno;
    archive_write_free(zip);
    return written ? 0 : error;
}
