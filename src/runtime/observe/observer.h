// Watches launches for the tensor dump and the profile, which the environment turns on.
//
// Few programs mark their steps, so a step starts with the call that STATIC_KERNEL_STEP_START
// names; else where a traced launch's number changes; else with each launch of a graph; else
// whenever the first call that was ever launched comes round again.
#pragma once

#include "runtime/observe/launch.h"

typedef struct Observer Observer;

// NULL if nothing is asked for. What goes wrong is said on stderr, and never stops the program.
Observer *observer_open(void);
// Takes NULL.
void observer_close(Observer *observer);

// Ends the tensor dump. Takes NULL.
void observer_stop_recording(Observer *observer);

// Around each launch, whose stream, step, task and times they fill in. Launches take turns between
// the two, so that each is seen whole.
void observer_before(Observer *observer, Launch *launch);
void observer_after(Observer *observer, Launch *launch);

// These take NULL. The first waits for a launch in progress. A child writes only its own launches,
// into folders of its own.
void observer_before_fork(Observer *observer);
void observer_after_fork(Observer *observer, bool in_child);
// For a program that never closes its runtime. Other threads may go on launching, unwatched.
void observer_at_exit(Observer *observer);
