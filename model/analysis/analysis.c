#include "model/analysis/analysis.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/process.h"
#include "model/analysis/channel.h"
#include "proto/file/output.h"

/* Nothing else is passed on, LD_PRELOAD least of all. */
static const char *const variables[] = {"PATH", "TMPDIR", "LD_LIBRARY_PATH", "GPUSYNC_CLANG"};

struct analysis {
    char *argv[2];
    char *environment[LENGTH_OF(variables) + 1];
    struct detached_process *process; /* NULL when none runs */
    pid_t owner;
    int socket;
    ino_t socket_inode;
    bool failed;
    uint64_t readings;
    ProtobufCMessage *(*answer)(const Pb__Question *question); /* NULL unless it is local */
};

struct analysis *analysis_create(const char *program)
{
    struct analysis *analysis = memory_zeroed(sizeof *analysis);
    analysis->argv[0] =
        program ? memory_copy(program, strlen(program)) : path_beside_program(ANALYSIS_PROGRAM);
    char **entry = analysis->environment;
    for (size_t i = 0; i < LENGTH_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value)
            *entry++ = memory_printf("%s=%s", variables[i], value);
    }
    return analysis;
}

struct analysis *analysis_create_local(ProtobufCMessage *(*answer)(const Pb__Question *question))
{
    struct analysis *analysis = memory_zeroed(sizeof *analysis);
    analysis->answer = answer;
    return analysis;
}

struct analysis *analysis_duplicate(const struct analysis *analysis)
{
    return analysis->answer ? analysis_create_local(analysis->answer)
                            : analysis_create(analysis->argv[0]);
}

static ino_t inode_of_socket(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

/* The program may have closed the descriptor, and got its number for something else. */
static bool is_connected(const struct analysis *analysis)
{
    return analysis->process && inode_of_socket(analysis->socket) == analysis->socket_inode;
}

static void stop(struct analysis *analysis)
{
    if (is_connected(analysis)) {
        /* A forked child has a copy of the descriptor, which must neither keep the process alive
         * nor end it. */
        if (analysis->owner == getpid())
            shutdown(analysis->socket, SHUT_RDWR);
        close(analysis->socket);
    }
    process_release_detached(analysis->process);
    analysis->process = NULL;
}

static bool start(struct analysis *analysis)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    analysis->socket = descriptor_move_up(ends[0]);
    analysis->socket_inode = inode_of_socket(analysis->socket);
    analysis->owner = getpid();
    struct timeval timeout = {.tv_sec = ANALYSIS_SECONDS + 5};
    setsockopt(analysis->socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(analysis->socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    analysis->process = process_start_detached(analysis->argv, analysis->environment, ends[1]);
    close(ends[1]);
    if (!analysis->process)
        close(analysis->socket);
    ProtobufCMessage *greeting = NULL;
    bool greeted =
        analysis->process && channel_receive(analysis->socket, &pb__line__descriptor, &greeting);
    protobuf_c_message_free_unpacked(greeting, NULL);
    return greeted;
}

void analysis_destroy(struct analysis *analysis)
{
    if (!analysis)
        return;
    stop(analysis);
    free(analysis->argv[0]);
    for (char **entry = analysis->environment; *entry; entry++)
        free(*entry);
    free(analysis);
}

bool analysis_failed(const struct analysis *analysis)
{
    return analysis->failed;
}

static void *ask(struct analysis *analysis, const Pb__Question *question,
                 const ProtobufCMessageDescriptor *answer_type)
{
    if (analysis->answer)
        return analysis->answer(question);
    if (analysis->failed)
        return NULL;
    int cancellation; /* the caller may hold a lock */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    bool sent = is_connected(analysis) && channel_send(analysis->socket, &question->base);
    if (!sent) {
        stop(analysis);
        analysis->failed = !start(analysis);
        sent = !analysis->failed && channel_send(analysis->socket, &question->base);
    }
    ProtobufCMessage *answer = NULL;
    if (!sent || !channel_receive(analysis->socket, answer_type, &answer))
        stop(analysis);
    pthread_setcancelstate(cancellation, NULL);
    return answer;
}

Pb__SourceFacts *analysis_facts(struct analysis *analysis, const Pb__Source *source)
{
    Pb__Question question = PB__QUESTION__INIT;
    question.source = (Pb__Source *)source;
    return ask(analysis, &question, &pb__source_facts__descriptor);
}

Pb__Compiled *analysis_compile(struct analysis *analysis, const Pb__Source *source)
{
    Pb__Question question = PB__QUESTION__INIT;
    question.source = (Pb__Source *)source;
    question.wants_compiled = true;
    return ask(analysis, &question, &pb__compiled__descriptor);
}

Pb__Preprocessed *analysis_preprocess(struct analysis *analysis, const Pb__Source *source)
{
    Pb__Question question = PB__QUESTION__INIT;
    question.source = (Pb__Source *)source;
    question.wants_preprocessed = true;
    return ask(analysis, &question, &pb__preprocessed__descriptor);
}

Pb__Overlap *analysis_overlap(struct analysis *analysis, const Pb__OverlapQuestion *question)
{
    Pb__Question outer = PB__QUESTION__INIT;
    outer.overlap = (Pb__OverlapQuestion *)question;
    return ask(analysis, &outer, &pb__overlap__descriptor);
}

uint64_t analysis_begin_reading(struct analysis *analysis)
{
    return ++analysis->readings;
}

void analysis_end_readings(struct analysis *analysis)
{
    if (analysis->process)
        pb__overlap__free_unpacked(
            analysis_overlap(analysis, &(Pb__OverlapQuestion)PB__OVERLAP_QUESTION__INIT), NULL);
}

Pb__Target analysis_target(const Pb__Driver *driver)
{
    Pb__Target target = PB__TARGET__INIT;
    if (!driver)
        return target;
    char *end;
    unsigned long major =
        strtoul(driver->version + strcspn(driver->version, "0123456789"), &end, 10);
    target.version = 100 * major + (*end == '.' ? 10 * strtoul(end + 1, NULL, 10) : 0);
    target.n_extensions = driver->n_extensions;
    target.extensions = driver->extensions;
    return target;
}

Pb__Facts *analysis_lines(struct analysis *analysis, const Pb__Module *module, uint64_t address)
{
    Pb__Question question = PB__QUESTION__INIT;
    question.module = module->path;
    question.build_id = module->build_id;
    question.address = address;
    return ask(analysis, &question, &pb__facts__descriptor);
}
