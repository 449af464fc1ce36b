#include "viewer/text/markdown.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/text.h"

/* These are harmless at the end of a word. */
#define PUNCTUATION ".,;:"

static void put_fence(text_buffer *text, const char *inside, size_t size, size_t least)
{
    size_t run = 0;
    for (size_t i = 0; i < size; i++) {
        run = inside[i] == '`' ? run + 1 : 0;
        least = MAX(least, run + 1);
    }
    while (least--)
        put(text, "`");
}

static void put_code(text_buffer *text, const char *code, size_t size, bool in_table)
{
    const char *padding = memchr(code, '`', size) ? " " : "";
    put_fence(text, code, size, 1);
    put(text, padding);
    for (size_t i = 0; i < size; i++) {
        /* A table is split into cells before anything else is looked at. */
        if (in_table && code[i] == '|')
            put(text, i && code[i - 1] == '\\' ? " \\" : "\\");
        put_bytes(text, &code[i], 1);
    }
    put(text, padding);
    put_fence(text, code, size, 1);
}

static bool is_plain(const char *word, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        bool may_link = i + 3 < size && strncasecmp(word + i, "www.", 4) == 0;
        if (may_link || (!isalnum((unsigned char)word[i]) && !strchr("'\"(),-.", word[i])))
            return false;
    }
    return true;
}

static void put_prose(text_buffer *text, const char *prose, bool in_table)
{
    char *escaped = text_escape(prose, strlen(prose));
    for (const char *at = escaped + strspn(escaped, " "); *at;) {
        const char *closing = *at == '`' && at[1] != '`' ? strchr(at + 1, '`') : NULL;
        size_t size = strcspn(at, " ");
        if (closing && strchr(" ", closing[1 + strspn(closing + 1, PUNCTUATION ")")])) {
            put_code(text, at + 1, (size_t)(closing - at - 1), in_table);
            at = closing + 1;
        } else {
            while (size && strchr(PUNCTUATION, at[size - 1]))
                size--;
            if (is_plain(at, size))
                put_bytes(text, at, size);
            else
                put_code(text, at, size, in_table);
            at += size;
        }
        size = strspn(at, PUNCTUATION ")");
        size += strspn(at + size, " ");
        put_bytes(text, at, size);
        at += size;
    }
    free(escaped);
}

void put_markdown(text_buffer *text, const char *prose)
{
    put_prose(text, prose, false);
}

void put_markdown_row(text_buffer *text, const char *const *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        put(text, "| ");
        put_prose(text, cells[i] ? cells[i] : "", true);
        put(text, " ");
    }
    put(text, "|\n");
}

void put_markdown_block(text_buffer *text, const char *language, const char *lines)
{
    enum { SHORTEST_FENCE = 3 };
    size_t size = strlen(lines);
    put_fence(text, lines, size, SHORTEST_FENCE);
    put_line(text, "%s", language);
    for (const char *line = lines; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        put_escaped(text, line, length);
        put(text, "\n");
        line += length;
    }
    put_fence(text, lines, size, SHORTEST_FENCE);
    put(text, "\n\n");
}
