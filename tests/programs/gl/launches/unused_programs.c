/* Programs that no dispatch uses, among those that one does. Their sources hold the word "idle".
 * With an argument, the one shader's source is made of the arguments. */
#include "tests/cases/gl/harness.h"

#define ADDS(term)                                                  \
    "layout(local_size_x = 64) in;\n"                               \
    "layout(std430, binding = 0) buffer State { uint state[]; };\n" \
    "uniform uint amount;\n"                                        \
    "void main() { state[gl_GlobalInvocationID.x] += " term "; }\n"
#define VERSION "#version 430\n"

static GLuint compile(GLsizei count, const char *const *strings)
{
    GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
    glShaderSource(shader, count, strings, NULL);
    glCompileShader(shader);
    return shader;
}

static GLuint link_shader(GLuint shader)
{
    GLuint program = glCreateProgram();
    glAttachShader(program, shader);
    glLinkProgram(program);
    return program;
}

static GLuint separable_program(const char *source)
{
    return glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source);
}

static void use_with_amount(GLuint program, GLuint amount)
{
    glUseProgram(program);
    glUniform1ui(glGetUniformLocation(program, "amount"), amount);
}

static void dispatch(void)
{
    glDispatchCompute(GROUPS, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
}

static void run_among_idle_programs(void)
{
    GLuint shared = compile(1, &(const char *){VERSION ADDS("amount")});
    GLuint holder = link_shader(shared);
    glDeleteShader(shared);
    GLuint used = link_shader(shared);
    GLuint idle = compute_program(ADDS("3133731u + amount /* idle */"));
    use_with_amount(used, 1);
    use_with_amount(idle, 1000);
    use_with_amount(holder, 2000);
    glDeleteProgram(holder);
    glUseProgram(used);
    dispatch();

    GLuint pipeline;
    GLuint stage = separable_program(VERSION ADDS("amount * 2u"));
    GLuint idle_stage = separable_program(VERSION ADDS("3133731u + amount /* idle */"));
    glUseProgram(0);
    glGenProgramPipelines(1, &pipeline);
    glBindProgramPipeline(pipeline);
    glUseProgramStages(pipeline, GL_COMPUTE_SHADER_BIT, idle_stage);
    glUseProgramStages(pipeline, GL_COMPUTE_SHADER_BIT, stage);
    glProgramUniform1ui(stage, glGetUniformLocation(stage, "amount"), 5);
    glActiveShaderProgram(pipeline, idle_stage);
    glUniform1ui(glGetUniformLocation(idle_stage, "amount"), 3000);
    dispatch();
    glDeleteProgram(idle);
}

int main(int argc, char **argv)
{
    start(2, (char *[]){argv[0], "fixed"}, DESKTOP_GL);
    GLuint state = make_state_buffer();
    if (argc > 1) {
        glUseProgram(link_shader(compile(argc - 1, (const char *const *)argv + 1)));
        dispatch();
    } else {
        run_among_idle_programs();
    }
    GLuint results[WIDTH];
    read_buffer(state, sizeof results, results);
    check_gl_error();
    printf("%u\n", results[0]);
    return 0;
}
