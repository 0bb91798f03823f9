// The file that -d names: one line such as `op_debug_config=ccec_g,oom`.
#pragma once

#include "base/text.h"

// Adds its words, each once. Fails with ERROR_USAGE, naming the file.
bool debug_config_read(const char *path, Strings *words, Error *error);
