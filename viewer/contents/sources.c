#include "viewer/contents/sources.h"

#include "model/gl/objects/executable.h"

static const char *const stage_titles[GL_MODEL_STAGES] = {
    "vertex shader",
    "fragment shader",
    "geometry shader",
    "tessellation control shader",
    "tessellation evaluation shader",
    "compute shader",
};

static void add_stage(source_array *sources, const struct gl_program *program, size_t index)
{
    if (!program || !program->executable)
        return;
    const struct gl_stage *stage = &program->executable->stages[index];
    ARRAY_FOREACH (file, &stage->files) {
        const char *text = stage->entry_point ? NULL : (const char *)file->data;
        ARRAY_PUSH(sources, (struct source_text){stage_titles[index], text, file->len});
    }
}

static void add_cl_program(source_array *sources, const struct cl_program *program)
{
    const Pb__Source *source = program ? cl_program_source(program) : NULL;
    for (size_t i = 0; source && i < source->n_files; i++) {
        const Pb__SourceFile *file = source->files[i];
        ARRAY_PUSH(sources, (struct source_text){i ? file->path : "OpenCL C",
                                                 (char *)file->contents.data, file->contents.len});
    }
    if (source && *source->options)
        ARRAY_PUSH(sources,
                   (struct source_text){"build options", source->options, strlen(source->options)});
}

void sources_of_object(source_array *sources, struct walk *walk, const struct named *object)
{
    const struct model *model = inventory_model(walk->inventory);
    const struct gl_context *context = gl_model_current(model->gl, walk->call->thread);
    if (object->kind == OBJECT_cl_kernel) {
        const struct cl_kernel *kernel = cl_model_kernel(model->cl, object->word);
        add_cl_program(sources, kernel ? kernel->routine->program : NULL);
    } else if (object->kind == OBJECT_cl_program) {
        add_cl_program(sources, cl_model_program(model->cl, object->word));
    } else if (object->kind == OBJECT_gl_program) {
        for (size_t i = 0; i < GL_MODEL_STAGES; i++)
            add_stage(sources, (void *)gl_context_object(context, GL_KIND_PROGRAM, object->word),
                      i);
    } else if (object->kind == OBJECT_gl_shader) {
        const struct gl_shader *shader =
            (void *)gl_context_object(context, GL_KIND_SHADER, object->word);
        if (shader && shader->source.count)
            ARRAY_PUSH(sources, (struct source_text){"GLSL", (char *)shader->source.items,
                                                     shader->source.count});
    }
}

static struct named sources_of_gl_work(source_array *sources, const struct gl_context *context,
                                       bool computes)
{
    struct named first = {0};
    for (size_t i = 0; context && i < GL_MODEL_STAGES; i++) {
        const struct gl_program *program = context->program;
        if (!program && context->pipeline)
            program = context->pipeline->stages[i];
        if (!program || computes != (1U << i == GL_COMPUTE_SHADER_BIT))
            continue;
        if (sources)
            add_stage(sources, program, i);
        if (!first.noun)
            first = (struct named){OBJECT_gl_program, program->object.name, "program",
                                   program->object.name, .label = program->object.label};
    }
    return first;
}

struct named sources_of_call(source_array *sources, struct walk *walk)
{
    const struct call *call = walk->call;
    if (!(call->function->flags & FUNCTION_WORK))
        return (struct named){0};
    if (call->function->api != API_CL)
        return sources_of_gl_work(
            sources, gl_model_current(inventory_model(walk->inventory)->gl, call->thread),
            call->function->flags & FUNCTION_DISPATCHES);
    const struct named *kernel =
        named_find(&walk->names, OBJECT_cl_kernel, call_arg(call, ARG_kernel));
    if (kernel && sources)
        sources_of_object(sources, walk, kernel);
    return kernel ? *kernel : (struct named){0};
}

void put_source_text(text_buffer *text, const struct source_text *source, bool numbered)
{
    if (!source->text) {
        put_line(text, "(%zu bytes of SPIR-V)", source->size);
        return;
    }
    size_t number = 1;
    for (size_t start = 0, length; start < source->size; start += length + 1) {
        const char *line = source->text + start;
        const char *newline = memchr(line, '\n', source->size - start);
        length = newline ? (size_t)(newline - line) : source->size - start;
        if (numbered)
            put_format(text, "%5zu  ", number++);
        put_source_line(text, line, length);
    }
}

void put_sources(text_buffer *text, const source_array *sources)
{
    ARRAY_FOREACH (source, sources) {
        put(text, "\n");
        put_line(text, "%s", source->title);
        put_source_text(text, source, true);
    }
}
