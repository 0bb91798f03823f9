// An opc that has done its imports and nothing else, from which compiles are forked. Its Python
// side is packaging/fork_server/server.py.
//
// The server's stdin is a socket, on which it says "ready". A request is a folder and opc's
// arguments, each ending in a NUL, with two descriptors: the output, and a line to the new process.
// That process is an orphan, and so our child. It sends its id down the line, and starts when we
// answer. From then on it is watched like any that we had started.
#pragma once

#include "base/process.h"

typedef struct {
    Child launcher; // its id is 0 unless the server has started
    int control;    // the socket
    Text greeting;  // what opc printed as it started, which belongs in the log of each compile
} ForkServer;

// `opc` is a compile's command, of which the program, the environment and the timeout count.
// `folder` must be new. Fails with the reason why this toolkit cannot be forked.
bool fork_server_start(ForkServer *server, const Command *opc, const char *folder, Error *error);
// As process_run, for a command that differs from `opc` in its arguments and folder. Thread-safe.
bool fork_server_run(const ForkServer *server, const Command *command, ProcessResult *result,
                     Error *error);
// Has the server exit, and give its memory back. Compiles that have begun go on. Thread-safe.
void fork_server_dismiss(const ForkServer *server);
// Does nothing to a zeroed server.
void fork_server_close(ForkServer *server);
// The server's source.
const char *fork_server_source(void);
