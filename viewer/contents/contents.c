#include "viewer/contents/contents.h"

#include <sys/param.h>

#include "model/gl/frames.h"

struct reader {
    struct contents contents;
    struct walk *walk;
    const struct storage *storage;
    uint64_t call;
    struct spans writes;        /* the last call that may have changed each byte */
    struct spans usable;        /* scratch */
    struct range_set unwritten; /* after that call */
    bool was_changed;           /* by then, other than by bytes that the trace shows */
};

static void note_write(struct reader *reader, struct range range)
{
    struct span span = {range_common(range, reader->contents.range), call_mark(reader->walk->call)};
    if (range_is_empty(span.range))
        return;
    spans_put(&reader->writes, span);
    if (span.call.number <= reader->call)
        spans_erase(&reader->contents.known, span.range);
}

static void follow_access(struct reader *reader, const struct access *access)
{
    const struct storage *storage = reader->storage;
    if (access->storage.root != storage->root ||
        (access->levels && !(access->levels >> storage->level & 1)))
        return;
    /* What the host writes comes as transfers, which say exactly where. */
    bool by_host = access->mode & ACCESS_MAPS || call_uploads(reader->walk->call);
    if (!(access->mode & ACCESS_DISCARDS) && (by_host || !(access->mode & ACCESS_WRITES)))
        return;
    reader->was_changed |=
        !by_host && access->mode & ACCESS_WRITES && reader->walk->call->number <= reader->call;
    const struct region *region = &access->region;
    if (access->storage.level != storage->level || !region_size(region) ||
        multiply_add(region->rows, region->slices, 0) > MAX_WRITTEN_PIECES) {
        note_write(reader, reader->contents.range);
        return;
    }
    REGION_RUN_FOREACH (run, region, RANGE_ALL)
        note_write(reader, range_at(run.at, run.length));
}

/* `data` holds the bytes of `row`. They count where nothing changed them between this call and the
 * wanted call. */
static void take_row(struct reader *reader, const struct transfer *transfer, struct range row,
                     const uint8_t *data)
{
    struct contents *contents = &reader->contents;
    struct call_mark call = call_mark(reader->walk->call);
    bool is_write = transfer->payload->role < PAYLOAD_READBACK;
    struct range range = range_common(row, contents->range);
    if (is_write && call.number > reader->call)
        note_write(reader, range);
    if (range_is_empty(range) || (is_write && call.number > reader->call))
        return;

    spans_erase(&reader->usable, RANGE_ALL);
    spans_put(&reader->usable, (struct span){range, call});
    SPANS_FOREACH (write, &reader->writes, range) {
        if (write->call.number > transfer->as_of || write->call.number > reader->call)
            spans_erase(&reader->usable, write->range);
    }
    /* A kernel's out-of-bounds write may come between, so a later readback only fills gaps. */
    if (transfer->as_of > reader->call) {
        SPANS_FOREACH (known, &contents->known, range)
            spans_erase(&reader->usable, known->range);
    }
    SPANS_FOREACH (piece, &reader->usable, RANGE_ALL) {
        memcpy(contents->data + (piece->range.start - contents->range.start),
               data + (piece->range.start - row.start), piece->range.end - piece->range.start);
        if (is_write)
            spans_put(&reader->writes, *piece);
        spans_put(&contents->known, *piece);
    }
}

static void follow_transfer(struct reader *reader, const struct transfer *transfer)
{
    struct payload *payload = transfer->payload;
    struct region region = transfer->region;
    if (!transfer->item || transfer->item->storage.root != reader->storage->root ||
        transfer->level != reader->storage->level)
        return;
    uint64_t size = region_size(&region);
    const uint8_t *data =
        size ? trace_load(reader->walk->trace, reader->walk->call, payload) : NULL;
    if (!data || region_extent(&region) == UINT64_MAX) {
        if (payload->role < PAYLOAD_READBACK) {
            note_write(reader, reader->contents.range);
            reader->was_changed |= reader->walk->call->number <= reader->call;
        }
        return;
    }
    REGION_RUN_FOREACH (run, &region, range_at(payload->offset, payload->size))
        take_row(reader, transfer, range_at(run.at, run.length),
                 data + (run.packed - payload->offset));
}

static void ask_model(struct reader *reader)
{
    const struct writes *writes = inventory_writes(reader->walk->inventory, reader->storage->root);
    if (!writes)
        return;
    range_set_free(&reader->unwritten);
    reader->unwritten = storage_unwritten(reader->storage, writes);
}

static void find_missing(struct contents *contents, const struct range_set *unwritten)
{
    spans_put(&contents->missing, (struct span){.range = contents->range});
    RANGE_SET_FOREACH (range, unwritten)
        spans_erase(&contents->missing, *range);
    SPANS_FOREACH (known, &contents->known, RANGE_ALL)
        spans_erase(&contents->missing, known->range);
}

