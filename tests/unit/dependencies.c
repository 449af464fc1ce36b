/* Slices, and what has been written, for made-up calls of both APIs. */
#include "model/dependencies.h"

#include "proto/gl/khronos.h"
#include "tests/unit/cl_script.h"

enum { SIZE = 256, SIDE = 8, QUEUE = 0x200, SVM = 0x7000000 };

struct run {
    struct script script; /* only numbers the calls */
    struct inventory *inventory;
    struct dependencies dependencies;
    const struct step *step;
};

/* Returns the call's number. */
static uint64_t feed(struct run *run, enum function_id id, uint64_t result,
                     const struct given *given)
{
    struct made_call made;
    script_prepare(&run->script, &made, id, given);
    made.call.phase = CALL_WHOLE;
    made.call.result = result;
    run->step = dependencies_step(&run->dependencies, run->inventory, &made.call);
    return made.call.number;
}

#define MAKE(function, result, ...) feed(run, FN_##function, result, GIVEN(__VA_ARGS__))
#define DO(function, ...) MAKE(function, 0, __VA_ARGS__)
#define ENQUEUE(function, ...) DO(clEnqueue##function, WORD(command_queue, QUEUE), __VA_ARGS__)

static int start(void **state)
{
    struct run *run = *state = memory_zeroed(sizeof *run);
    run->inventory = inventory_create(NULL);
    MAKE(eglBindAPI, EGL_TRUE, WORD(api, EGL_OPENGL_API));
    MAKE(eglCreateContext, 1, WORD(dpy, 1));
    MAKE(eglMakeCurrent, EGL_TRUE, WORD(dpy, 1), WORD(ctx, 1));
    MAKE(clCreateCommandQueue, QUEUE, WORD(properties, 0));
    MAKE(clCreateProgramWithSource, PROGRAM, DATA(strings, script_source, strlen(script_source)));
    MAKE(clCreateKernel, UPDATE, WORD(program, PROGRAM), DATA(kernel_name, "update", 6));
    return 0;
}

static int end(void **state)
{
    struct run *run = *state;
    dependencies_finish(&run->dependencies, false);
    dependencies_free(&run->dependencies);
    inventory_destroy(run->inventory);
    free(run);
    return 0;
}

/* `calls` ends with a zero. */
static void expect_calls(command_list list, const uint64_t *calls)
{
    ARRAY_FOREACH (command, &list)
        assert_int_equal((*command)->call.number, *calls++);
    assert_int_equal(*calls, 0);
    ARRAY_FREE(&list);
}

#define EXPECT(list, ...) expect_calls(list, (uint64_t[]){__VA_ARGS__, 0})
#define EXPECT_SLICE(origin, ...) \
    EXPECT(dependencies_slice(&run->dependencies, origin, UINT64_MAX), __VA_ARGS__)

static uint64_t fill(struct run *run, uint64_t buffer, uint64_t offset, uint64_t size)
{
    return ENQUEUE(FillBuffer, WORD(buffer, buffer), WORD(offset, offset), WORD(size, size));
}

static uint64_t read_back(struct run *run, uint64_t buffer, uint64_t offset, uint64_t size)
{
    return ENQUEUE(ReadBuffer, WORD(buffer, buffer), WORD(offset, offset), WORD(size, size));
}

static uint64_t update(struct run *run, uint64_t buffer, uint64_t after)
{
    DO(clSetKernelArg, WORD(kernel, UPDATE), WORDS(arg_value, buffer));
    return ENQUEUE(NDRangeKernel, WORD(kernel, UPDATE),
                   DATA(event_wait_list, &after, after ? sizeof after : 0));
}

static void an_overwrite_ends_a_dependency_only_for_its_bytes(void **state)
{
    struct run *run = *state;
    MAKE(clCreateBuffer, 1, WORD(size, SIZE));
    uint64_t first = fill(run, 1, 0, SIZE);
    uint64_t launch = update(run, 1, 0);
    uint64_t low = fill(run, 1, 0, 16);
    uint64_t of_low = read_back(run, 1, 0, 16);
    uint64_t of_all = read_back(run, 1, 0, SIZE);
    EXPECT_SLICE(of_low, low, of_low);
    EXPECT_SLICE(of_all, first, launch, low, of_all);
    EXPECT(dependencies_slice_of_all(&run->dependencies, (uint64_t[]){first, of_low}, 2), first,
           low, of_low);
    const struct command *reader = dependencies_find(&run->dependencies, of_all);
    EXPECT(dependencies_last_writers(&run->dependencies, reader, of_all), low, launch);
    assert_string_equal(dependencies_find(&run->dependencies, launch)->kernel, "update");
}

static void a_launch_behind_a_user_event_may_read_what_is_enqueued_later(void **state)
{
    struct run *run = *state;
    enum { EVENT = 0x300, OTHER_QUEUE };
    MAKE(clCreateBuffer, 1, WORD(size, SIZE));
    MAKE(clCreateCommandQueue, OTHER_QUEUE, WORD(properties, 0));
    MAKE(clCreateUserEvent, EVENT, WORD(context, 1));
    uint64_t launch = update(run, 1, EVENT);
    uint64_t later = DO(clEnqueueFillBuffer, WORD(command_queue, OTHER_QUEUE), WORD(buffer, 1),
                        WORD(size, SIZE));
    DO(clSetUserEventStatus, WORD(event, EVENT));
    uint64_t result = read_back(run, 1, 0, SIZE);
    EXPECT_SLICE(result, launch, later, result);
}

