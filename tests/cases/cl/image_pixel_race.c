/* Fault: many work-items read, increment and write back the same image pixel.
 * Fix: count with atomics in a buffer, then copy the buffer to the image. */
#include "harness.h"

enum { SIDE = 4, PIXELS = SIDE * SIDE, HITS = 16 * COUNT };

static const char image_source[] =
    "kernel void splat(read_write image2d_t counts, uint side)\n"
    "{\n"
    "    uint i = get_global_id(0);\n"
    "    int2 at = (int2)(i & (side - 1), (i / side) & (side - 1));\n"
    "    write_imageui(counts, at, read_imageui(counts, at) + 1);\n"
    "}\n";

static const char buffer_source[] = "kernel void splat(global uint *counts, uint side)\n"
                                    "{\n"
                                    "    uint pixel = get_global_id(0) % (side * side);\n"
                                    "    atomic_inc(&counts[pixel]);\n"
                                    "}\n";

static const size_t origin[3] = {0, 0, 0};
static const size_t region[3] = {SIDE, SIDE, 1};

static void splat_in_image(cl_command_queue queue, cl_mem image)
{
    require(device_value(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS) > 0, "read-write images");
    const char *options = env.major_version >= 3 ? "-cl-std=CL3.0" : "-cl-std=CL2.0";
    cl_kernel splat = make_kernel(image_source, "splat", options);

    set_mem(splat, 0, image);
    set_uint(splat, 1, SIDE);
    launch(queue, splat, HITS, NULL, NULL);
}

static void splat_through_buffer(cl_command_queue queue, cl_mem image)
{
    cl_uint zeros[PIXELS] = {0};
    cl_kernel splat = make_kernel(buffer_source, "splat", NULL);
    cl_mem counts = make_buffer(CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros);

    set_mem(splat, 0, counts);
    set_uint(splat, 1, SIDE);
    launch(queue, splat, HITS, NULL, NULL);
    CHECK(clEnqueueCopyBufferToImage(queue, counts, image, 0, origin, region, 0, NULL, NULL));
}

int main(int argc, char **argv)
{
    cl_uint got[PIXELS] = {0};
    cl_uint want[PIXELS];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem image = make_image(SIDE, got);

    if (fixed)
        splat_through_buffer(queue, image);
    else
        splat_in_image(queue, image);
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, got, 0, NULL, NULL));
    for (int i = 0; i < PIXELS; i++)
        want[i] = HITS / PIXELS;
    expect("counts", got, want, PIXELS);
    return finish();
}
