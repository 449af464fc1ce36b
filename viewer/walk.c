#include "viewer/walk.h"

#include <ctype.h>

#include "model/gl/objects/objects.h"

/* Of one argument. The rest keep their numbers. */
enum { MAX_NAMED_ELEMENTS = 64 };

struct walk walk_begin(struct trace *trace, struct facts_cache *facts, enum inventory_scope scope)
{
    struct inventory *inventory = inventory_create(facts);
    inventory_limit(inventory, scope);
    trace_seek(trace, 0);
    return (struct walk){trace, facts, .inventory = inventory};
}

void walk_end(struct walk *walk)
{
    inventory_destroy(walk->inventory);
    ARRAY_FREE(&walk->names);
    arena_clear(&walk->long_labels);
}

static const char *copy_label(struct walk *walk, const char *label)
{
    size_t size = strlen(label) + 1;
    if (size > sizeof walk->labels - walk->labels_size)
        return arena_copy(&walk->long_labels, label, size);
    walk->labels_size += size;
    return memcpy(walk->labels + walk->labels_size - size, label, size);
}

static inline void add_name(struct walk *walk, struct named named)
{
    if (named.label)
        named.label = copy_label(walk, named.label);
    ARRAY_PUSH(&walk->names, named);
}

static void name_cl_object(struct walk *walk, const struct cl_object *object)
{
    if (!object)
        return;
    const struct cl_kernel *kernel = object->kind == OBJECT_cl_kernel ? (const void *)object : NULL;
    add_name(walk,
             (struct named){object->kind, object->handle, cl_object_noun(object), object->number,
                            kernel ? kernel->routine->name : NULL, object->created.number});
}

static void name_word(struct walk *walk, enum object_kind kind, uint64_t word)
{
    static const enum object_kind gl_kinds[GL_KIND_COUNT] = {
        [GL_KIND_BUFFER] = OBJECT_gl_buffer,
        [GL_KIND_TEXTURE] = OBJECT_gl_texture,
        [GL_KIND_RENDERBUFFER] = OBJECT_gl_renderbuffer,
        [GL_KIND_SAMPLER] = OBJECT_gl_sampler,
        [GL_KIND_SHADER] = OBJECT_gl_shader,
        [GL_KIND_PROGRAM] = OBJECT_gl_program,
        [GL_KIND_VERTEX_ARRAY] = OBJECT_gl_vertex_array,
        [GL_KIND_FRAMEBUFFER] = OBJECT_gl_framebuffer,
        [GL_KIND_PIPELINE] = OBJECT_gl_program_pipeline,
        [GL_KIND_FEEDBACK] = OBJECT_gl_transform_feedback,
    };
    struct model *model = inventory_model(walk->inventory);
    if (walk->call->function->api == API_CL) {
        name_cl_object(walk, cl_model_object(model->cl, word));
        return;
    }
    for (enum gl_kind own = 0; word && own < GL_KIND_COUNT; own++) {
        if (gl_kinds[own] != kind)
            continue;
        const struct gl_object *object =
            gl_context_object(gl_model_current(model->gl, walk->call->thread), own, word);
        add_name(walk, (struct named){kind, word, gl_kind_name(own), word,
                                      .label = object ? object->label : NULL});
    }
}

/* An input may be gone after the call, and an output is not there before it. */
static void name_arguments(struct walk *walk, bool outputs)
{
    const struct call *call = walk->call;
    for (int i = 0; i < call->function->param_count; i++) {
        const struct param *param = &call->function->params[i];
        if (!param->object || (param->passing > PASS_IN) != outputs)
            continue;
        if (param->passing == PASS_VALUE) {
            name_word(walk, param->object, call->args[i]);
            continue;
        }
        if (!call->args[i])
            continue;
        struct elements words = call_elements(call, param->key);
        for (size_t j = 0; j < words.count && j < MAX_NAMED_ELEMENTS; j++)
            name_word(walk, param->object, elements_at(words, j));
    }
}

bool walk_next(struct walk *walk)
{
    const struct call *call = walk->call = trace_next(walk->trace);
    if (!call)
        return false;
    walk->names.count = walk->labels_size = 0;
    arena_clear(&walk->long_labels);
    name_arguments(walk, false);
    if (call_id(call) == FN_clSetKernelArg)
        name_cl_object(walk, cl_model_argument_object(inventory_model(walk->inventory)->cl, call));
    walk->step = inventory_step(walk->inventory, call);
    if (call->phase & CALL_RETURNS && !call->error) {
        name_arguments(walk, true);
        if (function_result(call->function)->object)
            name_word(walk, function_result(call->function)->object, call->result);
    }
    return true;
}

void put_name(text_buffer *text, const char *noun, uint64_t number, const char *label)
{
    if (noun) {
        put(text, noun);
        put(text, " ");
    }
    put_decimal(text, number);
    if (label) {
        put(text, " \"");
        put_escaped(text, label, strlen(label));
        put(text, "\"");
    }
}

const char *access_verb(const struct access *access)
{
    static const char *const verbs[] = {"binds", "reads", "writes", "reads and writes"};
    unsigned use = access->mode & (ACCESS_READS | ACCESS_WRITES);
    if (access->mode & ACCESS_MAPS)
        return use == ACCESS_READS ? "maps to read" : use ? "maps to write" : "maps";
    return !use && access->mode & ACCESS_DISCARDS ? "discards" : verbs[use];
}

static void put_range(text_buffer *text, const char *unit, struct range range)
{
    bool several = range.end - range.start > 1;
    put(text, unit);
    put(text, several ? "s " : " ");
    put_decimal(text, range.start);
    if (several) {
        put(text, "-");
        put_decimal(text, range.end - 1);
    }
}

void put_access_place(text_buffer *text, const struct access *access)
{
    const struct storage *storage = &access->storage;
    uint64_t start = storage->region.skip;
    if (access->levels) {
        put_range(text, "level",
                  (struct range){storage->level, 32 - __builtin_clz(access->levels)});
        if (storage->image.depth > 1)
            put_range(text, ", layer", access->range);
    } else {
        put_range(text, "byte",
                  (struct range){access->range.start - start, access->range.end - start});
    }
    if (!access->path)
        return;
    put(text, ", ");
    put(text, access->path);
    if (access->binding >= 0) {
        put(text, " ");
        put_decimal(text, access->binding);
    }
    if (access->name && *access->name) {
        put(text, " (");
        put_escaped(text, access->name, strlen(access->name));
        put(text, ")");
    }
}

struct selector selector_parse(const char *text)
{
    struct selector selector = {.text = text};
    size_t length = strcspn(text, "0123456789");
    char *end;
    uint64_t number = strtoull(text + length, &end, 10);
    if (!text[length] || (*end && strncmp(end, " \"", 2) != 0))
        return selector;
    selector.noun_length = length - (length && !isalpha((unsigned char)text[length - 1]));
    selector.number = number;
    return selector;
}

bool selector_matches(const struct selector *selector, const char *noun, uint64_t number,
                      const char *label)
{
    return (number == selector->number && strlen(noun) == selector->noun_length &&
            strncasecmp(noun, selector->text, selector->noun_length) == 0) ||
           (label && strcmp(label, selector->text) == 0);
}

bool selector_matches_access(const struct selector *selector, const struct access *access)
{
    const struct storage *storage = &access->storage;
    return selector_matches(selector, storage->noun, storage->number, storage->label) ||
           (access->name && strcmp(access->name, selector->text) == 0);
}
