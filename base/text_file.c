#include "base/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

enum { MAX_FILE_SIZE = 16 << 20, READ_SIZE = 1 << 16 };

/* The first entry that matches applies. No entry may make the text longer. */
static const struct spelling {
    const char *saved;
    const char *plain;
} spellings[] = {{"\r\n", "\n"}, {"\r", "\n"}, {u8"\u00a0", " "}, {u8"\ufeff", ""}};

/* Returns 0 or an errno. */
static int read_bytes(const char *path, byte_array *bytes)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return errno;
    ssize_t size;
    do {
        ARRAY_RESERVE(bytes, READ_SIZE);
        size = TEMP_FAILURE_RETRY(read(file, bytes->items + bytes->count, READ_SIZE));
        bytes->count += size > 0 ? (size_t)size : 0;
    } while (size > 0 && bytes->count <= MAX_FILE_SIZE);
    int failure = size < 0 ? errno : size > 0 ? EFBIG : 0;
    close(file);
    return failure;
}

static const struct spelling *spelling_at(const char *text)
{
    for (size_t i = 0; i < LENGTH_OF(spellings); i++) {
        if (strncmp(text, spellings[i].saved, strlen(spellings[i].saved)) == 0)
            return &spellings[i];
    }
    return NULL;
}

static char *make_plain(char *text)
{
    char *end = text;
    for (const char *rest = text; *rest;) {
        const struct spelling *spelling = spelling_at(rest);
        if (spelling) {
            end = mempcpy(end, spelling->plain, strlen(spelling->plain));
            rest += strlen(spelling->saved);
        } else {
            *end++ = *rest++;
        }
    }
    *end = '\0';
    return text;
}

char *text_file_read(const char *path, const char *what, char **error)
{
    byte_array bytes = {0};
    int failure = read_bytes(path, &bytes);
    ARRAY_PUSH(&bytes, '\0');
    char *text = (char *)bytes.items;
    if (!failure && strlen(text) + 1 == bytes.count)
        return make_plain(text);
    *error = failure ? text_printf("cannot read the %s in %s: %s", what, path, strerror(failure))
                     : text_printf("%s is not plain text; save the %s as UTF-8", path, what);
    ARRAY_FREE(&bytes);
    return NULL;
}
