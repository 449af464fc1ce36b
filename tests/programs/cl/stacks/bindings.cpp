// Reads a buffer on one queue while a kernel on another writes it, through Khronos's C++ bindings.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

int main()
{
    cl::Context context(CL_DEVICE_TYPE_ALL);
    cl::CommandQueue first(context), second(context);
    cl::Program program(context, "kernel void fill(global int *out) { out[0] = 1; }");
    program.build();
    cl::Buffer buffer(context, CL_MEM_READ_WRITE, sizeof(int));
    cl::KernelFunctor<cl::Buffer> fill(program, "fill");
    int value;
    fill(cl::EnqueueArgs(first, cl::NDRange(1)), buffer);               /* the write */
    second.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof value, &value); /* the fault */
    first.finish();
}