static void pack_spans(struct spans *spans, const struct region *region)
{
    struct spans packed = {0};
    for (uint64_t i = 0; i < region->rows * region->slices; i++) {
        struct range row = range_at(region_row(region, i), region->row_size);
        uint64_t shift = row.start - region->skip - i * region->row_size;
        SPANS_FOREACH (span, spans, row) {
            struct range part = range_common(span->range, row);
            spans_put(&packed, (struct span){{part.start - shift, part.end - shift}, span->call});
        }
    }
    spans_free(spans);
    *spans = packed;
}

static void pack(struct contents *contents, const struct region *region)
{
    for (uint64_t i = 0; i < region->rows * region->slices; i++)
        memmove(contents->data + i * region->row_size,
                contents->data + (region_row(region, i) - region->skip), region->row_size);
    pack_spans(&contents->known, region);
    pack_spans(&contents->missing, region);
    contents->range = range_at(region->skip, region_size(region));
}

/* What was known once, and no longer is, must not show in a file. */
static void clear_unknown(struct contents *contents)
{
    uint64_t start = contents->range.start;
    uint64_t done = start;
    SPANS_FOREACH (known, &contents->known, RANGE_ALL) {
        memset(contents->data + (done - start), 0, known->range.start - done);
        done = known->range.end;
    }
    memset(contents->data + (done - start), 0, contents->range.end - done);
}

struct contents contents_read(struct walk *walk, const struct storage *storage, uint64_t call)
{
    const struct region *region = &storage->region;
    struct range range = {region->skip, region_extent(region)};
    struct reader reader = {{.range = range}, walk, storage, .call = call};
    if (!region_size(region) || range.end > PTRDIFF_MAX ||
        region_size(region) > range.end - range.start)
        return reader.contents;
    inventory_keep(walk->inventory, storage->root);
    reader.contents.data = calloc(range.end - range.start, 1);
    range_set_add(&reader.unwritten, range);
    uint64_t last = 0;
    while (reader.contents.data && walk_next(walk)) {
        last = MAX(last, walk->call->number);
        if (walk->call->number == call)
            ask_model(&reader);
        ARRAY_FOREACH (access, &walk->step->accesses)
            follow_access(&reader, access);
        ARRAY_FOREACH (transfer, &walk->step->transfers)
            follow_transfer(&reader, transfer);
    }
    if (last < call)
        ask_model(&reader);
    if (reader.was_changed)
        find_missing(&reader.contents, &reader.unwritten);
    if (reader.contents.data)
        clear_unknown(&reader.contents);
    if (reader.contents.data && !region_is_packed(region))
        pack(&reader.contents, region);
    spans_free(&reader.writes);
    spans_free(&reader.usable);
    range_set_free(&reader.unwritten);
    return reader.contents;
}

struct contents contents_of_frame(struct trace *trace, uint64_t swap, struct image *image)
{
    struct contents contents = {0};
    struct call *call;
    trace_seek(trace, swap);
    do
        call = trace_next(trace);
    while (call && !(call->number == swap && call_ends_frame(call)));
    for (size_t i = 0; call && !contents.data && i < call->payload_count; i++) {
        struct payload *payload = &call->payloads[i];
        *image = frame_image(payload);
        if (!image->width || !trace_load(trace, call, payload))
            continue;
        contents.data = memory_copy(payload->data, payload->size);
        contents.range = range_at(0, payload->size);
        spans_put(&contents.known, (struct span){contents.range, call_mark(call)});
    }
    return contents;
}

void contents_complete(struct contents *contents, const struct contents *replayed, bool everything)
{
    struct spans wanted = contents->missing;
    contents->missing = (struct spans){0};
    if (everything) {
        spans_erase(&contents->known, contents->range);
        spans_put(&wanted, (struct span){.range = contents->range});
        memset(contents->data, 0, contents->range.end - contents->range.start);
    }
    SPANS_FOREACH (gap, &wanted, RANGE_ALL) {
        spans_put(&contents->missing, *gap);
        SPANS_FOREACH (span, &replayed->known, gap->range) {
            struct range part = range_common(span->range, gap->range);
            memcpy(contents->data + (part.start - contents->range.start),
                   replayed->data + (part.start - replayed->range.start), part.end - part.start);
            spans_put(&contents->known, (struct span){.range = part});
            spans_erase(&contents->missing, part);
        }
    }
    spans_free(&wanted);
}

void contents_free(struct contents *contents)
{
    free(contents->data);
    spans_free(&contents->known);
    spans_free(&contents->missing);
}

uint64_t spans_size(const struct spans *spans)
{
    uint64_t size = 0;
    SPANS_FOREACH (span, spans, RANGE_ALL)
        size += span->range.end - span->range.start;
    return size;
}
