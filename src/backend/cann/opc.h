// opc, the toolkit's operator compiler.
//
// Its exit status proves nothing: it is 0 after a failed compile in 8.1, and after an unknown
// option in every release. So it is given only options that its release knows, and its files are
// checked.
//
//     always            --input_param --output --op_mode --soc_version --log --deterministic
//     from 9.0          --debug_dir; --aicore_num if the dump has cube cores
//     super kernels     --op_relocatable_kernel_binary
//
// Its input is the canonical call, without unknown fields or the dump's `bin_filename` and
// `origin_path`. A null member of a list is passed on, though the known releases refuse it.
#pragma once

#include "backend/backend.h"
#include "backend/cann/fork_server.h"
#include "backend/cann/toolkit.h"

// Reports put one opc at 0.75 to 1.5 GiB.
#define OPC_ASSUMED_PEAK (UINT64_C(1) << 30)

// The words of --input_param, where they differ from those of a dump.
extern const DumpDialect opc_dialect;

// What opc is to compile, apart from where.
typedef struct {
    const char *name; // of its two files
    Text input;       // for --input_param
    Strings flags;    // those that decide the kernel's bytes
} OpcJob;

typedef struct {
    bool enabled;
    const char *options; // `k=v:k=v`, or NULL
} SuperKernel;

#define OPC_NAMELESS "has no name, so opc would compile with its default in place of its value"

// A dump's `impl_mode` in opc's words; NULL if opc must be given none.
const char *opc_impl_mode(const char *impl_mode);
// Fails unless opc can find the value of each attribute.
bool opc_check_attributes(const Call *call, Error *error);
// Parts of a job. Of the call they read only its determinism and its platform.
void opc_write_settings(JsonWriter *writer, const Call *call, const SuperKernel *super_kernel,
                        bool pcie_through);
void opc_add_flags(const Toolkit *toolkit, const Call *call, bool super_kernel, Strings *flags);

// `pcie_through` says that the call's key has `,pt=1`.
OpcJob opc_job_make(const Toolkit *toolkit, const Call *call, const char *name,
                    const SuperKernel *super_kernel, bool pcie_through);
void opc_job_free(OpcJob *job);

// Runs opc in the attempt's folder, and fills the attempt.
bool opc_run(const Toolkit *toolkit, const OpcJob *job, Attempt *attempt, Error *error);
// The same, in a fork of the server.
bool opc_run_forked(const Toolkit *toolkit, const ForkServer *server, const OpcJob *job,
                    Attempt *attempt, Error *error);
// Sets `known` to whether this opc builds super kernels. Fails if it cannot be asked.
bool opc_ask_super_kernels(const Toolkit *toolkit, bool *known, Error *error);

// Starts the attempt's command for one of the toolkit's programs, with our log level.
void toolkit_command_start(Attempt *attempt, const char *program);
