// --dry-run: the plan of a build, as a table.
#pragma once

#include "driver/plan.h"

void dry_run_print(const Plan *plan);
