/* Feeds an OpenGL model made-up calls. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "check/observe.h"
#include "model/gl/model.h"

struct script {
    struct checker *checker;
    struct gl_model *model;
    uint64_t calls;
    uint32_t thread;
    uint32_t site;
    uint64_t result;        /* of the next call */
    struct payload payload; /* of the next call, if it has a size */
};

static inline void script_call(struct script *script, enum function_id id, const uint64_t *args)
{
    struct call call = {
        .function = &functions[id],
        .number = ++script->calls,
        .thread = script->thread,
        .site = script->site,
        .phase = CALL_WHOLE,
        .result = script->result,
        .payloads = &script->payload,
        .payload_count = script->payload.size ? 1 : 0,
    };
    memcpy(call.args, args, sizeof call.args);
    gl_model_enter(script->model, &call);
    gl_model_return(script->model, &call);
    script->result = 0;
    script->payload = (struct payload){0};
}

#define CALL(script, name, ...) script_call(script, FN_##name, (uint64_t[MAX_ARGS]){__VA_ARGS__})

/* Gives each of the first threads a context, all in one share group. */
static inline struct script script_begin(uint32_t threads)
{
    struct script script = {.checker = checker_create(&(struct checker_options){0})};
    script.model = gl_model_create();
    gl_checker_observe(script.checker, script.model);
    for (uint32_t i = 0; i < threads; i++) {
        script.thread = i;
        script.result = EGL_TRUE;
        CALL(&script, eglBindAPI, EGL_OPENGL_API);
        script.result = i + 1;
        CALL(&script, eglCreateContext, 1, 0, i);
        script.result = EGL_TRUE;
        CALL(&script, eglMakeCurrent, 1, 0, 0, i + 1);
    }
    script.thread = 0;
    return script;
}

static inline void script_end(struct script *script)
{
    gl_model_destroy(script->model);
    checker_destroy(script->checker);
}

/* A program with one resource, called `it`, at binding or location 0. */
struct script_program {
    GLenum stage;
    const char *declaration;
    GLenum
        kind; /* GL_SHADER_STORAGE_BLOCK, GL_UNIFORM_BLOCK, GL_PROGRAM_INPUT or a uniform's type */
};

static inline void script_link(struct script *script, GLuint name, struct script_program program)
{
    uint32_t stages = program.stage == GL_COMPUTE_SHADER    ? GL_COMPUTE_SHADER_BIT
                      : program.stage == GL_FRAGMENT_SHADER ? GL_FRAGMENT_SHADER_BIT
                                                            : GL_VERTEX_SHADER_BIT;
    Pb__GlVariable variable = PB__GL_VARIABLE__INIT;
    variable.name = "it";
    variable.type = program.kind;
    variable.stages = stages;
    variable.n_locations = variable.n_bindings = 1;
    variable.locations = variable.bindings = &(int32_t){0};
    Pb__GlVariable *variables[] = {&variable};
    Pb__GlBlock block = PB__GL_BLOCK__INIT;
    block.name = "it";
    block.size = 4;
    block.stages = stages;
    Pb__GlBlock *blocks[] = {&block};

    Pb__GlProgram reflection = PB__GL_PROGRAM__INIT;
    reflection.linked = true;
    reflection.storage_blocks = reflection.uniform_blocks = blocks;
    reflection.uniforms = reflection.inputs = variables;
    reflection.n_storage_blocks = program.kind == GL_SHADER_STORAGE_BLOCK;
    reflection.n_uniform_blocks = program.kind == GL_UNIFORM_BLOCK;
    reflection.n_inputs = program.kind == GL_PROGRAM_INPUT;
    reflection.n_uniforms = 1;
    Pb__GlNote note = PB__GL_NOTE__INIT;
    note.program = &reflection;
    uint8_t packed[256];

    script->result = name + 1;
    CALL(script, glCreateShader, program.stage);
    script->payload = (struct payload){PAYLOAD_ARGUMENT, 2, .size = strlen(program.declaration),
                                       .data = program.declaration};
    CALL(script, glShaderSource, name + 1, 1);
    CALL(script, glCompileShader, name + 1);
    script->result = name;
    CALL(script, glCreateProgram, 0);
    CALL(script, glAttachShader, name, name + 1);
    CALL(script, glDeleteShader, name + 1);
    script->payload =
        (struct payload){PAYLOAD_NOTE, .size = pb__gl_note__pack(&note, packed), .data = packed};
    CALL(script, glLinkProgram, name);
}

static inline void script_buffer(struct script *script, GLuint name, uint64_t size)
{
    CALL(script, glBindBuffer, GL_COPY_WRITE_BUFFER, name);
    CALL(script, glBufferData, GL_COPY_WRITE_BUFFER, size, 1, GL_DYNAMIC_COPY);
}

/* A number below `limit`, by SplitMix64. */
static inline uint32_t script_random(uint64_t *state, uint32_t limit)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return (uint32_t)((value ^ value >> 31) % limit);
}
