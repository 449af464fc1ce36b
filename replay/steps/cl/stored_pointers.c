/* Whether a trace keeps pointers in data. A number that equals an address would be translated too,
 * so nothing is translated without a reason. */
#include <sys/param.h>

#include "proto/reader.h"
#include "replay/steps/cl/state.h"

static bool allocates(const struct trace_summary *summary)
{
    for (size_t i = 0; i < summary->function_count; i++) {
        if (cl_function_allocates(summary->functions[i].function->id))
            return true;
    }
    return false;
}

typedef bool word_test(const struct cl_model *model, uint64_t word);

/* Neither a small number nor a pair of them looks like this. */
static bool is_surely_pointer(const struct cl_model *model, uint64_t word)
{
    return word >> 40 && (uint32_t)word >> 20 && cl_model_svm(model, word);
}

/* Allocations have such addresses in a program that is not position-independent. */
static bool may_be_number(const struct cl_model *model, uint64_t word)
{
    const struct cl_memory *memory = word >> 32 ? NULL : cl_model_pointee(model, word);
    return memory && word != memory->host_address;
}

static bool data_has_word(struct trace *trace, const struct cl_model *model, struct call *call,
                          word_test *test)
{
    PAYLOAD_FOREACH (payload, call) {
        bool is_data = payload->role >= PAYLOAD_UPLOAD && payload->role <= PAYLOAD_READBACK;
        const char *bytes = is_data ? trace_load(trace, call, payload) : NULL;
        for (uint64_t at = -payload->offset % sizeof at; bytes && at < payload->size;
             at += sizeof at) {
            uint64_t word = 0;
            memcpy(&word, bytes + at, MIN(sizeof word, payload->size - at));
            if (test(model, word))
                return true;
        }
    }
    return false;
}

static const struct cl_kernel *launched_kernel(const struct cl_model *model,
                                               const struct call *call)
{
    return call->function->flags & FUNCTION_WORK
               ? cl_model_kernel(model, call_arg(call, ARG_kernel))
               : NULL;
}

typedef bool call_test(struct trace *trace, const struct cl_model *model, struct call *call);

static bool shows_stored_pointer(struct trace *trace, const struct cl_model *model,
                                 struct call *call)
{
    const struct cl_kernel *kernel = launched_kernel(model, call);
    return (kernel && cl_kernel_follows_pointers(kernel)) ||
           data_has_word(trace, model, call, is_surely_pointer);
}

static bool has_doubtful_data(struct trace *trace, const struct cl_model *model, struct call *call)
{
    return data_has_word(trace, model, call, may_be_number);
}

static bool has_doubtful_argument(struct trace *trace, const struct cl_model *model,
                                  struct call *call)
{
    (void)trace;
    const struct cl_kernel *kernel = launched_kernel(model, call);
    for (size_t i = 0; kernel && i < kernel->embedded.count; i++) {
        if (may_be_number(model, kernel->embedded.items[i].pointer))
            return true;
    }
    return false;
}

static bool search(struct trace *trace, call_test *test)
{
    if (!allocates(trace_summary(trace)))
        return false;
    struct model model;
    model_init(&model);
    bool is_found = false;
    trace_seek(trace, 0);
    for (struct call *call; !is_found && (call = trace_next(trace));) {
        if (call->function->api != API_CL || call->inserted)
            continue;
        is_found = cl_model_has_allocations(model.cl) && test(trace, model.cl, call);
        model_apply(&model, call);
    }
    model_free(&model);
    trace_seek(trace, 0);
    return is_found;
}

bool trace_stores_pointers(struct trace *trace)
{
    return search(trace, shows_stored_pointer);
}

bool trace_has_doubtful_pointers(struct trace *trace)
{
    return search(trace, has_doubtful_argument) ||
           (trace_stores_pointers(trace) && search(trace, has_doubtful_data));
}
