// What look-ups and uploads share: the server's address, and what we have learnt of its health.
#pragma once

#include "cache/remote/address.h"

#include <stdatomic.h>

typedef struct {
    Address address;
    atomic_bool dead;   // given up for the rest of the run
    atomic_bool warned; // of some trouble, so that more of it is only a debug message
} Server;

// Thread-safe.
void server_warn(Server *server, const char *format, ...) PRINTF_LIKE(2);
void server_give_up(Server *server, const char *reason);
