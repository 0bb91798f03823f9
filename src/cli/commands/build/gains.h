// What tuning gained, by operator.
#pragma once

#include "driver/plan.h"

// Prints a table on stderr, if any kernel was timed.
void gains_print(const Plan *plan);
