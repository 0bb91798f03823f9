// Writes a stored tensor as a .npy file, in bounded memory.
//
// Blocked layouts are undone. A float that NumPy lacks is widened to float32, which is exact, and
// any other type that it lacks is written as its bytes.
#pragma once

#include "analysis/compare/deviation.h"

// The tensor has data. `note` says how the file falls short of the logical tensor, or is NULL.
bool array_write(TensorSource source, const char *path, const char **note, Error *error);
