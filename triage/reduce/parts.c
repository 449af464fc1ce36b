#include "triage/reduce/parts.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/memory.h"
#include "proto/gl/roles.h"

/* The first pattern that matches counts. */
static const struct {
    const char *pattern;
    struct casting casting;
} castings[] = {
    {"clRetain*", {PART_NOISE, TARGET_NONE}},
    {"clRelease*|glDelete*|clSVMFree|@(egl|glX)Destroy*", {PART_FOLLOWER, TARGET_NONE}},
    {"clOn*|clSet*Callback|clSetUserEventStatus", {PART_FOLLOWER, TARGET_NONE}},
    {"cl*WaitForEvents|clGetEventInfo|clEnqueue*Unmap*", {PART_FOLLOWER, TARGET_NONE}},
    {"glUnmap*Buffer", {PART_FOLLOWER, TARGET_BUFFER}},

    /* Between two actions, the last of several like waits or barriers does for all. */
    {"[cg]lFinish|[cg]lFlush|gl*WaitSync|@(egl|glX)SwapBuffers*", {PART_SETTER, TARGET_NONE}},
    {"gl*Barrier*|clEnqueueBarrier*|clEnqueueMarker*", {PART_SETTER, TARGET_NONE}},

    {"clSetKernelArg*|glProgramUniform*|gl*BlockBinding", {PART_SETTER, TARGET_NONE}},
    {"glUniform?(Matrix)[1-4]*", {PART_SETTER, TARGET_PROGRAM}},
    {"gl?(Named)Buffer@(Data|Storage)", {PART_SETTER, TARGET_BUFFER}},
    {"gl?(Compressed|Copy)Tex?(ture)@(Image|Storage|Parameter)*", {PART_SETTER, TARGET_TEXTURE}},
    {"glTexBuffer*", {PART_SETTER, TARGET_TEXTURE}},
    {"gl@(En|Dis)able?(i|VertexAttribArray)|glPixelStore?", {PART_SETTER, TARGET_NONE}},
    {"glViewport*|glScissor*|glClear@(Color|Depth*|Stencil)", {PART_SETTER, TARGET_NONE}},
    {"glBlend*|gl@(Color|Depth|Stencil)@(Mask|Func|Op)*", {PART_SETTER, TARGET_NONE}},
    {"glVertexAttrib*@(Pointer|Divisor|Format)|glSamplerParameter*", {PART_SETTER, TARGET_NONE}},
    {"gl?(Named)Framebuffer@(Texture*|Renderbuffer)", {PART_SETTER, TARGET_NONE}},
    {"glBind@(Sampler*|VertexBuffer*|*Textures|Buffers*)", {PART_SETTER, TARGET_NONE}},
    {"glFlushMapped*", {PART_ACTION, TARGET_BUFFER}},

    {"glBind@(Buffer*|Texture|TextureUnit|ImageTexture)|glUseProgram", {PART_BIND, TARGET_NONE}},
    {"glBind@(VertexArray|*buffer|TransformFeedback)", {PART_SELECTOR, TARGET_NONE}},
    {"glActiveTexture|glBindProgramPipeline", {PART_SELECTOR, TARGET_NONE}},
};

static struct casting cast(const struct call *call)
{
    for (size_t i = 0; call_id(call) != FUNCTION_COUNT && i < LENGTH_OF(castings); i++) {
        char *pattern = memory_printf("@(%s)", castings[i].pattern);
        bool matches = fnmatch(pattern, functions[call_id(call)].name, FNM_EXTMATCH) == 0;
        free(pattern);
        if (matches)
            return castings[i].casting;
    }
    unsigned flags = call->function->flags;
    struct casting casting = {PART_STEP, TARGET_NONE};
    if (flags & FUNCTION_QUERY || gl_call_role(call) == GL_ROLE_ANNOTATION)
        casting.part = PART_NOISE;
    else if (flags & (FUNCTION_WORK | FUNCTION_BLOCKS))
        casting.part = PART_ACTION;
    else if (flags & FUNCTION_CREATES)
        casting.part = PART_CREATOR;
    return casting;
}

struct casting casting_of(const struct call *call)
{
    static struct casting known[FUNCTION_COUNT + 1];
    static bool is_known[FUNCTION_COUNT + 1];
    if (!is_known[call_id(call)])
        known[call_id(call)] = cast(call);
    is_known[call_id(call)] = true;
    return known[call_id(call)];
}

bool param_selects_state(const struct param *param)
{
    static const enum arg_key keys[] = {
        ARG_arg_index,    ARG_attachment,
        ARG_attribindex,  ARG_barriers,
        ARG_bindingindex, ARG_buf,
        ARG_cap,          ARG_command_queue,
        ARG_count,        ARG_face,
        ARG_first,        ARG_framebuffer,
        ARG_index,        ARG_storageBlockIndex,
        ARG_level,        ARG_location,
        ARG_pname,        ARG_uniformBlockIndex,
        ARG_target,       ARG_unit,
    };
    for (size_t i = 0; i < LENGTH_OF(keys); i++) {
        if (param->key == keys[i])
            return true;
    }
    return param->object == OBJECT_gl_sampler;
}
