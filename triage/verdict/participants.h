/* Who gives results for a trace: devices, files from elsewhere, and the recording. */
#pragma once

#include "triage/verdict/state.h"

/* For each of the options' drivers, a listing of its devices that is under way, or NULL. */
struct listings {
    ARRAY(struct pending_job *) jobs;
};

struct listings participants_list(struct triage_state *state);

/* Ends the listings, and adds the devices, the recorded one first, and then the files. Sets the
 * result's error for a name or a file that is not right. */
void participants_take(struct triage_state *state, struct listings *listings);

/* Once the state has its judgement of the recording. */
void participants_add_recording(struct triage_state *state);
