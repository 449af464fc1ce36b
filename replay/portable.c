#include "replay/portable.h"

const char *replay_limit_advice(const struct replay *replay)
{
    const Pb__Process *process = replay_facts(replay)->process;
    for (size_t i = 0; process && i < process->n_environment; i++) {
        if (strcmp(process->environment[i], "GPUSYNC_PORTABLE=1") == 0)
            return "";
    }
    return "; if the program asks for its limits, record it again with `gpusync run --portable`";
}
