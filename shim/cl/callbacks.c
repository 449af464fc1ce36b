/* Stands between the driver and the program's callbacks, to record what they tell. */
#include "shim/cl/hooks.h"

struct callback {
    uint64_t origin;
    void *user_data;
    union {
        uint64_t word;
        void(CL_CALLBACK *object)(void *, void *);
        void(CL_CALLBACK *event)(cl_event, cl_int, void *);
        void(CL_CALLBACK *error)(const char *, const void *, size_t, void *);
        void(CL_CALLBACK *svm)(cl_command_queue, cl_uint, void **, void *);
    } code;
};

static __thread unsigned callback_depth;

bool cl_is_in_callback(void)
{
    return callback_depth > 0;
}

void cl_callback_escaped(void)
{
    callback_depth -= callback_depth > 0;
}

static const void *begin(const struct callback *callback, enum function_id id, const void *subject,
                         cl_int status)
{
    const void *token = recorder_callback_begin();
    callback_depth++;
    recorder_observe(id,
                     (uint64_t[]){callback->origin, word_from_pointer(subject), (uint64_t)status});
    return token;
}

static void end(const struct callback *callback, const void *token)
{
    recorder_observe(FN_clOnCallbackReturn, &callback->origin);
    callback_depth--;
    recorder_callback_end(token);
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *data)
{
    struct callback *callback = data;
    const void *token = begin(callback, FN_clOnEvent, event, status);
    callback->code.event(event, status, callback->user_data);
    end(callback, token);
    free(callback);
}

static void CL_CALLBACK on_svm_free(cl_command_queue queue, cl_uint count, void **pointers,
                                    void *data)
{
    struct callback *callback = data;
    const void *token = begin(callback, FN_clOnSVMFree, queue, 0);
    callback->code.svm(queue, count, pointers, callback->user_data);
    end(callback, token);
    free(callback);
}

static void pass_object(enum function_id id, void *object, const struct callback *callback)
{
    const void *token = begin(callback, id, object, 0);
    callback->code.object(object, callback->user_data);
    end(callback, token);
}

static void CL_CALLBACK on_memory_destroyed(void *memory, void *callback)
{
    pass_object(FN_clOnMemObjectDestroyed, memory, callback);
    free(callback);
}

static void CL_CALLBACK on_destroyed(void *object, void *callback)
{
    pass_object(FN_clOnDestroyed, object, callback);
    free(callback);
}

/* The next two never free their `struct callback`, as the driver may call them again. */
static void CL_CALLBACK on_built(void *program, void *callback)
{
    pass_object(FN_clOnProgramBuilt, program, callback);
}

static void CL_CALLBACK on_error(const char *text, const void *detail, size_t size, void *data)
{
    const struct callback *callback = data;
    const void *token = begin(callback, FN_clOnContextError, text, 0);
    callback->code.error(text, detail, size, callback->user_data);
    end(callback, token);
}

static void *observer_for(enum function_id id)
{
    switch (id) {
    case FN_clSetEventCallback:
        return (void *)on_event;
    case FN_clEnqueueSVMFree:
        return (void *)on_svm_free;
    case FN_clSetMemObjectDestructorCallback:
        return (void *)on_memory_destroyed;
    case FN_clSetContextDestructorCallback:
    case FN_clSetProgramReleaseCallback:
        return (void *)on_destroyed;
    case FN_clBuildProgram:
    case FN_clCompileProgram:
    case FN_clLinkProgram:
        return (void *)on_built;
    case FN_clCreateContext:
    case FN_clCreateContextFromType:
        return (void *)on_error;
    default:
        return NULL;
    }
}

bool cl_invoke_with_callback(struct frame *frame, uint64_t *args)
{
    void *observer = observer_for(call_id(&frame->call));
    if (!observer)
        return false;
    int data_index = cl_arg_index(frame, ARG_user_data);
    int code_index = data_index - 1;
    if (!args[code_index])
        return false;
    struct callback *callback = memory_zeroed(sizeof *callback);
    *callback = (struct callback){
        frame->call.number, word_to_pointer(args[data_index]), {args[code_index]}};
    args[code_index] = word_from_pointer(observer);
    args[data_index] = word_from_pointer(callback);
    cl_invoke(frame, args);
    if (frame->call.error && observer != (void *)on_built)
        free(callback);
    return true;
}
