// The steps that a search may take from one tiling to the next.
#pragma once

#include "ops/lowering.h"

typedef struct {
    Setting first;
    Setting second; // its name is NULL if only one knob turns
} Move;

typedef ARRAY(Move) Moves;

// The likeliest to win come first. The caller frees the array.
Moves moves_list(const Lowering *lowering);
void move_apply(Move move, Settings *choices);
