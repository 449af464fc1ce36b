/* How an acquire and a release move contents from one name to the other. */
#include "model/gl/contents.h"

#include "model/sharing/sharing.h"

/* Where the contents lie under one name, in the positions of its `struct writes`. */
struct place {
    struct writes *writes;
    uint32_t level;
    struct range range;
    uint64_t unit; /* positions for each pixel, or for each byte of a buffer */
};

static struct range texels_of(const struct share *share, const struct gl_access *access)
{
    const struct gl_texture *texture = (const struct gl_texture *)access->object;
    struct gl_level shape = gl_texture_level(texture, share->level);
    int face = gl_cube_face(share->target);
    struct region all = gl_level_region(texture, shape);
    if (face < 0)
        return region_range(&all);
    return range_at(multiply_add((uint32_t)face, all.slice_pitch, all.skip), all.slice_pitch);
}

static struct place place_in_gl(const struct share *share, const struct gl_access *access)
{
    return (struct place){access->storage->writes, __builtin_ctz(access->levels),
                          access->buffer ? access->range : texels_of(share, access), .unit = 1};
}

static struct place place_in_cl(const struct share *share, const struct gl_access *access)
{
    const struct cl_memory *memory = share->memory;
    return (struct place){memory->storage->writes, 0, cl_memory_range(memory),
                          .unit = access->buffer ? 1 : memory->image.pixel_size};
}

/* Only whole pixels. */
static struct range translate(struct range range, const struct place *from, const struct place *to)
{
    struct range part = range_within(from->range, range);
    uint64_t start = part.start / from->unit + (part.start % from->unit != 0);
    uint64_t end = part.end / from->unit;
    return start < end ? range_at(to->range.start + start * to->unit, (end - start) * to->unit)
                       : (struct range){0};
}

static void move_writes(const struct place *from, const struct place *to)
{
    writes_add(to->writes, to->level, to->range);
    SPANS_FOREACH (span, &from->writes->unwritten[from->level], from->range)
        writes_discard(to->writes, to->level, translate(span->range, from, to), span->call);
    struct range unsure = translate(from->writes->unsure, from, to);
    if (from->unit == to->unit && !range_is_empty(unsure))
        to->writes->unsure =
            range_is_empty(to->writes->unsure) ? unsure : range_hull(to->writes->unsure, unsure);
    to->writes->has_results = true;
}

static void hand_over(struct share *share, const struct cl_command *command, struct cl_stamp stamp)
{
    bool acquires = command->role == CL_ROLE_ACQUIRE;
    struct gl_access access;
    if (share_moves(share, command->role) && share_reach(share, &access)) {
        struct place places[] = {place_in_cl(share, &access), place_in_gl(share, &access)};
        move_writes(&places[acquires], &places[!acquires]);
    }
    share->implicit_context = share_implicit_context(share, command->thread);
    share->is_acquired = acquires;
    share->is_written = false;
    share->handover = command->call;
    share->stamp = stamp;
    cl_order_save(&share->sharing->cl->order, &share->clock, NULL);
    share->followers.count = 0;
}

void sharing_submit(struct sharing *sharing, struct cl_stamp stamp)
{
    const struct cl_command *command = &sharing->cl->command;
    ARRAY_FOREACH (access, &command->accesses) {
        struct share *share = access->memory->storage->share;
        if (share && cl_role_hands_over(command->role))
            hand_over(share, command, stamp);
        else if (share)
            share->is_written |= (access->mode & CL_ACCESS_WRITES) != 0;
    }
}

static struct access access_in_gl(const struct share *share, const struct gl_access *own)
{
    struct access access = {.range = own->range, .writes = own->storage->writes};
    if (own->buffer) {
        access.storage = storage_of_gl_buffer(own->buffer);
        access.region = region_of_range(own->range);
    } else {
        access.storage = storage_of_gl_texture((struct gl_texture *)own->object, share->level);
        access.levels = own->levels;
        access.region = region_scaled(region_of_range(texels_of(share, own)),
                                      image_pixel_size(&access.storage.image));
    }
    access.root_size = region_extent(&access.storage.region);
    return access;
}

static void add_access(access_array *accesses, struct access access, unsigned mode,
                       const struct place *place)
{
    access.mode = mode | ACCESS_WHOLE;
    access.is_exact = true;
    access.binding = -1;
    if (place && mode == ACCESS_READS)
        access.unwritten = writes_count_unwritten(place->writes, place->level, place->range);
    ARRAY_PUSH(accesses, access);
}

void share_add_accesses(access_array *accesses, const struct cl_access *access, enum cl_role role)
{
    const struct share *share = access->memory->storage->share;
    bool acquires = role == CL_ROLE_ACQUIRE;
    struct access in_cl = {
        .storage = storage_of_cl_memory(share->memory),
        .range = cl_memory_range(share->memory),
        .region = access->stored,
        .root_size = share->memory->size,
        .writes = cl_memory_writes(share->memory),
        .cl = access,
    };
    struct gl_access own;
    if (!share_moves(share, role))
        return;
    if (!share_reach(share, &own)) {
        add_access(accesses, in_cl, acquires ? ACCESS_WRITES : ACCESS_READS, NULL);
        return;
    }
    struct access in_gl = access_in_gl(share, &own);
    struct place source = acquires ? place_in_gl(share, &own) : place_in_cl(share, &own);
    add_access(accesses, acquires ? in_gl : in_cl, ACCESS_READS, &source);
    add_access(accesses, acquires ? in_cl : in_gl, ACCESS_WRITES, NULL);
}
