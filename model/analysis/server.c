#include "model/analysis/server.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "model/analysis/analysis.h"
#include "model/analysis/channel.h"
#include "model/execution/overlaps.h"
#include "model/location/debug_info.h"
#include "shader/compile/compile.h"
#include "shader/uses/uses.h"

/* A few lines of macros can expand without end. Clang inherits both. */
#define MAX_FILE_SIZE ((rlim_t)256 << 20)
#define MAX_MEMORY ((rlim_t)4 << 30)

_Static_assert(COMPILE_SECONDS + 4 <= ANALYSIS_SECONDS, "reading the module needs time too");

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

static ProtobufCMessage *answer_about_source(const Pb__Question *question)
{
    if (question->wants_compiled)
        return (ProtobufCMessage *)source_compile(question->source, DEBUG_LINES);
    if (question->wants_preprocessed)
        return (ProtobufCMessage *)source_preprocess(question->source);
    return (ProtobufCMessage *)source_facts(question->source);
}

/* What the questions about overlaps share. */
struct reading {
    struct code_cache code;
    struct facts_cache *facts;
    uint64_t number;
    struct footprints *footprints;
};

static ProtobufCMessage *answer_about_overlap(const Pb__OverlapQuestion *question,
                                              struct reading *reading)
{
    if (!reading->footprints || reading->number != question->reading) {
        footprints_destroy(reading->footprints);
        reading->footprints = footprints_create(question->trace, &reading->code, reading->facts);
        reading->number = question->reading;
    }
    return (ProtobufCMessage *)overlap_find(reading->footprints, question);
}

static ProtobufCMessage *answer(const Pb__Question *question, struct debug_info *debug_info,
                                struct reading *reading)
{
    if (question->source)
        return answer_about_source(question);
    if (question->overlap)
        return answer_about_overlap(question->overlap, reading);
    Pb__Module module = PB__MODULE__INIT;
    module.path = question->module;
    module.build_id = question->build_id;
    return (ProtobufCMessage *)debug_info_lines(debug_info, &module, question->address);
}

void server_run(int socket)
{
    reset_process();
    struct debug_info debug_info = {.run_time = time(NULL)};
    struct analysis *local = analysis_create_local(answer_about_source);
    struct reading reading = {.code.analysis = local, .facts = facts_cache_create(local)};
    ProtobufCMessage *question;
    bool connected = channel_send(socket, NULL);
    while (connected && channel_receive(socket, &pb__question__descriptor, &question)) {
        alarm(ANALYSIS_SECONDS);
        ProtobufCMessage *reply =
            question ? answer((Pb__Question *)question, &debug_info, &reading) : NULL;
        alarm(0);
        connected = channel_send(socket, reply);
        protobuf_c_message_free_unpacked(reply, NULL);
        protobuf_c_message_free_unpacked(question, NULL);
    }
    footprints_destroy(reading.footprints);
    facts_cache_destroy(reading.facts);
    code_cache_free(&reading.code);
    analysis_destroy(local);
    debug_info_release(&debug_info);
}
