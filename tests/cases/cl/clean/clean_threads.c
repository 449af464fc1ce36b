/* No fault: host threads work at once, each with its own queue, kernels and
 * output, all reading one table. The main thread reads the outputs on yet
 * another queue after each thread's clFinish and join. */
#include "tests/cases/cl/harness.h"
#include <pthread.h>

enum { THREADS = 3, ROUNDS = 4 };

struct worker {
    pthread_t thread;
    cl_command_queue queue;
    cl_kernel copy;
    cl_kernel bump;
    cl_mem table;
    cl_mem output;
    cl_uint amount;
};

static void *work(void *argument)
{
    struct worker *worker = argument;

    set_copy(worker->copy, worker->output, worker->table, FAST);
    launch(worker->queue, worker->copy, COUNT, NULL, NULL);
    set_bump(worker->bump, worker->output, worker->amount, FAST);
    for (int round = 0; round < ROUNDS; round++)
        launch(worker->queue, worker->bump, COUNT, NULL, NULL);
    CHECK(clFinish(worker->queue));
    return NULL;
}

int main(int argc, char **argv)
{
    struct worker workers[THREADS];

    start_clean(argc, argv);
    cl_command_queue collector = make_queue(IN_ORDER);
    cl_mem table = make_ramp(CL_MEM_READ_ONLY, 100);
    for (cl_uint i = 0; i < THREADS; i++) {
        workers[i].queue = make_queue(IN_ORDER);
        workers[i].copy = stock_kernel("copy");
        workers[i].bump = stock_kernel("bump");
        workers[i].table = table;
        workers[i].output = make_ramp(CL_MEM_READ_WRITE, 0);
        workers[i].amount = i + 1;
    }

    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            return EXIT_BROKEN;
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        read_ramp("output", collector, workers[i].output, 100 + ROUNDS * workers[i].amount);
    }
    return finish();
}
