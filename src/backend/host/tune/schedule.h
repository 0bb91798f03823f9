// Deals a tuning run's budget out to its searches, a batch at a time.
//
// A kernel's worth is the time that it takes in all: a profile's, or else its own measured time by
// its launches. Each batch goes to the search that has had least for its worth. So the time that
// one search leaves goes to the others, and the run ends early only if all are complete.
#pragma once

#include "backend/host/tune/task.h"

// Settles every task. `end` is that of the budget, by clock_seconds.
void schedule_run(Tasks *tasks, Workshop *workshop, double end, Arena *arena);
