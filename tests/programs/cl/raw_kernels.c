/* Kernels that store raw results, for `sanitize --compare` to judge. Each run prints how many bytes
 * it stored. */
#include <math.h>
#include <stdint.h>

#include "tests/programs/cl/scenario.h"

enum { LANES = 64, RESULT_SIZE = 16, MAX_RESULTS = 256, SIDE = 4, MAX_FORMATS = 256 };

static uint32_t random_word(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 32;
}

static void require_extension(const char *name)
{
    char all[8192] = "";
    clGetDeviceInfo(env.device, CL_DEVICE_EXTENSIONS, sizeof all, all, NULL);
    require(strstr(all, name), name);
}

/* `body` has the lane `i`, the float4 `a`, `b` and `c` from -2 to 2, the uint4 `u` and `v`, and
 * put() for any vector of 16 bytes. Each of `parameters` follows a comma. */
static cl_kernel build(const char *options, const char *parameters, const char *body)
{
    static char text[1 << 14];
    snprintf(text, sizeof text,
             "#ifdef HALVES\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n"
             "#define put(x) (*(global __typeof__(+(x)) *)(results + slot) = (x), slot += 64)\n"
             "kernel void evaluate(global uint4 *given, global uint4 *results %s) {\n"
             "uint i = get_global_id(0), slot = i; uint4 u = given[i], v = given[i + 64];\n"
             "float4 a = as_float4(given[i + 128]), b = as_float4(given[i + 192]);\n"
             "float4 c = as_float4(given[i + 256]);\n"
             "%s\n"
             "if (i == 0) given[320].x = slot;\n"
             "}\n",
             parameters, body);
    return make_kernel(text, "evaluate", options);
}

/* With `has_extremes`, the floats are of any size, and some are infinite or NaN. */
static void run(cl_kernel kernel, bool has_extremes)
{
    static const float extremes[] = {0,  -0.0F,  1,        -1,        0.5F, 2.5F,  -3,      2,
                                     90, 1e-40F, INFINITY, -INFINITY, NAN,  3e38F, 0x1p31F, 1e-30F};
    static uint8_t results[MAX_RESULTS * LANES * RESULT_SIZE];
    struct {
        uint32_t words[2 * LANES * 4];
        float reals[3 * LANES * 4];
        uint32_t used[4];
    } given = {0};
    for (int i = 0; i < 2 * LANES * 4; i++)
        given.words[i] = random_word();
    for (int i = 0; i < 3 * LANES * 4; i++)
        given.reals[i] = !has_extremes   ? (float)(random_word() >> 8) * 0x1p-22F - 2
                         : i < LANES * 4 ? extremes[i % 16]
                                         : extremes[(i / 16 + i / (8 * LANES) * i) % 16];
    cl_mem inputs = clCreateBuffer(env.context, CL_MEM_COPY_HOST_PTR, sizeof given, &given, NULL);
    cl_mem outputs = clCreateBuffer(env.context, 0, sizeof results, NULL, NULL);
    size_t lanes = LANES;
    set_mem(kernel, 0, inputs);
    set_mem(kernel, 1, outputs);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &lanes, &lanes, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, inputs, CL_TRUE, sizeof given - sizeof given.used,
                              sizeof *given.used, given.used, 0, NULL, NULL));
    size_t size = *given.used * RESULT_SIZE;
    CHECK(clEnqueueReadBuffer(queue, outputs, CL_TRUE, 0, size, results, 0, NULL, NULL));
    CHECK(clReleaseMemObject(inputs));
    CHECK(clReleaseMemObject(outputs));
    printf("%zu\n", size);
}

