// How well a profile's signature fits a dumped call of its type.
#pragma once

#include "formats/profile/profile.h"

// Distances add up over the tensors. From MATCH_LOOSE on, the shapes themselves differ.
enum { MATCH_EXACT = 0, MATCH_LOOSE = 1 << 12, MATCH_NONE = 1 << 28 };

int signature_distance(const Signature *signature, const Call *call);
