// A build's stdout, which is the vendor's line for line. All else goes to stderr.
#pragma once

#include "driver/driver.h"

typedef struct {
    bool json;    // stdout has the report instead
    double start; // by clock_seconds()
} BuildOutput;

// Borrows `output`.
DriverListener build_output_listener(const BuildOutput *output, bool is_debug);