/* For `x`, `y` and `z` of a floating type, and `n` and `e` of int. */
#define MATH_FUNCTIONS                                                                             \
    "put(acos(x)); put(acosh(x)); put(acospi(x)); put(asin(x)); put(asinh(x)); put(asinpi(x));\n"  \
    "put(atan(x)); put(atan2(x, y)); put(atanh(x)); put(atanpi(x)); put(atan2pi(x, y));\n"         \
    "put(cbrt(x)); put(ceil(x)); put(copysign(x, y)); put(cos(x)); put(cosh(x)); put(cospi(x));\n" \
    "put(erfc(x)); put(erf(x)); put(exp(x)); put(exp2(x)); put(exp10(x)); put(expm1(x));\n"        \
    "put(fabs(x)); put(fdim(x, y)); put(floor(x)); put(fma(x, y, z)); put(fmax(x, y));\n"          \
    "put(fmin(x, y)); put(fmod(x, y)); put(hypot(x, y)); put(ldexp(x, n)); put(log(x));\n"         \
    "put(log2(x)); put(log10(x)); put(log1p(x)); put(logb(x)); put(maxmag(x, y));\n"               \
    "put(minmag(x, y)); put(nextafter(x, y)); put(pow(x, y)); put(pown(x, n)); put(powr(x, y));\n" \
    "put(remainder(x, y)); put(rint(x)); put(rootn(x, n)); put(round(x)); put(rsqrt(x));\n"        \
    "put(sin(x)); put(sinh(x)); put(sinpi(x)); put(sqrt(x)); put(tan(x)); put(tanh(x));\n"         \
    "put(tanpi(x)); put(tgamma(x)); put(trunc(x)); put(x + y); put(x * y); put(x / y);\n"          \
    "put(x * y - z); put(sign(x)); put(step(x, y)); put(degrees(x)); put(x * length(y));\n"        \
    "put(normalize(x)); put(isless(x, y)); put(isnotequal(x, y)); put(isnormal(x));\n"             \
    "put(isunordered(x, y)); put(signbit(x)); put(frexp(x, &e)); put(remquo(x, y, &e));\n"         \
    "put(fract(x, &z)); put(z); put(modf(x, &z)); put(z); put(sincos(x, &z)); put(z);\n"

static void floats(void)
{
    cl_kernel kernel =
        build("", "", "float4 x = a, y = b, z = c; int4 n = as_int4(u) % 5, e;\n" MATH_FUNCTIONS);
    run(kernel, false);
    run(kernel, true);
}

static void doubles(void)
{
    require_extension("cl_khr_fp64");
    cl_kernel kernel = build("", "",
                             "double2 x = convert_double2(i & 1 ? a.xy : a.zw);\n"
                             "double2 y = convert_double2(b.xy), z = convert_double2(c.xy);\n"
                             "int2 n = as_int2(u.xy) % 5, e;\n" MATH_FUNCTIONS);
    run(kernel, false);
    run(kernel, true);
}

static void halves(void)
{
    require_extension("cl_khr_fp16");
    run(build(
            "-DHALVES", "",
            "half8 x = convert_half8((float8)(a, b)), y = convert_half8((float8)(b, c));\n"
            "put(x); put(x * y); put(x / y); put(x + y); put(sqrt(x)); put(exp(x)); put(sin(x));\n"
            "put(fma(x, y, x)); put(floor(x)); put(x < y); put(convert_short8(x));"),
        false);
}

static void relaxed(void)
{
    run(build("-cl-fast-relaxed-math", "",
              "float4 p = fabs(a);\n"
              "put(a / b); put(a * b + c); put(sin(a)); put(cos(a)); put(tan(a)); put(exp(a));\n"
              "put(exp10(a)); put(log(p)); put(pow(p, b)); put(sqrt(p)); put(rsqrt(p));\n"
              "put(atan2(a, b)); put(tanh(a)); put(half_exp(a)); put(half_divide(a, b));\n"
              "put(half_log(p)); put(half_sin(a)); put(half_powr(p, b)); put(fast_normalize(a));\n"
              "put(mix(a, b, p / 2)); put(smoothstep(-p, p, b)); put(cross(a, b));"),
        false);
}

