// Threads for work that is ours; compilers are run by jobs/pool.h.
#pragma once

#include <stddef.h>

// The processors that this process may use.
size_t processor_count(void);

// Runs `work` on `count` threads, the caller's among them, or on fewer if the system has no more.
void parallel_run(size_t count, void (*work)(void *context), void *context);
// Calls `each` for every index below `count`, on at most `threads` threads and as many processors.
void parallel_for(size_t count, size_t threads, void (*each)(void *context, size_t index),
                  void *context);
