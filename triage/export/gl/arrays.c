/* Vertex arrays in the program's memory. A trace has just the bytes that each draw reads, so the
 * program asks its driver where those belong, as a replay does. */
#include "driver/gl/arrays.h"
#include "triage/export/exporter.h"

/* As an argument of both the draw and the helper. */
static const char *shared_argument(struct exporter *exporter, enum arg_key key)
{
    int arg = function_param_index(exporter->lowered->function, key);
    return arg < 0 ? "0" : (exporter->args[arg] = export_argument(exporter, arg));
}

static const char *indices_code(struct exporter *exporter, struct gl_draw draw, size_t index)
{
    const struct argument *indices = lowered_argument(exporter->lowered, ARG_indices);
    if (!indices || indices->binding)
        return literal_number(&exporter->script, TYPE_POINTER, word_from_pointer(draw.indices),
                              true);
    if (indices->kind == ARGUMENT_POINTERS)
        return export_item(exporter, ARG_indices, &indices->items[index]);
    return shared_argument(exporter, ARG_indices);
}

/* As struct draw in helpers.c.in. */
static const char *listed_draws(struct exporter *exporter, size_t count)
{
    uint64_t words[MAX_ARGS];
    lowered_draw_words(exporter->lowered, words);
    text_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        struct gl_draw draw = gl_draw_at(exporter->call, words, i);
        put_printf(&text, "%s{%s, %s, %s, %s, %s, %s}", i ? ", " : "", NUMBER(draw.count),
                   NUMBER(draw.instances), NUMBER(draw.first), NUMBER(draw.base_vertex),
                   NUMBER(draw.base_instance), indices_code(exporter, draw, i));
    }
    return count ? TEXT("(struct draw[]){%s}", script_take(&exporter->script, &text)) : "NULL";
}

void export_point_arrays(struct exporter *exporter)
{
    const struct call *call = exporter->call;
    struct payload *payload = exporter->lowered->vertices;
    struct upload upload = {payload, 0, region_linear(payload->size)};
    struct data like = {.type = TYPE_F32, .noun = "vertices", .is_lasting = true};
    const char *vertices = payload->size ? data_of_upload(exporter, &upload, like).code : "NULL";
    const char *type = shared_argument(exporter, ARG_type);
    size_t count = gl_draw_count(call);
    const char *draws =
        call_has(call, ARG_indirect)
            ? TEXT("read_commands(%s, %s, %s, %s)", type, shared_argument(exporter, ARG_indirect),
                   NUMBER(count), shared_argument(exporter, ARG_stride))
            : listed_draws(exporter, count);
    EMIT("point_arrays(%s, %s, %s, %s);", vertices, type, NUMBER(count), draws);
    /* The driver may read all of the range that the program promised to stay within. */
    const char *base = NUMBER(-(int64_t)(int32_t)call_arg(call, ARG_basevertex));
    export_pass(exporter, ARG_start, TEXT("drawn.first + %s", base));
    export_pass(exporter, ARG_end, TEXT("drawn.last + %s", base));
}