static void conversions(void)
{
    cl_kernel kernel = build(
        "", "",
        "int4 s = as_int4(u); long2 l = as_long2(u); ulong2 m = as_ulong2(v); ushort8 h;\n"
        "#define EACH(name, x) put(name##_rte(x)); put(name##_rtz(x)); put(name##_rtp(x));"
        " put(name##_rtn(x));\n"
        "EACH(convert_int4_sat, a * 4) EACH(convert_uint4_sat, a * 4) EACH(convert_float4, s)\n"
        "EACH(convert_float4, u) EACH(convert_float4, (long4)(l, l)) EACH(convert_long2_sat, "
        "a.xy)\n"
        "EACH(convert_uchar16_sat, (float16)(a, b, c, a * 128))\n"
        "put(convert_short8_sat((int8)(s, s >> 16))); put(convert_uint4_sat(s));\n"
        "put(convert_int4_sat(u)); put(convert_int4_sat((ulong4)(m, m >> 33)));\n"
        "put(convert_ulong2_sat(l)); put(convert_char16_sat(as_uchar16(u)));\n"
        "vstore_half8_rtp((float8)(a, b), 0, (half *)&h); put(h);\n"
        "vstore_half8_rtz((float8)(a, b), 0, (half *)&h); put(h);\n"
        "vstore_half8((float8)(a, b), 0, (half *)&h); put(h); put(vload_half4(i, (global half "
        "*)given));");
    run(kernel, false);
    run(kernel, true);
}

static void integers(void)
{
    run(build("", "",
              "#define ALL(T) { T x = as_##T(u), y = as_##T(v), z = as_##T(u ^ v.yzwx);"
              " put(abs(x)); put(abs_diff(x, y)); put(add_sat(x, y)); put(sub_sat(x, y));"
              " put(hadd(x, y)); put(rhadd(x, y)); put(clz(x)); put(mad_hi(x, y, z));"
              " put(mad_sat(x, y, z)); put(mul_hi(x, y)); put(rotate(x, y)); put(popcount(x));"
              " put(x >> y); put(x << y); put(x / (y | (T)2 ^ (y & (T)1))); put(select(x, y, z));"
              " put(bitselect(x, y, z)); put(x < y); put(x && y); put(max(x, y)); }\n"
              "ALL(char16) ALL(ushort8) ALL(int4) ALL(long2) ALL(ulong2)\n"
              "put(upsample(as_short4(u.xy), as_ushort4(v.xy))); put(mad24(u >> 8, v >> 8, u));\n"
              "put(shuffle2(a, b, u)); put((int4)(any(as_int4(u)), all(as_int2(u.xy)), 0, 0));"),
        false);
}

static void subgroups(void)
{
    require_extension("_subgroups");
    run(build("-cl-std=CL2.0", "",
              "put((uint4)(work_group_reduce_add(u.x), work_group_scan_inclusive_max(u.y),\n"
              "            work_group_scan_exclusive_add(u.z), work_group_broadcast(u.w, 5)));\n"
              "put((float4)(work_group_reduce_min(a.x), work_group_scan_exclusive_max(a.y),\n"
              "             work_group_any(a.x > 1), work_group_all(a.x > 1))); put(u); put(v);\n"
              "put((uint4)(sub_group_reduce_add(u.x), sub_group_broadcast(u.y, 0),\n"
              "            get_sub_group_size(), sub_group_scan_inclusive_min(u.z)));"),
        false);
}

static cl_mem random_image(cl_mem_object_type type, cl_image_format format)
{
    union {
        float real;
        uint32_t word;
    } texels[SIDE * SIDE * SIDE * 4];
    for (size_t i = 0; i < sizeof texels / sizeof *texels; i++) {
        texels[i].word = random_word();
        if (format.image_channel_data_type == CL_FLOAT)
            texels[i].real = (float)texels[i].word * 0x1p-32F;
    }
    cl_image_desc shape = {type, SIDE, SIDE, SIDE, .image_array_size = SIDE};
    cl_int status;
    cl_mem image =
        clCreateImage(env.context, CL_MEM_COPY_HOST_PTR, &format, &shape, texels, &status);
    CHECK(status);
    return image;
}