static void a_kernel_may_follow_pointers_to_other_svm(void **state)
{
    struct run *run = *state;
    MAKE(clSVMAlloc, SVM, WORD(size, SIZE));
    MAKE(clSVMAlloc, SVM + SIZE, WORD(size, SIZE));
    uint64_t input = ENQUEUE(SVMMemFill, WORD(svm_ptr, SVM + SIZE), WORD(size, SIZE));
    DO(clSetKernelArgSVMPointer, WORD(kernel, UPDATE), WORD(arg_value, SVM));
    uint64_t launch = ENQUEUE(NDRangeKernel, WORD(kernel, UPDATE));
    uint64_t result =
        ENQUEUE(SVMMap, WORD(svm_ptr, SVM + SIZE), WORD(size, SIZE), WORD(flags, CL_MAP_READ));
    EXPECT_SLICE(result, input, launch, result);
}

static uint64_t define_texture(struct run *run, bool has_pixels)
{
    DO(glBindTexture, WORD(target, GL_TEXTURE_2D), WORD(texture, 1));
    return DO(glTexImage2D, WORD(target, GL_TEXTURE_2D), WORD(internalformat, GL_RGBA8),
              WORD(width, SIDE), WORD(height, SIDE), WORD(pixels, has_pixels));
}

static uint64_t read_level(struct run *run, uint32_t level)
{
    return DO(glGetTexImage, WORD(target, GL_TEXTURE_2D), WORD(level, level));
}

static void a_level_depends_on_the_call_that_generates_it(void **state)
{
    struct run *run = *state;
    uint64_t upload = define_texture(run, true);
    uint64_t generation = DO(glGenerateMipmap, WORD(target, GL_TEXTURE_2D));
    uint64_t of_base = read_level(run, 0);
    uint64_t of_smallest = read_level(run, 3);
    EXPECT_SLICE(of_base, upload, of_base);
    EXPECT_SLICE(of_smallest, upload, generation, of_smallest);
}

static void a_masked_clear_and_a_display_list_keep_what_came_before(void **state)
{
    struct run *run = *state;
    uint64_t upload = define_texture(run, true);
    DO(glBindFramebuffer, WORD(target, GL_FRAMEBUFFER), WORD(framebuffer, 1));
    DO(glFramebufferTexture, WORD(target, GL_FRAMEBUFFER), WORD(attachment, GL_COLOR_ATTACHMENT0),
       WORD(texture, 1));
    uint64_t whole = DO(glClear, WORD(mask, GL_COLOR_BUFFER_BIT));
    DO(glColorMask, WORD(red, GL_TRUE));
    uint64_t masked = DO(glClear, WORD(mask, GL_COLOR_BUFFER_BIT));
    uint64_t first = read_level(run, 0);
    EXPECT_SLICE(first, whole, masked, first);
    uint64_t list = DO(glCallList, WORD(list, 1));
    uint64_t second = read_level(run, 0);
    EXPECT_SLICE(second, upload, whole, masked, list, second);
}

static void texels_are_written_row_by_row(void **state)
{
    struct run *run = *state;
    define_texture(run, false);
    DO(glTexSubImage2D, WORD(target, GL_TEXTURE_2D), WORD(xoffset, 1), WORD(width, 2),
       WORD(height, 3), WORD(pixels, 1));
    read_level(run, 0);
    assert_int_equal(run->step->accesses.items->unwritten, SIDE * SIDE - 2 * 3);
}

static void a_copy_in_opengl_writes_only_what_its_source_had(void **state)
{
    struct run *run = *state;
    for (uint32_t name = 1; name <= 2; name++) {
        DO(glBindBuffer, WORD(target, GL_ARRAY_BUFFER), WORD(buffer, name));
        DO(glBufferData, WORD(target, GL_ARRAY_BUFFER), WORD(size, SIZE));
    }
    DO(glNamedBufferSubData, WORD(buffer, 1), WORD(offset, 8), WORD(size, 16));
    DO(glCopyNamedBufferSubData, WORD(readBuffer, 1), WORD(writeBuffer, 2), WORD(writeOffset, 100),
       WORD(size, 128));
    DO(glGetNamedBufferSubData, WORD(buffer, 2), WORD(size, SIZE));
    const struct access *access = run->step->accesses.items;
    assert_int_equal(access->unwritten, SIZE - 16);
    assert_int_equal(writes_count_unwritten(access->writes, 0, range_at(108, 16)), 0);
}

#define SCRIPTED(test) cmocka_unit_test_setup_teardown(test, start, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(an_overwrite_ends_a_dependency_only_for_its_bytes),
        SCRIPTED(a_launch_behind_a_user_event_may_read_what_is_enqueued_later),
        SCRIPTED(a_kernel_may_follow_pointers_to_other_svm),
        SCRIPTED(a_level_depends_on_the_call_that_generates_it),
        SCRIPTED(a_masked_clear_and_a_display_list_keep_what_came_before),
        SCRIPTED(texels_are_written_row_by_row),
        SCRIPTED(a_copy_in_opengl_writes_only_what_its_source_had),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
