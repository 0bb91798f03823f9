// The debug build: a backend that compiles installed kernels again, with opc's debug options.
//
// The vendor's 9.x debug build is not public, nor were these details of 8.1. Each is a deduction:
//
//     opc's flags   --op_debug_config has the words, and --op_mode is static or dynamic.
//                   --deterministic is true if the kernel's JSON, key or dump says so
//     its input     `supportInfo` in opc's spellings, with the installed name as `bin_filename`
//                   and `implMode` repeated as `impl_mode`; the cores and level are those of
//                   `platformInfo`, else the whole chip's
//     its dumps     may be in its working folder, --debug_dir or --output, so all are kept
//     SOC/<op>/     is named as the folder of the installed kernel
//     config/SOC/   the installed entries of static kernels, with the new launch values and a
//                   `binPath` below debug_kernel/; for dynamic ones, the toolkit's files, cut down
#pragma once

#include "backend/backend.h"

Backend *debug_open(const BackendOptions *options, Error *error);
