// The dumps that a command is given with -p.
#pragma once

#include "cli/options/options.h"
#include "driver/scan.h"

// Scans them, and names each file that cannot be read. Free the scan in any case.
bool dumps_read(Scan *scan, const Strings *folders, const Options *options, Error *error);
