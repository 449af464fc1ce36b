/* Long runs whose results depend on all their earlier steps. Each step prints one of them. */
#include <pthread.h>

#include "tests/programs/cl/scenario.h"
#include "tests/programs/noise.h"

static cl_kernel mixing_kernel(void)
{
    return make_kernel("kernel void mix_in(global uint *state, global const uint *fresh)\n"
                       "{ size_t i = get_global_id(0); state[i] = state[i] * 33 + fresh[i]; }",
                       "mix_in", NULL);
}

static cl_mem bind_noise_buffer(cl_kernel kernel)
{
    cl_mem fresh = make_buffer(CL_MEM_READ_ONLY, NOISE_BYTES, NULL);
    set_mem(kernel, 1, fresh);
    return fresh;
}

static void upload_noise(cl_command_queue on, cl_mem buffer)
{
    CHECK(clEnqueueWriteBuffer(on, buffer, CL_TRUE, 0, NOISE_BYTES, noise(), 0, NULL, NULL));
}

static void print_word(cl_command_queue on, cl_mem buffer)
{
    cl_uint words[GROUP];
    CHECK(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    printf("%u\n", words[5]);
}

/* Each step's event and pending read reach into the next, on another queue. The host may not read
 * the state, most of which is never written. */
static void events(void)
{
    cl_kernel kernel = mixing_kernel();
    cl_mem fresh = bind_noise_buffer(kernel);
    cl_mem state = make_buffer(CL_MEM_HOST_NO_ACCESS, 4 * BYTES, NULL);
    cl_mem result = make_ramp(0, 0);
    cl_command_queue other = make_queue(IN_ORDER);
    cl_uint words[GROUP] = {0};
    cl_event done, read;
    set_mem(kernel, 0, state);
    CHECK(clRetainMemObject(state));
    CHECK(clEnqueueCopyBuffer(queue, result, state, 0, 0, sizeof words, 0, NULL, &read));
    for (int step = 0; step < step_count(); step++) {
        upload_noise(queue, fresh);
        CHECK(clWaitForEvents(1, &read));
        CHECK(clReleaseEvent(read));
        printf("%u\n", words[5]);
        launch(queue, kernel, GROUP, NULL, &done);
        CHECK(clFlush(queue));
        CHECK(clEnqueueCopyBuffer(other, state, result, 0, 0, sizeof words, 1, &done, NULL));
        CHECK(clEnqueueReadBuffer(other, result, CL_FALSE, 0, sizeof words, words, 0, NULL, &read));
        CHECK(clFlush(other));
        CHECK(clReleaseEvent(done));
        cl_mem temporary = clCreateBuffer(env.context, 0, 64, NULL, NULL);
        CHECK(clReleaseMemObject(temporary));
    }
    CHECK(clWaitForEvents(1, &read));
    CHECK(clReleaseEvent(read));
    CHECK(clReleaseMemObject(state));
}

/* One buffer stays mapped as staging memory, and the state is mapped in each step. */
static void mapped(void)
{
    cl_kernel kernel = mixing_kernel();
    cl_mem fresh = bind_noise_buffer(kernel);
    static cl_uint own[COUNT] __attribute__((aligned(4096)));
    cl_mem state = make_buffer(CL_MEM_USE_HOST_PTR, BYTES, own);
    cl_mem pinned = make_ramp(CL_MEM_ALLOC_HOST_PTR, 0);
    cl_uint *staging = map_ramp(queue, pinned, CL_MAP_READ | CL_MAP_WRITE);
    set_mem(kernel, 0, state);
    for (int step = 0; step < step_count(); step++) {
        staging[0] = step + 1 < step_count(); /* back to what it was mapped with */
        cl_uint *words = map_ramp(queue, state, CL_MAP_READ | CL_MAP_WRITE);
        printf("%u\n", words[5]);
        words[step % GROUP] += step;
        upload_noise(queue, fresh);
        CHECK(clEnqueueUnmapMemObject(queue, state, words, 0, NULL, NULL));
        launch(queue, kernel, GROUP, NULL, NULL);
    }
    CHECK(clEnqueueUnmapMemObject(queue, pinned, staging, 0, NULL, NULL));
    print_word(queue, pinned);
}

static void svm(void)
{
    require(env.major_version >= 2 && device_value(CL_DEVICE_SVM_CAPABILITIES), "SVM");
    cl_kernel kernel = mixing_kernel();
    cl_mem fresh = bind_noise_buffer(kernel);
    cl_uint *state = clSVMAlloc(env.context, CL_MEM_READ_WRITE, BYTES, 0), words[GROUP] = {0};
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, state, words, sizeof words, 0, NULL, NULL));
    CHECK(clSetKernelArgSVMPointer(kernel, 0, state));
    for (int step = 0; step < step_count(); step++) {
        upload_noise(queue, fresh);
        launch(queue, kernel, GROUP, NULL, NULL);
        CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, words, state, sizeof words, 0, NULL, NULL));
        printf("%u\n", words[5]);
    }
    clSVMFree(env.context, state);
}