static void image_formats(void)
{
    static const char body[] =
        "int2 at = (int2)(i % 4, i / 4 % 4); put(READ(from, at));\n"
        "put((int4)(get_image_channel_order(from), get_image_channel_data_type(from),\n"
        "           get_image_dim(from)));\n"
        "if (i < 16) WRITE(to, at, VALUE);";
    static const char *const options[] = {
        "-DREAD=read_imagef -DWRITE=write_imagef -DVALUE=a",
        "-DREAD=read_imagei -DWRITE=write_imagei -DVALUE=as_int4(u)>>i*2",
        "-DREAD=read_imageui -DWRITE=write_imageui -DVALUE=u>>i*2",
    };
    cl_image_format formats[MAX_FORMATS];
    cl_uint count = 0;
    cl_kernel kernels[3];
    require(device_value(CL_DEVICE_IMAGE_SUPPORT), "images");
    for (int i = 0; i < 3; i++)
        kernels[i] = build(options[i], ", read_only image2d_t from, write_only image2d_t to", body);
    CHECK(clGetSupportedImageFormats(env.context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D,
                                     MAX_FORMATS, formats, &count));
    for (cl_uint i = 0; i < count && i < MAX_FORMATS; i++) {
        cl_channel_type type = formats[i].image_channel_data_type;
        bool is_integer = type >= CL_SIGNED_INT8 && type <= CL_UNSIGNED_INT32;
        cl_kernel kernel = kernels[is_integer ? 1 + (type >= CL_UNSIGNED_INT8) : 0];
        cl_mem images[2];
        uint32_t texels[SIDE * SIDE * 4];
        if (formats[i].image_channel_order == CL_DEPTH)
            continue;
        for (int j = 0; j < 2; j++)
            set_mem(kernel, 2 + j, images[j] = random_image(CL_MEM_OBJECT_IMAGE2D, formats[i]));
        run(kernel, false);
        CHECK(clEnqueueReadImage(queue, images[1], CL_TRUE, (size_t[]){0, 0, 0},
                                 (size_t[]){SIDE, SIDE, 1}, 0, 0, texels, 0, NULL, NULL));
        for (int j = 0; j < 2; j++)
            CHECK(clReleaseMemObject(images[j]));
    }
}

static void samplers(void)
{
    static const cl_mem_object_type types[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D,
                                               CL_MEM_OBJECT_IMAGE3D, CL_MEM_OBJECT_IMAGE1D_ARRAY,
                                               CL_MEM_OBJECT_IMAGE2D_ARRAY};
    require(device_value(CL_DEVICE_IMAGE_SUPPORT), "images");
    cl_kernel kernel = build(
        "",
        ", sampler_t s, image1d_t row, image2d_t plane, image3d_t volume, image1d_array_t rows,"
        " image2d_array_t planes",
        "a += 1; put(read_imagef(row, s, a.x)); put(read_imagef(plane, s, a.xy));\n"
        "put(read_imagef(volume, s, a)); put(read_imagef(rows, s, a.xy));\n"
        "put(read_imagef(planes, s, a));\n"
        "put((int4)(get_image_array_size(rows), get_image_array_size(planes),\n"
        "           get_image_depth(volume), get_image_width(row)));");
    for (int i = 0; i < 5; i++)
        set_mem(kernel, 3 + i,
                keep_mem(random_image(types[i], (cl_image_format){CL_RGBA, CL_FLOAT}), CL_SUCCESS));
    for (int i = 0; i < 16; i++) {
        cl_addressing_mode mode = CL_ADDRESS_CLAMP_TO_EDGE + i / 4;
        bool is_normalised = i & 2;
        if (!is_normalised && mode >= CL_ADDRESS_REPEAT)
            continue;
        cl_sampler sampler =
            clCreateSampler(env.context, is_normalised, mode, CL_FILTER_NEAREST + i % 2, NULL);
        CHECK(clSetKernelArg(kernel, 2, sizeof sampler, &sampler));
        run(kernel, false);
        CHECK(clReleaseSampler(sampler));
    }
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(floats),      SCENARIO(doubles),
        SCENARIO(halves),      SCENARIO(relaxed),
        SCENARIO(conversions), SCENARIO(integers),
        SCENARIO(subgroups),   SCENARIO(image_formats),
        SCENARIO(samplers),    {0},
    };
    return run_scenario(argc, argv, scenarios);
}
