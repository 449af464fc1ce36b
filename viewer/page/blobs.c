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

/* Steps compress well, since calls repeat in loops. */
int page_add_calls(struct page *page, const uint64_t *calls, size_t count, size_t *budget)
{
    text_buffer bytes = {0};
    for (size_t i = 0; i < count; i++) {
        double step = (double)calls[i] - (i ? (double)calls[i - 1] : 0);
        put_bytes(&bytes, (const char *)&step, sizeof step);
    }
    int blob = count ? page_add_blob(page, &bytes, budget) : -1;
    ARRAY_FREE(&bytes);
    return blob;
}
