/* Opens host regions for what the program mapped or read of a buffer. */
#pragma once

#include "replay/gl/state.h"

/* Before glGetBufferSubData or a call that maps: opens its host region, less what is undefined. */
void replay_gl_describe_buffer(struct context *context, struct invocation *invocation);

/* After a call that maps. */
void replay_gl_open_mapping(struct context *context, struct invocation *invocation);

/* Before any call, while there are mappings. */
void replay_gl_share_mappings(const struct invocation *invocation);

/* These bytes hold something that no replay can repeat, such as a time, and are not compared. */
void replay_gl_note_unrepeatable(struct context *context, const struct gl_buffer *buffer,
                                 struct range range);
void replay_gl_free_unrepeatable(void *spans);

/* Before work: tells the user if the work reads such bytes. */
void replay_gl_mention_unrepeatable(struct gl_replay *self, const struct invocation *invocation);

/* Before the model sees a call: lists in its `state` the mappings that it ends. */
void replay_gl_find_unmapped(struct gl_replay *self, struct invocation *invocation);

/* After the call: closes their host regions, and updates the regions of the mappings that the call
 * waited for. */
void replay_gl_update_mappings(struct gl_replay *self, struct invocation *invocation);
