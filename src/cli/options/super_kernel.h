// The super-kernel options, which come as one string or as dictionaries to be flattened into it.
#pragma once

#include "cli/options/options.h"

// Leaves `flat` without bytes if no options were given.
bool super_kernel_options_flatten(const Options *options, Text *flat, Error *error);
