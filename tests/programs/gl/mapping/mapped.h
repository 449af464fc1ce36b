/* A mapped buffer, and a shader that tells what the device finds in it. */
#pragma once

#include "tests/programs/gl/scenes.h"

/* Large enough for every way of watching. */
enum { SIZE = 4 << 20, LAST_ROW = SIZE / ROW_BYTES - 1 };

static const GLbitfield coherent = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;

static GLuint source;

static inline GLuint *map_source(GLbitfield storage, GLbitfield access)
{
    void *zeros = calloc(1, SIZE);
    source = make_storage_buffer(SIZE, zeros, storage);
    free(zeros);
    return map_buffer(GL_SHADER_STORAGE_BUFFER, SIZE, access);
}

static inline GLuint device_sees(int row, size_t word)
{
    static GLuint program;
    GLuint copy = make_buffer(ROW_BYTES, NULL);
    glUseProgram(program ? program : (program = copy_program()));
    bind_row(1, copy, 0);
    bind_row(0, source, row);
    glDispatchCompute(GROUPS, 1, 1);
    return buffer_word(copy, word);
}
