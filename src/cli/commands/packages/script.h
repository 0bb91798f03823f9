// Runs one of the scripts that packages carry.
#pragma once

#include "base/text.h"

// `interpreter` is looked for on PATH, and `role` names the script in messages. What it prints goes
// to stderr, and its exit status is returned as ours.
int script_run(const char *interpreter, const Strings *arguments, const char *role);
