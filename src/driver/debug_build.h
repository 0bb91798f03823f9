// The debug build: compiles installed kernels again, and packs all of them or none. Nothing is
// cached, since the files that opc dumps on the way are half of the result.
#pragma once

#include "backend/cann/debug/debug.h"
#include "driver/build.h"
#include "driver/destination.h"

typedef struct {
    InstalledKernel kernel;
    char *folder; // where opc ran, in the scratch; NULL if it did not
    char *reason; // why it failed, or NULL
    Spooled object, description, log;
} DebugJob;

typedef struct {
    DebugCompiler compiler;
    ARRAY(DebugJob) jobs;
    Scratch scratch;
    Spool spool;
} DebugBuild;

// These add jobs, once the compiler is open. The second names every dump that it cannot use.
bool debug_build_add_name(DebugBuild *build, const char *name, Error *error);
bool debug_build_add_dumps(DebugBuild *build, const Scan *scan, const Strings *excluded_types,
                           Error *error);

// Compiles, keeps opc's files beside the package, and packs. An interrupt leaves nothing.
bool debug_build_run(DebugBuild *build, const BuildOptions *options, const Destination *destination,
                     Error *error);
void debug_build_free(DebugBuild *build);
