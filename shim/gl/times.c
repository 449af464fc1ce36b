#include "shim/gl/times.h"

#include "shim/hook/lookup.h"
#include "shim/recorder.h"

/* Asking for a result flushes, so between waits it happens only this often. */
enum { POLL_INTERVAL = 1024 };

static bool stamp(struct context *context, GLuint *query)
{
    const struct gl_driver *driver = &context->driver;
    if (!driver->has[GL_HAS_TIMERS] || !context_begin_asking(context))
        return false;
    /* A display list would keep the query. */
    bool can_stamp = driver->core || !gl_driver_integer(driver, GL_LIST_INDEX);
    if (can_stamp) {
        REAL(glGenQueries)(1, query);
        REAL(glQueryCounter)(*query, GL_TIMESTAMP);
    }
    context_end_asking(context);
    return can_stamp;
}

void times_invoke(struct context *context, struct frame *frame)
{
    struct timer timer = {.call = frame->call.number};
    bool has_started = stamp(context, &timer.queries[0]);
    context_invoke(context, frame, frame->call.args);
    if (has_started && stamp(context, &timer.queries[1]))
        ARRAY_PUSH(&context->timers, timer);
    if (!context->driver.has[GL_HAS_TIMERS])
        recorder_gap("GPUSYNC_TIMES", "needs OpenGL 3.3 or GL_ARB_timer_query");
}

/* False if the timer's results are not available yet. */
static bool record_time(const struct timer *timer)
{
    GLuint is_ready = GL_FALSE;
    REAL(glGetQueryObjectuiv)(timer->queries[1], GL_QUERY_RESULT_AVAILABLE, &is_ready);
    if (!is_ready)
        return false;
    uint64_t args[] = {timer->call, 0, 0};
    for (int i = 0; i < 2; i++)
        REAL(glGetQueryObjectui64v)(timer->queries[i], GL_QUERY_RESULT, &args[1 + i]);
    REAL(glDeleteQueries)(2, timer->queries);
    recorder_observe(FN_glDeviceTime, args);
    return true;
}

void times_collect(struct frame *frame)
{
    struct context *context = current_context;
    unsigned flags = frame->call.function->flags;
    size_t count = context ? context->timers.count : 0;
    bool is_due = flags & FUNCTION_BLOCKS || (flags & FUNCTION_WORK && count % POLL_INTERVAL == 0);
    if (!count || !is_due || !context_begin_asking(context))
        return;
    /* With a query buffer bound, the results would go there. */
    bool is_diverted = context->driver.has[GL_HAS_QUERY_BUFFERS] &&
                       gl_driver_integer(&context->driver, GL_QUERY_BUFFER_BINDING);
    struct timer *timers = context->timers.items;
    size_t done = 0;
    while (!is_diverted && done < count && record_time(&timers[done]))
        done++;
    context->timers.count -= done;
    memmove(timers, timers + done, context->timers.count * sizeof *timers);
    context_end_asking(context);
}