/* Only a proof shows that the two launches need no event between them. */
static void disjoint(void)
{
    cl_kernel kernel =
        make_kernel("kernel void add(global uint *data, uint i) { data[i] += 3; }", "add", NULL);
    cl_mem fresh = make_buffer(0, NOISE_BYTES, NULL);
    cl_command_queue queues[] = {queue, make_queue(IN_ORDER)};
    for (int step = 0; step < step_count(); step++)
        upload_noise(queue, fresh);
    cl_mem data = make_ramp(0, 0);
    set_mem(kernel, 0, data);
    for (cl_uint i = 0; i < 2; i++) {
        set_uint(kernel, 1, 4 + i);
        CHECK(clEnqueueTask(queues[i], kernel, 0, NULL, NULL));
    }
    CHECK(clFinish(queues[1]));
    print_word(queue, data);
}

struct chain {
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem fresh, state;
};

static void CL_CALLBACK release_event(cl_event event, cl_int status, void *unused)
{
    (void)status;
    (void)unused;
    clReleaseEvent(event);
}

static void *run_chain(void *argument)
{
    const struct chain *chain = argument;
    for (int step = 0; step < step_count(); step++) {
        cl_event done;
        upload_noise(chain->queue, chain->fresh);
        launch(chain->queue, chain->kernel, GROUP, NULL, &done);
        CHECK(clSetEventCallback(done, CL_COMPLETE, release_event, NULL));
        print_word(chain->queue, chain->state);
    }
    return NULL;
}

static void *await_end(void *end)
{
    CHECK(clWaitForEvents(1, end));
    return NULL;
}

/* Three threads work with callbacks, while a fourth stays in one call. */
static void threads(void)
{
    enum { CHAINS = 3 };
    struct chain chains[CHAINS];
    pthread_t ids[CHAINS], waiter;
    cl_event end = make_user_event();
    for (int i = 0; i < CHAINS; i++) {
        cl_kernel kernel = mixing_kernel();
        chains[i] = (struct chain){make_queue(IN_ORDER), kernel, bind_noise_buffer(kernel),
                                   make_ramp(0, i)};
        set_mem(kernel, 0, chains[i].state);
    }
    pthread_create(&waiter, NULL, await_end, &end);
    for (int i = 0; i < CHAINS; i++)
        pthread_create(&ids[i], NULL, run_chain, &chains[i]);
    for (int i = 0; i < CHAINS; i++)
        pthread_join(ids[i], NULL);
    CHECK(clSetUserEventStatus(end, CL_COMPLETE));
    pthread_join(waiter, NULL);
}

/* No snapshot can wait for this launch. */
static void held(void)
{
    cl_kernel kernel = mixing_kernel();
    cl_mem fresh = make_buffer(0, NOISE_BYTES, NULL), state = make_ramp(0, 0);
    cl_command_queue other = make_queue(IN_ORDER);
    cl_event go = make_user_event();
    set_mem(kernel, 0, state);
    set_mem(kernel, 1, make_ramp(0, 1));
    launch(other, kernel, GROUP, &go, NULL);
    for (int step = 0; step < step_count(); step++)
        upload_noise(queue, fresh);
    CHECK(clSetUserEventStatus(go, CL_COMPLETE));
    print_word(other, state);
}

/* The driver may free each queue, although its event lives on. */
static void released(void)
{
    cl_mem fresh = make_buffer(0, NOISE_BYTES, NULL), marks = make_buffer(0, NOISE_BYTES, NULL);
    for (int i = 0; i < 2 * step_count(); i++) {
        cl_command_queue brief = clCreateCommandQueue(env.context, env.device, 0, NULL);
        cl_event done;
        CHECK(clEnqueueFillBuffer(brief, marks, &i, sizeof i, i * sizeof i, sizeof i, 0, NULL,
                                  &done));
        CHECK(clReleaseCommandQueue(brief));
        if (i % 2)
            upload_noise(queue, fresh);
    }
}

/* A linked program does not keep its inputs alive. */
static void linked(void)
{
    require(env.major_version >= 3, "OpenCL 3.0");
    const char *source = "kernel void add(global uint *data) { data[get_global_id(0)] += 3; }";
    cl_mem fresh = make_buffer(0, NOISE_BYTES, NULL), state = make_ramp(0, 0);
    cl_program input = clCreateProgramWithSource(env.context, 1, &source, NULL, NULL);
    CHECK(clCompileProgram(input, 0, NULL, "-cl-std=CL3.0", 0, NULL, NULL, NULL, NULL));
    cl_program program = clLinkProgram(env.context, 0, NULL, NULL, 1, &input, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    CHECK(clReleaseProgram(input));
    CHECK(clReleaseProgram(program));
    set_mem(kernel, 0, state);
    for (int step = 0; step < step_count(); step++) {
        upload_noise(queue, fresh);
        launch(queue, kernel, GROUP, NULL, NULL);
        print_word(queue, state);
    }
    CHECK(clReleaseKernel(kernel));
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        (struct scenario[]){SCENARIO(events),
                                            SCENARIO(mapped),
                                            SCENARIO(svm),
                                            SCENARIO(threads),
                                            SCENARIO(held),
                                            SCENARIO(linked),
                                            SCENARIO(released),
                                            SCENARIO(disjoint),
                                            {0}});
}
