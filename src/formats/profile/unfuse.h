// Gives the time of super kernels to their members.
#pragma once

#include "formats/profile/profile.h"

// A super kernel is split if each of its members also ran alone in one of the profiles, and in the
// proportions of those times. Any other stays a signature of its own.
void profiles_unfuse(Profile *profiles, size_t count);
