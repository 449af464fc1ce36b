/* What all of the page's bulk goes through. */
#include <ctype.h>
#include <libdeflate.h>
#include <sys/param.h>

#include "proto/hash.h"
#include "viewer/json.h"
#include "viewer/page/parts.h"

enum { COMPRESSION_LEVEL = 5 };

static json_t *base64(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    text_buffer text = {0};
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            ARRAY_PUSH(&text, at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    return json_take(&text);
}

int page_add_blob(struct page *page, const text_buffer *bytes, size_t *budget)
{
    uint64_t hash = hash_bytes(bytes->items, bytes->count, 0).low;
    uint64_t known = word_from_pointer(map_get(&page->blobs_by_hash, hash));
    if (known)
        return (int)known - 1;
    if (!page->compressor && !(page->compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL)))
        memory_exhausted();
    size_t room = MIN(libdeflate_zlib_compress_bound(page->compressor, bytes->count), *budget);
    uint8_t *packed = memory_resize(NULL, room, 1);
    size_t size = libdeflate_zlib_compress(page->compressor, bytes->count ? bytes->items : "",
                                           bytes->count, packed, room);
    bool fits = size > 0;
    if (fits) {
        json_array_append_new(page->blobs, base64(packed, size));
        map_put(&page->blobs_by_hash, hash, word_to_pointer(json_array_size(page->blobs)));
        *budget -= size;
        page->spent += size;
    }
    free(packed);
    return fits ? (int)json_array_size(page->blobs) - 1 : -1;
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || (c & 0x80) || (c && strchr("._-+@~", c));
}

static void find_user(struct page *page, const char *text)
{
    enum { MAX_USERS = 16 };
    const char *home = strstr(text, "/home/");
    if (!home || page->users.count == MAX_USERS)
        return;
    const char *name = home + strlen("/home/");
    size_t length = 0;
    while (is_name_character(name[length]))
        length++;
    bool is_new = length > 0;
    ARRAY_FOREACH (user, &page->users)
        is_new &= strlen(*user) != length || strncmp(*user, name, length) != 0;
    if (is_new)
        ARRAY_PUSH(&page->users, memory_copy(name, length));
}

void page_find_users(struct page *page, const Pb__Facts *facts)
{
    for (size_t i = 0; facts->process && i < facts->process->n_command; i++)
        find_user(page, facts->process->command[i]);
    for (size_t i = 0; facts->process && i < facts->process->n_environment; i++)
        find_user(page, facts->process->environment[i]);
    for (size_t i = 0; i < facts->n_modules; i++)
        find_user(page, facts->modules[i]->path);
    for (size_t i = 0; i < facts->n_lines; i++)
        find_user(page, facts->lines[i]->file);
}

/* The length of an absolute path's folders, if one starts here. It may follow an option's letter.
 */
static size_t folders_at(const char *text, size_t at)
{
    bool follows_option = at >= 2 && text[at - 2] == '-' && isalpha((unsigned char)text[at - 1]);
    if (text[at] != '/' || !isalpha((unsigned char)text[at + 1]) ||
        (at && !follows_option && (is_name_character(text[at - 1]) || strchr("/)]", text[at - 1]))))
        return 0;
    size_t length = 0;
    for (size_t i = 1; is_name_character(text[at + i]) || text[at + i] == '/'; i++)
        length = text[at + i] == '/' ? i : length;
    bool is_home = length == strlen("/home") && strncmp(text + at, "/home", length) == 0;
    for (length += is_home; is_home && is_name_character(text[at + length]);)
        length++;
    return length;
}

static size_t user_at(const struct page *page, const char *text, size_t at)
{
    ARRAY_FOREACH (user, &page->users) {
        size_t length = strlen(*user);
        if (strncmp(text + at, *user, length) == 0 && !isalnum((unsigned char)text[at + length]) &&
            !(at && isalnum((unsigned char)text[at - 1])))
            return length;
    }
    return 0;
}

void page_scrub(const struct page *page, text_buffer *text)
{
    if (!page->options->anonymous)
        return;
    text_buffer clean = {0};
    ARRAY_PUSH(text, '\0');
    for (size_t at = 0; at + 1 < text->count;) {
        size_t length = folders_at(text->items, at);
        length = length ? length : user_at(page, text->items, at);
        put_bytes(&clean, length ? "..." : text->items + at, length ? 3 : 1);
        at += length ? length : 1;
    }
    ARRAY_FREE(text);
    *text = clean;
}

// NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth of what it parses
void page_scrub_json(const struct page *page, json_t *value)
{
    if (!page->options->anonymous)
        return;
    if (json_string_length(value)) {
        text_buffer text = {0};
        put_bytes(&text, json_string_value(value), json_string_length(value));
        page_scrub(page, &text);
        json_string_setn(value, text.items, text.count);
        ARRAY_FREE(&text);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        page_scrub_json(page, json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        page_scrub_json(page, json_object_iter_value(at));
}
