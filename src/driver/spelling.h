// Keys that the vendor spells otherwise than the runtime expects, so that they may never match.
#pragma once

#include "driver/plan.h"

// With `second_keys`, gives such items the runtime's spellings too. Without, warns of each.
void spellings_review(Plan *plan);
