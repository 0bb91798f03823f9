// SIGINT, SIGTERM and SIGHUP as a flag, so that work stops in order and cleans up after itself.
#pragma once

#include "base/error.h"

// A signal that the caller ignores, as under nohup, stays ignored.
void interrupt_catch(void);
bool interrupt_pending(void);
// Fails if a signal has arrived.
bool interrupt_check(Error *error);
// If a signal has arrived, dies of it, so that the parent sees the true cause.
void interrupt_deliver(void);
