// The debug build: a backend that compiles installed kernels again, with opc's debug options.
#pragma once

#include "backend/backend.h"

Backend *debug_open(const BackendOptions *options, Error *error);
