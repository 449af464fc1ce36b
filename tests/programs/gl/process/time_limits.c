/* A timer's handler leaves a loop of calls by siglongjmp, many times. Ordinary calls follow. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

#include "tests/programs/gl/scenes.h"

enum { JUMPS = 300, LATER_CALLS = 1000 };

static sigjmp_buf way_out;

static void jump(int number)
{
    siglongjmp(way_out, number);
}

static void run_out_of_time(void)
{
    static int jumps;
    signal(SIGALRM, jump);
    glIsEnabled(GL_BLEND);
    sigsetjmp(way_out, true);
    if (jumps++ == JUMPS)
        return;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL);
    for (;;)
        glIsEnabled(GL_BLEND);
}

static void same_thread(void)
{
    run_out_of_time();
    for (int i = 0; i < LATER_CALLS; i++)
        glFlush();
    GLuint buffer;
    glCreateBuffers(1, &buffer);
    glNamedBufferData(buffer, sizeof(GLuint), &(GLuint){7}, GL_STATIC_DRAW);
    EXPECT(buffer_word(buffer, 0) == 7);
}

static void *flush_often(void *unused)
{
    for (int i = 0; i < LATER_CALLS; i++)
        glFlush();
    return unused;
}

static void other_thread(void)
{
    glFinish();
    run_out_of_time();
    pthread_t thread;
    pthread_create(&thread, NULL, flush_often, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"same_thread", same_thread, CORE},
        {"other_thread", other_thread, CORE},
    };
    return play(argc, argv, scenes, COUNT_OF(scenes));
}
