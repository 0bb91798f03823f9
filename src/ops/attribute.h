// A call's attributes, for the `lower` functions.
//
// Each getter leaves the default that the caller put in `value` if the attribute is absent, and
// fails if it is of the wrong kind. An attribute is found by its name or, if it has none, by its
// place. In an operator's row, "old|new" gives a place two names.
#pragma once

#include "ops/lowering.h"

// Adds the attributes that are unknown, or not where the prototype has them.
// A key has values but no names, so {transpose_x2: true} alone has the key of {transpose_x1: true}.
void attributes_describe_moves(const Call *call, Text *text);

// Fails if an attribute is unknown to the operator, or is given twice.
bool attributes_check(Lowering *lowering);

// Whether it is given as an integer or a bool, which a double may not hold.
bool attribute_is_whole(const Lowering *lowering, const char *name);
bool attribute_require(Lowering *lowering, const char *name);

bool attribute_bool(Lowering *lowering, const char *name, bool *value);
bool attribute_integer(Lowering *lowering, const char *name, int64_t *value);
bool attribute_integers(Lowering *lowering, const char *name, Integers *value);
bool attribute_real(Lowering *lowering, const char *name, double *value);
bool attribute_string(Lowering *lowering, const char *name, const char **value);
