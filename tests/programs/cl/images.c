/* Each kind of image, from padded host memory and back through a map and a read. */
#include "scenario.h"

enum { PADDING = 32 };

static const size_t zero[3];
static const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};

/* Pixels are as large as the values of a ramp, and `region` holds COUNT of them. */
static void copy_rows(const size_t region[3], void *padded, size_t row, size_t slice, cl_uint *ramp,
                      bool to_ramp)
{
    for (size_t i = 0; i < region[1] * region[2]; i++, ramp += region[0]) {
        void *place = (char *)padded + i % region[1] * row + i / region[1] * slice;
        memcpy(to_ramp ? ramp : place, to_ramp ? place : ramp, region[0] * sizeof *ramp);
    }
}

static cl_mem create(cl_image_desc description, cl_mem_flags flags, void *pixels)
{
    cl_int status;
    require(device_value(CL_DEVICE_IMAGE_SUPPORT), "images");
    cl_mem image = clCreateImage(env.context, flags, &format, &description, pixels, &status);
    return keep_mem(image, status);
}

static void exercise(cl_image_desc description, const size_t region[3], cl_mem_flags flags)
{
    static cl_uint padded[4 * COUNT];
    cl_uint ramp[COUNT];
    bool is_list = description.image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    size_t row = region[0] * sizeof *ramp + PADDING;
    size_t slice = is_list ? row : region[2] > 1 ? row * (region[1] + 1) : 0;
    fill_ramp(ramp, 0);
    copy_rows(region, padded, row, slice, ramp, false);
    description.image_row_pitch = row;
    description.image_slice_pitch = slice;
    cl_mem image = create(description, flags, padded), data = make_ramp(0, 0);
    CHECK(clEnqueueCopyImageToBuffer(queue, image, data, zero, region, 0, 0, NULL, NULL));
    bump(data, 7);
    CHECK(clEnqueueCopyBufferToImage(queue, data, image, 0, zero, region, 0, NULL, NULL));

    cl_int status;
    void *mapping = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, zero,
                                      region, &row, &slice, 0, NULL, NULL, &status);
    CHECK(status);
    copy_rows(region, mapping, is_list ? slice : row, slice, ramp, true);
    expect_ramp("mapped", ramp, 7);
    fill_ramp(ramp, 100);
    copy_rows(region, mapping, is_list ? slice : row, slice, ramp, false);
    CHECK(clEnqueueUnmapMemObject(queue, image, mapping, 0, NULL, NULL));
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, zero, region, 0, 0, ramp, 0, NULL, NULL));
    expect_ramp("read", ramp, 100);
}

static void line(void)
{
    exercise((cl_image_desc){CL_MEM_OBJECT_IMAGE1D, .image_width = COUNT}, (size_t[]){COUNT, 1, 1},
             CL_MEM_COPY_HOST_PTR);
}

static void lines(void)
{
    exercise((cl_image_desc){CL_MEM_OBJECT_IMAGE1D_ARRAY, 128, .image_array_size = 8},
             (size_t[]){128, 8, 1}, CL_MEM_COPY_HOST_PTR);
}

static void plane(void)
{
    exercise((cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 64, .image_height = 16}, (size_t[]){64, 16, 1},
             CL_MEM_COPY_HOST_PTR);
}

static void plane_in_host_memory(void)
{
    exercise((cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 64, .image_height = 16}, (size_t[]){64, 16, 1},
             CL_MEM_USE_HOST_PTR);
}

static void planes(void)
{
    exercise((cl_image_desc){CL_MEM_OBJECT_IMAGE2D_ARRAY, 32, 8, .image_array_size = 4},
             (size_t[]){32, 8, 4}, CL_MEM_COPY_HOST_PTR);
}

static void volume(void)
{
    exercise((cl_image_desc){CL_MEM_OBJECT_IMAGE3D, 32, 8, .image_depth = 4}, (size_t[]){32, 8, 4},
             CL_MEM_COPY_HOST_PTR);
}

static void on_buffer(void)
{
    cl_uint ramp[COUNT];
    cl_mem data = bumped_ramp(7);
    cl_mem image =
        create((cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, COUNT, .buffer = data}, 0, NULL);
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, zero, (size_t[]){COUNT, 1, 1}, 0, 0, ramp, 0,
                             NULL, NULL));
    expect_ramp("read", ramp, 7);
}

static void sampled(void)
{
    static const char source[] =
        "kernel void sample(global uint *out, read_only image2d_t image, sampler_t sampler)\n"
        "{\n"
        "    int i = get_global_id(0);\n"
        "    out[i] = i + read_imageui(image, sampler, (int2)(i, i)).y;\n"
        "}\n";
    const cl_uint color[] = {6, 7, 8, 9};
    cl_int status;
    cl_mem image = create((cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, .image_height = 4}, 0, NULL);
    cl_mem out = make_buffer(0, BYTES, NULL);
    cl_sampler sampler = clCreateSampler(env.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE,
                                         CL_FILTER_NEAREST, &status);
    CHECK(status);
    CHECK(clEnqueueFillImage(queue, image, color, zero, (size_t[]){4, 4, 1}, 0, NULL, NULL));
    cl_kernel kernel = make_kernel(source, "sample", NULL);
    set_mem(kernel, 0, out);
    set_mem(kernel, 1, image);
    CHECK(clSetKernelArg(kernel, 2, sizeof(cl_sampler), &sampler));
    launch(queue, kernel, COUNT, NULL, NULL);
    read_ramp("out", queue, out, 7);
    CHECK(clReleaseSampler(sampler));
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(line),
        SCENARIO(lines),
        SCENARIO(plane),
        SCENARIO(plane_in_host_memory),
        SCENARIO(planes),
        SCENARIO(volume),
        SCENARIO(on_buffer),
        SCENARIO(sampled),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
