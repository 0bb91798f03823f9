// Runs the searches of a tuning run, and remembers what was chosen for each kernel.
#pragma once

#include "backend/host/tune/candidate.h"
#include "base/map.h"

// Empty when zeroed.
typedef struct {
    Map by_usual_name;
    ARRAY(Variant *) variants;
    Arena arena;
} Tuner;

// Fails only on an interrupt. A search that cannot run gets a warning, and is not remembered.
bool tuner_run(Tuner *tuner, Tuning *tuning, const Compiler *compiler, Error *error);
// NULL if the usual kernel stays.
const Variant *tuner_find(const Tuner *tuner, const char *usual_name);
void tuner_free(Tuner *tuner);
