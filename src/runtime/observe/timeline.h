// Steps and launches as trace events, on a track each. A launch lies below the modules that hold
// it, which make a flame chart: a viewer would cut a whole path down to its useless ends.
#pragma once

#include "runtime/observe/launch.h"

// A span ends this much after the last that it holds. Viewers add a start and a duration in
// floating point, and an inner span that rounds past its parent's end leaves the parent open for
// ever.
enum { TIMELINE_MARGIN = 1 };

// Times are in nanoseconds since 1970.
typedef struct {
    Text *events;   // where they are added
    int64_t origin; // of the events' times, which a double could not hold since 1970
    int64_t latest; // end of a launch
    Strings open;   // the path of the module that is open
} Timeline;

typedef struct {
    char text[32];
} Microseconds;

// Not with %f, since the program may have set a locale with a decimal comma.
Microseconds microseconds(int64_t nanoseconds);

Timeline timeline_start(Text *events);
void timeline_add_launch(Timeline *timeline, const Launch *launch);
// Adds a step, or a part of one.
void timeline_add_step(Timeline *timeline, const char *name, int64_t start, int64_t end);
// Ends the modules that are open, as each step must.
void timeline_leave_modules(Timeline *timeline);
void timeline_finish(Timeline *timeline);
void timeline_free(Timeline *timeline);
