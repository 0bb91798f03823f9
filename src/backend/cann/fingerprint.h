// All of a toolkit and its environment that can change the bytes of a kernel.
//
//     programs    opc or aoe, ccec, bisheng, and the Python interpreter
//     toolkit     <machine>-linux, compiler, include, lib64, python, share/info,
//                 tools/bisheng_compiler and tools/ccec_compiler
//     headers     include, tikcpp, asc and ascendc, one and two folders above that of ccec, bisheng
//                 or $BISHENG_REAL_PATH
//     operators   version.info, built-in, vendors, include and lib64 of opp and opp_latest;
//                 $ASCEND_CUSTOM_OPP_PATH and $BUILD_KERNEL_SRC
//     the bank    $TUNE_BANK_PATH, else $ASCEND_CACHE_PATH/aoe_data, else
//                 ~/Ascend/latest/data/aoe/custom/op
//     Python      the compiler's and operators' packages on $PYTHONPATH; only the name of an
//                 archive, or of a folder with another module that the toolkit imports
//     libraries   those of $LD_LIBRARY_PATH, $TVM_LIBRARY_PATH and $LD_PRELOAD, but the driver's
//
// The bank, the launchers and the interpreter are not searched for names of variables.
#pragma once

#include "backend/cann/toolkit.h"
#include "cache/fingerprint.h"

// Tuning writes the bank, so a tuned kernel cannot depend on it: it would never be found again.
void sources_add(Fingerprint *fingerprint, const Toolkit *toolkit, bool tuning);
