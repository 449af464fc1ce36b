#include "triage/ticket/zip.h"

#include <errno.h>
#include <fcntl.h>
#include <minizip/zip.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { PIECE_SIZE = 64 << 10 };

/* Deflating may make a file a little larger, and its sizes have 32 bits unless more are asked for.
 */
#define LARGE_SIZE (INT64_C(2) << 30)

static bool add_member(zipFile zip, const char *name, int file)
{
    struct stat status;
    struct tm time;
    if (fstat(file, &status) != 0 || !localtime_r(&status.st_mtime, &time))
        return false;
    zip_fileinfo info = {.tmz_date = {time.tm_sec, time.tm_min, time.tm_hour, time.tm_mday,
                                      time.tm_mon, time.tm_year + 1900}};
    if (zipOpenNewFileInZip64(zip, name, &info, NULL, 0, NULL, 0, NULL, Z_DEFLATED,
                              Z_DEFAULT_COMPRESSION, status.st_size > LARGE_SIZE) != ZIP_OK)
        return false;
    char piece[PIECE_SIZE];
    for (ssize_t size; (size = read(file, piece, sizeof piece));) {
        if (size < 0 || zipWriteInFileInZip(zip, piece, size) != ZIP_OK)
            return false;
    }
    return zipCloseFileInZip(zip) == ZIP_OK;
}

int zip_write(const char *path, const struct zip_member *members, size_t count)
{
    zipFile zip = zipOpen64(path, APPEND_STATUS_CREATE);
    bool written = zip != NULL;
    for (size_t i = 0; written && i < count; i++) {
        int file = open(members[i].path, O_RDONLY | O_CLOEXEC);
        written = file < 0 ? errno == ENOENT : add_member(zip, members[i].name, file);
        if (file >= 0)
            close(file);
    }
    if (zip && zipClose(zip, NULL) != ZIP_OK)
        written = false;
    return written ? 0 : errno ? errno : EIO;
}
