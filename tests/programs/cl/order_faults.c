/* Faults of order between commands. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "tests/programs/cl/faults.h"

static void marker_for_barrier(bool fixed)
{
    cl_command_queue queue = make_queue(OUT_OF_ORDER);
    cl_mem data = make_ramp(0, 0);
    bump(queue, data, NULL, NULL);
    CHECK(
        (fixed ? clEnqueueBarrierWithWaitList : clEnqueueMarkerWithWaitList)(queue, 0, NULL, NULL));
    bump(queue, data, NULL, NULL);
}

static void barrier_lists_another_event(bool fixed)
{
    cl_command_queue queue = make_queue(OUT_OF_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_event *needed = new_event();
    cl_event *other = new_event();
    bump(queue, data, NULL, needed);
    bump(queue, make_ramp(0, 0), NULL, other);
    CHECK(clEnqueueBarrierWithWaitList(queue, 1, fixed ? needed : other, NULL));
    bump(queue, data, NULL, NULL);
}

static void blocking_read_out_of_order(bool fixed)
{
    cl_command_queue queue = make_queue(fixed ? IN_ORDER : OUT_OF_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_uint value = 0;
    bump(queue, data, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
}

static void user_event_set_too_early(bool fixed)
{
    cl_command_queue first = make_queue(IN_ORDER);
    cl_command_queue second = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_event gate = make_user_event();
    bump(second, data, &gate, NULL);
    fill(first, data, 0, BYTES);
    if (fixed)
        CHECK(clFinish(first));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static sem_t called;

static void CL_CALLBACK post(cl_event event, cl_int status, void *awaited)
{
    (void)event;
    (void)status;
    if (awaited)
        CHECK(clWaitForEvents(1, awaited));
    sem_post(&called);
}

static void call_back(cl_command_queue queue, cl_mem data, cl_int type, cl_event *awaited)
{
    cl_event event = NULL;
    sem_init(&called, 0, 0);
    bump(queue, data, NULL, &event);
    CHECK(clSetEventCallback(event, type, post, awaited));
    CHECK(clReleaseEvent(event));
    CHECK(clFlush(queue));
    sem_wait(&called);
}

static void callback_on_submission(bool fixed)
{
    cl_mem data = make_ramp(0, 0);
    call_back(make_queue(IN_ORDER), data, fixed ? CL_COMPLETE : CL_SUBMITTED, NULL);
    bump(make_queue(IN_ORDER), data, NULL, NULL);
}

static void wait_in_callback(bool fixed)
{
    static cl_event complete;
    complete = make_user_event();
    CHECK(clSetUserEventStatus(complete, CL_COMPLETE));
    call_back(make_queue(IN_ORDER), make_ramp(0, 0), CL_COMPLETE, fixed ? NULL : &complete);
}

static void release_before_user_event(bool fixed)
{
    cl_int status = CL_SUCCESS;
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_mem data = clCreateBuffer(env.context, 0, BYTES, NULL, &status);
    CHECK(status);
    cl_event gate = make_user_event();
    bump(queue, data, &gate, NULL);
    if (!fixed)
        CHECK(clReleaseMemObject(data));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    if (fixed)
        CHECK(clReleaseMemObject(data));
}

static void user_event_dropped(bool fixed)
{
    cl_int status = CL_SUCCESS;
    cl_event gate = clCreateUserEvent(env.context, &status);
    CHECK(status);
    bump(make_queue(IN_ORDER), make_ramp(0, 0), &gate, NULL);
    if (fixed)
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clReleaseEvent(gate));
    if (!fixed)
        exit(EXIT_SUCCESS);
}

static void overlapping_sub_buffers(bool fixed)
{
    cl_mem whole = make_ramp(0, 0);
    bump(make_queue(IN_ORDER), make_sub_buffer(whole, 0, BYTES / 2), NULL, NULL);
    bump(make_queue(IN_ORDER), make_sub_buffer(whole, fixed ? BYTES / 2 : 0, BYTES / 2), NULL,
         NULL);
}

static void parent_beside_sub_buffer(bool fixed)
{
    cl_mem whole = make_ramp(0, 0);
    bump(make_queue(IN_ORDER), make_sub_buffer(whole, 0, BYTES / 2), NULL, NULL);
    if (fixed)
        fill(make_queue(IN_ORDER), make_sub_buffer(whole, BYTES / 2, BYTES / 2), 0, BYTES / 2);
    else
        fill(make_queue(IN_ORDER), whole, BYTES / 2, BYTES / 2);
}

static void interleaved_rectangles(bool fixed)
{
    static const cl_uint zeros[COUNT];
    const size_t corner[3] = {0, 0, 0};
    const size_t beside[3] = {fixed ? 32 : 28, 0, 0};
    const size_t columns[3] = {32, 16, 1};
    cl_command_queue queue = make_queue(OUT_OF_ORDER);
    cl_mem data = make_ramp(0, 0);
    for (int i = 0; i < 2; i++)
        CHECK(clEnqueueWriteBufferRect(queue, data, CL_FALSE, i ? beside : corner, corner, columns,
                                       64, 0, 0, 0, zeros, 0, NULL, NULL));
}

static void host_memory_between_queues(bool fixed)
{
    static cl_uint staging[COUNT];
    cl_command_queue first = make_queue(IN_ORDER);
    cl_command_queue second = make_queue(IN_ORDER);
    cl_event *arrived = new_event();
    CHECK(
        clEnqueueReadBuffer(first, make_ramp(0, 7), CL_FALSE, 0, BYTES, staging, 0, NULL, arrived));
    CHECK(clFlush(first));
    CHECK(clEnqueueWriteBuffer(second, make_ramp(0, 0), CL_FALSE, 0, BYTES, staging, fixed,
                               fixed ? arrived : NULL, NULL));
}

static void copied_before_read_ends(bool fixed)
{
    static cl_uint staging[COUNT];
    CHECK(clEnqueueReadBuffer(make_queue(IN_ORDER), make_ramp(0, 7), fixed, 0, BYTES, staging, 0,
                              NULL, NULL));
    make_buffer(CL_MEM_COPY_HOST_PTR, BYTES, staging);
}

static void atomics_from_two_queues(bool fixed)
{
    cl_command_queue first = make_queue(IN_ORDER);
    cl_kernel count =
        make_kernel("kernel void count(global uint *n) { atomic_inc(n); }", "count", NULL);
    set_mem(count, 0, make_ramp(0, 0));
    launch(first, count, GROUP, NULL, NULL);
    launch(fixed ? first : make_queue(IN_ORDER), count, GROUP, NULL, NULL);
}

static void migration_beside_kernel(bool fixed)
{
    cl_command_queue queue = make_queue(OUT_OF_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_event *moved = new_event();
    CHECK(clEnqueueMigrateMemObjects(queue, 1, &data, 0, 0, NULL, moved));
    bump(queue, data, fixed ? moved : NULL, NULL);
}

static void unmap_on_another_queue(bool fixed)
{
    cl_command_queue first = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_event *unmapped = new_event();
    CHECK(clEnqueueUnmapMemObject(first, data, map_ramp(first, data, CL_MAP_WRITE), 0, NULL,
                                  unmapped));
    CHECK(clFlush(first));
    bump(make_queue(IN_ORDER), data, fixed ? unmapped : NULL, NULL);
}

static void unmapped_while_kernel_is_held(bool fixed)
{
    cl_command_queue first = make_queue(IN_ORDER);
    cl_mem data = make_ramp(0, 0);
    cl_event gate = make_user_event();
    cl_uint *mapping = map_ramp(first, data, CL_MAP_WRITE);
    bump(make_queue(IN_ORDER), data, &gate, NULL);
    CHECK(clEnqueueUnmapMemObject(first, data, mapping, 0, NULL, NULL));
    if (fixed)
        CHECK(clFinish(first));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void *finish_queue(void *queue)
{
    CHECK(clFinish(queue));
    return NULL;
}

/* The program exits while another thread waits, so the error shows only at the very end. */
static void exit_during_endless_wait(bool fixed)
{
    cl_command_queue queue = make_queue(IN_ORDER);
    cl_event gate = make_user_event();
    pthread_t waiter;
    CHECK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    if (fixed)
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    require(pthread_create(&waiter, NULL, finish_queue, queue) == 0, "threads");
    sleep(1);
    exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(marker_for_barrier),
        SCENARIO(barrier_lists_another_event),
        SCENARIO(blocking_read_out_of_order),
        SCENARIO(user_event_set_too_early),
        SCENARIO(callback_on_submission),
        SCENARIO(wait_in_callback),
        SCENARIO(release_before_user_event),
        SCENARIO(user_event_dropped),
        SCENARIO(overlapping_sub_buffers),
        SCENARIO(parent_beside_sub_buffer),
        SCENARIO(interleaved_rectangles),
        SCENARIO(host_memory_between_queues),
        SCENARIO(copied_before_read_ends),
        SCENARIO(atomics_from_two_queues),
        SCENARIO(migration_beside_kernel),
        SCENARIO(unmap_on_another_queue),
        SCENARIO(unmapped_while_kernel_is_held),
        SCENARIO(exit_during_endless_wait),
        {0},
    };
    return run_scenario(argc, argv, scenarios);
}
