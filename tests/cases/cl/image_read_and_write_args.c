/* Fault: one image is passed as both the read_only and the write_only argument
 * of a kernel, to update it in place. Fix: write to a second image. */
#include "harness.h"

enum { SIDE = 32 };
_Static_assert(SIDE *SIDE == COUNT, "the image holds one ramp");

static const char source[] =
    "kernel void brighten(write_only image2d_t dst, read_only image2d_t src)\n"
    "{\n"
    "    uint side = get_image_width(src);\n"
    "    uint i = get_global_id(0);\n"
    "    int2 at = (int2)(i & (side - 1), i / side);\n"
    "    write_imageui(dst, at, read_imageui(src, at) + 100);\n"
    "}\n";

int main(int argc, char **argv)
{
    const size_t origin[3] = {0, 0, 0};
    const size_t region[3] = {SIDE, SIDE, 1};
    cl_uint pixels[COUNT];
    bool fixed = start(argc, argv);
    cl_command_queue queue = make_queue(IN_ORDER);

    fill_ramp(pixels, 0);
    cl_mem src = make_image(SIDE, pixels);
    cl_mem dst = fixed ? make_image(SIDE, pixels) : src;
    cl_kernel brighten = make_kernel(source, "brighten", NULL);
    set_mem(brighten, 0, dst);
    set_mem(brighten, 1, src);
    launch(queue, brighten, COUNT, NULL, NULL);
    CHECK(clEnqueueReadImage(queue, dst, CL_TRUE, origin, region, 0, 0, pixels, 0, NULL, NULL));
    expect_ramp("pixels", pixels, 100);
    return finish();
}
