// The library runs in somebody else's process. Whatever it does beside running kernels goes through
// these, so that it neither depends on that process's settings nor ends it.
#pragma once

#include "base/memory.h"

// Runs `task` in the default floating-point mode, where no cancellation stops it and a lack of
// memory only fails it. As for memory_attempt, take locks outside.
bool guest_run(FallibleTask *task, void *context, Error *error);
// The same for a task that writes: a file size limit or a closed pipe fails it, with no signal.
bool guest_write(FallibleTask *task, void *context, Error *error);
// A line on stderr, for a failure that has no caller to hear of it.
void guest_complain(const char *format, ...) PRINTF_LIKE(1);
