/* The file that `gpusync show -o` writes. Each function prints the reason and exits if it fails. */
#pragma once

#include "viewer/contents/export.h"
#include "viewer/text/show.h"

struct show_file {
    const char *path;
    const char *format;   /* NULL to go by the path's extension */
    struct levels levels; /* both zero to have them chosen */
    uint64_t width;       /* of a picture; 0 for an image's own */
};

struct levels parse_levels(const char *text);

/* So that a wrong format comes to light before any work. */
void show_file_check(const struct show_file *file);
void show_file_write(const struct show_file *file, const struct showing *showing);
