/* What all of the page's bulk goes through. */
#include <libdeflate.h>
#include <sys/param.h>

#include "base/hash.h"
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

void page_redact(struct page *page, text_buffer *text)
{
    if (!page->options->anonymous || !text->count)
        return;
    text_buffer clean = {0};
    redact_put_prose(&page->redactor, &clean, text->items, text->count);
    ARRAY_FREE(text);
    *text = clean;
}

// NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth of what it parses
void page_redact_json(struct page *page, json_t *value)
{
    if (!page->options->anonymous)
        return;
    if (json_string_length(value)) {
        text_buffer text = {0};
        put_bytes(&text, json_string_value(value), json_string_length(value));
        page_redact(page, &text);
        json_string_setn(value, text.items, text.count);
        ARRAY_FREE(&text);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        page_redact_json(page, json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        page_redact_json(page, json_object_iter_value(at));
}
