/* The analysis process: the other end of model/analysis/analysis.h. */
#pragma once

/* Greets with an empty message, then answers questions until the socket closes. It takes over the
 * process's signals, and ends the process when a question takes too long. */
void server_run(int socket);
