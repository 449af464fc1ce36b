/* Programs that no launch uses, whose sources hold the word "idle", among those that one needs as a
 * header, as part of a link, or for its binary. */
#include "tests/cases/cl/harness.h"

#define ADDS(term) "kernel void add(global uint *data) { data[get_global_id(0)] += " term "; }\n"

static cl_program from_source(const char *source)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(env.context, 1, &source, NULL, &status);
    CHECK(status);
    return program;
}

static cl_program built(cl_program program)
{
    CHECK(clBuildProgram(program, 1, &env.device, NULL, NULL, NULL));
    return program;
}

static cl_program linked(const char *source, const char *header_source)
{
    cl_int status;
    const char *name = "term.h";
    cl_program header = from_source(header_source);
    cl_program object = from_source(source);
    CHECK(clCompileProgram(object, 1, &env.device, NULL, 1, &header, &name, NULL, NULL));
    cl_program program =
        clLinkProgram(env.context, 1, &env.device, NULL, 1, &object, NULL, NULL, &status);
    CHECK(status);
    CHECK(clReleaseProgram(object));
    CHECK(clReleaseProgram(header));
    return program;
}

static cl_program from_binary_of(cl_program original)
{
    size_t size;
    cl_int status;
    CHECK(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    CHECK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    CHECK(clReleaseProgram(original));
    cl_program program = clCreateProgramWithBinary(env.context, 1, &env.device, &size,
                                                   (const unsigned char **)&binary, NULL, &status);
    free(binary);
    CHECK(status);
    return built(program);
}

/* Releases all that it made, so that the driver gives the next program the same handles. */
static void prepare(cl_program program, cl_mem data, cl_command_queue launches_on)
{
    cl_kernel kernel;
    CHECK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    set_mem(kernel, 0, data);
    if (launches_on) {
        launch(launches_on, kernel, COUNT, NULL, NULL);
        CHECK(clFinish(launches_on));
    }
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseProgram(program));
}

int main(int argc, char **argv)
{
    start_clean(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_ramp(CL_MEM_READ_WRITE, 0);

    prepare(linked("#include \"term.h\"\n" ADDS("TERM"), "#define TERM 1\n"), data, queue);
    prepare(linked("#include \"term.h\"\n" ADDS("3133731u + TERM /* idle */"), "#define TERM 9\n"),
            data, NULL);
    prepare(from_binary_of(built(from_source(ADDS("3133731u + 9 /* idle */")))), data, NULL);
    prepare(from_binary_of(built(from_source(ADDS("2")))), data, queue);
    read_ramp("data", queue, data, 3);
    return finish();
}
