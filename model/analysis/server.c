#include "model/analysis/server.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "model/analysis/analysis.h"
#include "model/analysis/channel.h"
#include "model/location/debug_info.h"
#include "shader/cl/clang.h"
#include "shader/compile/compile.h"
#include "shader/gl/glsl.h"
#include "shader/spirv/uses.h"

/* A few lines of macros can expand without end. Clang inherits both. */
#define MAX_FILE_SIZE ((rlim_t)256 << 20)
#define MAX_MEMORY ((rlim_t)4 << 30)

_Static_assert(CLANG_SECONDS + 4 <= ANALYSIS_SECONDS, "reading clang's output needs time too");

static void reset_process(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* A compiler's crash is an ordinary result here. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MAX_FILE_SIZE, MAX_FILE_SIZE});
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__ /* which reserve terabytes */
    setrlimit(RLIMIT_DATA, &(struct rlimit){MAX_MEMORY, MAX_MEMORY});
#endif
}

static Pb__SourceFacts *analyse(const Pb__Source *source)
{
    if (!source->n_files)
        return NULL;
    if (source->language == LANGUAGE_OPENCL_C)
        return clang_facts(source);
    if (source->language == LANGUAGE_GLSL)
        return glsl_facts(source);
    ProtobufCBinaryData module = source->files[0]->contents;
    return spirv_facts((const uint32_t *)module.data, module.len / sizeof(uint32_t), source);
}

static ProtobufCMessage *answer(const Pb__Question *question, struct debug_info *debug_info)
{
    if (question->source && question->wants_compiled)
        return (ProtobufCMessage *)source_compile(question->source);
    if (question->source)
        return (ProtobufCMessage *)analyse(question->source);
    Pb__Module module = PB__MODULE__INIT;
    module.path = question->module;
    module.build_id = question->build_id;
    return (ProtobufCMessage *)debug_info_line(debug_info, &module, question->address);
}

void server_run(int socket)
{
    reset_process();
    struct debug_info debug_info = {.run_time = time(NULL)};
    ProtobufCMessage *question;
    bool connected = channel_send(socket, NULL);
    while (connected && channel_receive(socket, &pb__question__descriptor, &question)) {
        alarm(ANALYSIS_SECONDS);
        ProtobufCMessage *reply = question ? answer((Pb__Question *)question, &debug_info) : NULL;
        alarm(0);
        connected = channel_send(socket, reply);
        protobuf_c_message_free_unpacked(reply, NULL);
        protobuf_c_message_free_unpacked(question, NULL);
    }
    debug_info_release(&debug_info);
}
