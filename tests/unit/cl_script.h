/* Feeds an OpenCL model made-up calls. */
#pragma once

#include <CL/cl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "check/observe.h"
#include "model/cl/model.h"

/* Its kernels do just what their qualifiers allow, but for `update`, which also reads. */
static const char script_source[] = "kernel void copy(global int *to, global const int *from) {}\n"
                                    "kernel void update(global int *data) {}\n";

enum { PROGRAM = 0x100, COPY, UPDATE, FIRST_HANDLE = 0x1000 };

struct script {
    struct checker *checker;
    struct cl_model *model;
    uint64_t calls;
    uint64_t handles;
    bool one_site; /* otherwise each call has its own, so that no findings fold */
};

/* An argument by name. One with `data` points at it. */
struct given {
    enum arg_key key;
    uint64_t word;
    const void *data;
    size_t size;
};

#define WORD(key, value)                      \
    {                                         \
        ARG_##key, (uint64_t)(value), NULL, 0 \
    }
#define DATA(key, pointer, size)              \
    {                                         \
        ARG_##key, (size) != 0, pointer, size \
    }
#define WORDS(key, ...) \
    DATA(key, ((const uint64_t[]){__VA_ARGS__}), sizeof((uint64_t[]){__VA_ARGS__}))
#define GIVEN(...) ((const struct given[]){__VA_ARGS__, {0}})

struct made_call {
    struct call call;
    struct payload payloads[MAX_ARGS];
};

static inline void script_give(struct made_call *made, const struct given *given)
{
    for (struct call *call = &made->call; given && given->key; given++) {
        int arg = function_param_index(call->function, given->key);
        assert_in_range(arg, 0, MAX_ARGS - 1);
        call->args[arg] = given->word;
        if (given->size)
            made->payloads[call->payload_count++] = (struct payload){
                .role = PAYLOAD_ARGUMENT, .arg = arg, .size = given->size, .data = given->data};
    }
}

static inline void script_prepare(struct script *script, struct made_call *made,
                                  enum function_id id, const struct given *given)
{
    script->calls += !(functions[id].flags & FUNCTION_OBSERVATION);
    made->call = (struct call){
        .function = &functions[id],
        .number = script->calls,
        .site = script->one_site ? 1 : script->calls,
        .payloads = made->payloads,
    };
    script_give(made, given);
}

static inline void script_apply(struct script *script, const struct made_call *made)
{
    cl_model_enter(script->model, &made->call);
    cl_model_return(script->model, &made->call);
}

static inline uint64_t script_call(struct script *script, enum function_id id, uint64_t result,
                                   const struct given *given)
{
    struct made_call made;
    script_prepare(script, &made, id, given);
    made.call.result = result;
    script_apply(script, &made);
    return result;
}

static inline uint64_t script_handle(struct script *script)
{
    return FIRST_HANDLE + 16 * script->handles++;
}

#define CALL(script, function, ...) script_call(script, FN_##function, 0, GIVEN(__VA_ARGS__))
#define CREATE(script, function, ...) \
    script_call(script, FN_##function, script_handle(script), GIVEN(__VA_ARGS__))

/* Stands in for the front end. */
static inline void script_fill_facts(struct script *script)
{
    const Pb__SourceFacts *facts =
        facts_cache_get(checker_options(script->checker)->facts,
                        cl_program_source(cl_model_program(script->model, PROGRAM)));
    Pb__Resource *arguments[] = {facts_kernel(facts, "copy")->arguments[0],
                                 facts_kernel(facts, "copy")->arguments[1],
                                 facts_kernel(facts, "update")->arguments[0]};
    const uint32_t uses[] = {USE_WRITE, USE_READ, USE_READ | USE_WRITE};
    for (size_t i = 0; i < LENGTH_OF(arguments); i++) {
        arguments[i]->uses = uses[i];
        arguments[i]->certain = true;
    }
}

/* Stands in for the interpreter: the made-up kernels access every byte of their arguments. */
static inline ProtobufCMessage *script_answer(const Pb__Question *question)
{
    if (!question->overlap)
        return NULL;
    Pb__Overlap *answer = memory_zeroed(sizeof *answer);
    pb__overlap__init(answer);
    answer->conflicts = CONFLICT_READ_AFTER_WRITE;
    answer->launch = question->overlap->earlier->n_launches - 1;
    return &answer->base;
}

static inline void script_start(struct script *script)
{
    struct facts_cache *facts = facts_cache_create(analysis_create_local(script_answer));
    *script = (struct script){.checker = checker_create(&(struct checker_options){.facts = facts})};
    prover_set_trace(checker_prover(script->checker), "");
    script->model = cl_model_create();
    cl_checker_observe(script->checker, script->model);
    script_call(script, FN_clCreateProgramWithSource, PROGRAM,
                GIVEN(DATA(strings, script_source, strlen(script_source))));
    script_call(script, FN_clCreateKernel, COPY,
                GIVEN(WORD(program, PROGRAM), DATA(kernel_name, "copy", 4)));
    script_call(script, FN_clCreateKernel, UPDATE,
                GIVEN(WORD(program, PROGRAM), DATA(kernel_name, "update", 6)));
    script_fill_facts(script);
}

static inline void script_end(struct script *script)
{
    cl_model_destroy(script->model);
    struct facts_cache *facts = checker_options(script->checker)->facts;
    checker_destroy(script->checker);
    analysis_destroy(facts_cache_analysis(facts));
    facts_cache_destroy(facts);
}

static inline uint64_t script_queue(struct script *script, bool out_of_order)
{
    return CREATE(script, clCreateCommandQueue,
                  WORD(properties, out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0));
}

/* With contents. */
static inline uint64_t script_buffer(struct script *script, uint64_t size)
{
    return CREATE(script, clCreateBuffer, WORD(flags, CL_MEM_COPY_HOST_PTR), WORD(size, size));
}

static inline uint64_t script_sub_buffer(struct script *script, uint64_t parent, uint64_t offset,
                                         uint64_t size)
{
    return CREATE(script, clCreateSubBuffer, WORD(buffer, parent),
                  WORDS(buffer_create_info, offset, size));
}

static inline void script_argument(struct script *script, uint64_t kernel, uint32_t index,
                                   uint64_t memory)
{
    CALL(script, clSetKernelArg, WORD(kernel, kernel), WORD(arg_index, index),
         WORDS(arg_value, memory));
}

/* Launches `update` on the buffer, after an event unless that is 0. Returns its event. */
static inline uint64_t script_update(struct script *script, uint64_t queue, uint64_t buffer,
                                     uint64_t after)
{
    uint64_t event = script_handle(script);
    script_argument(script, UPDATE, 0, buffer);
    CALL(script, clEnqueueNDRangeKernel, WORD(command_queue, queue), WORD(kernel, UPDATE),
         DATA(event_wait_list, &after, after ? sizeof after : 0), WORDS(event, event));
    return event;
}

static inline size_t script_findings(struct script *script)
{
    size_t count = 0;
    while (checker_finding(script->checker, count))
        count++;
    return count;
}
