/* Three rounds on a buffer and one on an image, read back without blocking. Each argument changes
 * the run, as someone who hunts a fault would:
 *
 *   wait    clFinish after each command
 *   peek    a further read, of another buffer of the same size
 *   spare   other contents in that buffer, which no kernel uses
 *   early   a further read, which a callback brings
 *   late    the same read, with its callback one call later
 *   near    results that are one float away
 *   wrong   other results, from element 700 and in a square of pixels */
#include <sched.h>
#include <stdatomic.h>

#include "tests/cases/cl/harness.h"

enum { ROUNDS = 3, WIDTH = 320, HEIGHT = 240 };

#define TIMES_8(text) text text text text text text text text

static const char source[] = TIMES_8(TIMES_8(
    "// void scale(void) {}\n")) "kernel void scale(global float *data, uint ulps, float error)\n"
                                 "{\n"
                                 "    uint i = get_global_id(0);\n"
                                 "    data[i] = as_float(as_uint(data[i] * 2) + ulps) + (i >= 700 "
                                 "? error : 0);\n"
                                 "}\n"
                                 "kernel void shade(write_only image2d_t image, float error)\n"
                                 "{\n"
                                 "    int2 at = (int2)(get_global_id(0) % 320, get_global_id(0) / "
                                 "320);\n"
                                 "    float blue = all(at / 40 == (int2)(5, 3)) ? error : 0;\n"
                                 "    write_imagef(image, at, (float4)(at.x / 320.0f, at.y / "
                                 "240.0f, blue, 1));\n"
                                 "}\n";

static bool has_word(char **words, const char *wanted)
{
    while (*words && strcmp(*words, wanted) != 0)
        words++;
    return *words != NULL;
}

static void shade_image(cl_command_queue queue, float error)
{
    static cl_uchar pixels[HEIGHT][WIDTH][4];
    const size_t origin[3] = {0};
    const size_t region[3] = {WIDTH, HEIGHT, 1};
    const cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D, WIDTH, HEIGHT};
    cl_int status;
    require(device_value(CL_DEVICE_IMAGE_SUPPORT), "images");
    memset(pixels, 100, sizeof pixels);
    cl_mem image =
        clCreateImage(env.context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNORM_INT8},
                      &desc, pixels, &status);
    cl_kernel shade = make_kernel(source, "shade", NULL);
    set_mem(shade, 0, keep_mem(image, status));
    CHECK(clSetKernelArg(shade, 1, sizeof error, &error));
    launch(queue, shade, (size_t)WIDTH * HEIGHT, NULL, NULL);
    CHECK(clEnqueueReadImage(queue, image, CL_FALSE, origin, region, 0, 0, pixels, 0, NULL, NULL));
}

static void CL_CALLBACK note_arrival(cl_event event, cl_int status, void *has_arrived)
{
    (void)event;
    (void)status;
    *(atomic_bool *)has_arrived = true;
}

/* The calls are the same either way. */
static void read_with_callback(cl_command_queue queue, cl_mem data, bool is_early)
{
    static float values[COUNT];
    static atomic_bool has_arrived;
    cl_event gates[2];
    for (int i = 0; i < 2; i++)
        *new_event() = gates[i] = clCreateUserEvent(env.context, NULL);
    int gate = is_early ? 0 : 1;
    cl_event *read = new_event();
    CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, BYTES, values, 1, &gates[gate], read));
    CHECK(clSetEventCallback(*read, CL_COMPLETE, note_arrival, &has_arrived));
    CHECK(clFlush(queue));
    for (int i = 0; i < 2; i++) {
        CHECK(clSetUserEventStatus(gates[i], CL_COMPLETE));
        while (i == gate && !has_arrived)
            sched_yield();
    }
}

int main(int argc, char **argv)
{
    static float values[ROUNDS + 1][COUNT];
    (void)argc;
    start(2, (char *[]){argv[0], "fixed"});
    float error = has_word(argv, "wrong");
    for (int i = 0; i < COUNT; i++)
        values[0][i] = (float)i + 1;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = make_buffer(CL_MEM_COPY_HOST_PTR, BYTES, values[0]);
    cl_mem other = make_ramp(0, has_word(argv, "spare"));
    cl_kernel scale = make_kernel(source, "scale", NULL);
    set_mem(scale, 0, data);
    set_uint(scale, 1, has_word(argv, "near"));
    CHECK(clSetKernelArg(scale, 2, sizeof error, &error));
    for (int round = 1; round <= ROUNDS; round++) {
        launch(queue, scale, COUNT, NULL, NULL);
        if (has_word(argv, "wait"))
            CHECK(clFinish(queue));
        if (has_word(argv, "peek") && round == 2)
            read_ramp("other", queue, other, has_word(argv, "spare"));
        CHECK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, BYTES, values[round], 0, NULL, NULL));
    }
    if (has_word(argv, "early") || has_word(argv, "late")) {
        CHECK(clFinish(queue));
        read_with_callback(queue, data, has_word(argv, "early"));
    }
    shade_image(queue, error);
    return finish();
}
