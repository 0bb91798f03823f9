// From the public description of a call to our own.
#pragma once

#include "call/call.h"
#include "static_kernel/static_kernel.h"

// Copies everything. Free the call whether or not this succeeds.
bool call_from_public(Call *call, const SkCall *described, Error *error);
// The same, but from the JSON of a dump unless `json` is NULL.
bool call_from_either(Call *call, const SkCall *described, const char *json, Error *error);
