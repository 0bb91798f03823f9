// The steps that a search may take from one tiling to the next, and how each has fared.
//
// Compiles are what a search pays for, and a move that wins or loses for one kernel mostly does so
// for the others of its family. So all the searches of a run share one record of each move.
#pragma once

#include "base/map.h"
#include "ops/lowering.h"

typedef struct {
    double gains; // the sum of their logarithms
    size_t count;
} MoveRecord;

// Empty when zeroed.
typedef struct {
    Map records; // by family, knobs, and their values before and after
    Arena arena;
} MoveBook;

typedef struct {
    Setting first;
    Setting second; // its name is NULL if only one knob turns
    MoveRecord *record;
    size_t remoteness; // its place if the nearest values come first
} Move;

typedef ARRAY(Move) Moves;

// The likeliest to win come first. The caller frees the array.
Moves moves_list(const Lowering *lowering, MoveBook *book);
void move_apply(Move move, Settings *choices);
// `gain` is the old time over the new, or 0 if the candidate was out.
void move_record_add(MoveRecord *record, double gain);
void move_book_free(MoveBook *book);
