/* The parsers of what comes from the user and from other processes. */
#include <glob.h>
#include <sys/socket.h>
#include <unistd.h>

#include "check/suppressions.h"
#include "cli/command.h"
#include "model/analysis/channel.h"
#include "replay/runner/drivers/configuration.h"
#include "replay/runner/launcher.h"
#include "replay/runner/protocol.h"
#include "tests/fuzz/parsers.h"
#include "viewer/walk.h"

#define INPUT "parsed"

void parse_suppressions(char *text, size_t size)
{
    fuzz_write_file(INPUT, text, size);
    char *error = NULL;
    struct suppressions *suppressions = suppressions_load(INPUT, &error);
    struct finding finding = {.hazard.rule = gl_rules, .object = "buffer 3 \"a\"", .label = "a"};
    Pb__Line line = {.site = 1, .file = "src/blur.c", .line = 88, .function = "blur"};
    Pb__Facts facts = {.n_sites = 1,
                       .sites = (Pb__Site *[]){&(Pb__Site){.address = 1}},
                       .n_lines = 1,
                       .lines = (Pb__Line *[]){&line}};
    struct locations locations = {.facts = &facts};
    finding.hazard.call.site = 1;
    suppressions_match(suppressions, &finding, (struct locator){&locations});
    locations_release(&locations);
    suppressions_destroy(suppressions);
    free(error);
}

void parse_drivers(char *text, size_t size)
{
    fuzz_write_file(INPUT, text, size);
    setenv("GPUSYNC_DRIVERS", INPUT, true);
    driver_list drivers = {0};
    ARRAY_PUSH(&drivers, (struct driver){memory_printf("pocl"), .family = FAMILY_CL});
    free(drivers_configure(&drivers));
    drivers_free(&drivers);
}

/* The values of options. No command gets as far as a trace, since there is none. */
void parse_words(char *text, size_t size)
{
    static const char *const options[] = {"--calls",   "--thread", "--queue", "--object",
                                          "--ulp",     "--abs",    "--rel",   "--sync",
                                          "--capture", "--rows",   "--range"};
    struct sync_plan plan;
    sync_plan_parse(&plan, text);
    struct selector selector = selector_parse(text);
    selector_matches(&selector, "buffer", 3, "label");
    unsigned device;
    driver_is_named(&(struct driver){.name = "pocl"}, text, &device);
    size_t chosen = size % LENGTH_OF(options);
    text[strcspn(text, " ")] = '\0';
    fuzz_command(chosen < 4   ? command_dump
                 : chosen < 9 ? command_replay
                              : command_show,
                 "command %s=%s", options[chosen], text);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
/* A request may set any variable for its worker. */
void __wrap_child_work(struct job *job, const struct child_options *options, FILE *journal)
{
    (void)job, (void)options, (void)journal;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void launch(char *script)
{
    char *words[] = {"sh", "-c", script};
    struct driver driver = {.name = "far", .launcher = {words, LENGTH_OF(words), 0}};
    struct job job = {.requests[FAMILY_GL].search = SEARCH_INDEX, .output_path = "results"};
    unlink("results");
    struct outcome outcome =
        child_run(&job, &(struct child_options){.drivers[FAMILY_GL] = &driver});
    outcome_free(&outcome);
}

/* The input stands for what follows the greeting. */
static void write_message(const char *text, size_t size)
{
    byte_array message = {0};
    ARRAY_APPEND(&message, PROTOCOL_GREETING "\n", strlen(PROTOCOL_GREETING "\n"));
    ARRAY_APPEND(&message, text, size);
    fuzz_write_file(INPUT, message.items, message.count);
    ARRAY_FREE(&message);
}

void parse_launcher_reply(char *text, size_t size)
{
    write_message(text, size);
    launch("exec cat " INPUT);
}

void parse_launcher_request(char *text, size_t size)
{
    write_message(text, size);
    if (!freopen(INPUT, "r", stdin))
        fuzz_fail("cannot read the request");
    launcher_serve();
    glob_t received;
    if (glob("gpusync*/*", 0, NULL, &received) == 0) {
        for (size_t i = 0; i < received.gl_pathc; i++)
            unlink(received.gl_pathv[i]);
        globfree(&received);
    }
    if (fflush(stdout) != 0 || ftruncate(STDOUT_FILENO, 0) != 0)
        fuzz_fail("cannot drop the reply");
}

void parse_analysis_answer(char *text, size_t size)
{
    int ends[2];
    uint64_t promised = (unsigned char)*text;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0 ||
        write(ends[0], &promised, sizeof promised) < 0 || write(ends[0], text, size) < 0)
        fuzz_fail("cannot send the answer");
    close(ends[0]);
    ProtobufCMessage *message;
    channel_receive(ends[1], &pb__source_facts__descriptor, &message);
    if (message)
        facts_resource((Pb__SourceFacts *)message, RESOURCE_STORAGE_BLOCK, "data[1]");
    protobuf_c_message_free_unpacked(message, NULL);
    close(ends[1]);
}
