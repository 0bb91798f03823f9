#include "base/log.h"
#include "cli/options.h"

#define FIELD(name) offsetof(Options, name)

static const char *const modes[] = {"", "opc", "tune", "aoe", NULL};

const Options default_options = {
    .jobs = 16,
    .log_level = LOG_NULL,
};

// clang-format off
const Option option_table[] = {
    {"op_params_dir", 'p', VALUE_PATHS, FIELD(dump_folders), FOR_BUILD, ORIGIN_VENDOR,
     "DIR", "folder of dumped calls, searched at any depth; may be repeated"},
    {"soc_version", 'v', VALUE_TEXT, FIELD(soc_version), FOR_BUILD, ORIGIN_VENDOR,
     "SOC", "a chip such as Ascend910B3; or host, x86-64-v2, -v3, -v4, armv8-a"},
    {"output", 'o', VALUE_TEXT, FIELD(output), FOR_BUILD, ORIGIN_VENDOR,
     "PATH", "a folder, or the package's path (default: here)"},
    {"job", 'j', VALUE_INTEGER, FIELD(jobs), FOR_BUILD, ORIGIN_VENDOR,
     "N", "the most compilers or threads at once (default: 16)"},
    {"log", 'l', VALUE_CHOICE, FIELD(log_level), FOR_BUILD, ORIGIN_VENDOR,
     "LEVEL", "debug, info, warning, error or null (default)", log_level_names},
    {"compile_mode", 'm', VALUE_CHOICE, FIELD(mode), FOR_BUILD, ORIGIN_VENDOR,
     "MODE", "opc (default) compiles; tune or aoe searches for faster kernels", modes},
    {"follow_op_params_jit", 'f', VALUE_TRUTH, FIELD(follow_dumps), FOR_BUILD, ORIGIN_VENDOR,
     "true|false", "build only each dump's own determinism, not both twins"},
    {"count", 0, VALUE_NONE, FIELD(count), FOR_BUILD, ORIGIN_VENDOR,
     NULL, "count the dumps and their distinct calls; build nothing"},
    {"enable_super_kernel", 0, VALUE_NONE, FIELD(super_kernel), FOR_BUILD, ORIGIN_VENDOR,
     NULL, "build kernels that can be fused into a super kernel"},
    {"super_kernel_options", 0, VALUE_TEXT, FIELD(super_kernel_options), FOR_BUILD, ORIGIN_VENDOR,
     "K=V:...", "passed on to opc for super kernels"},
    {"super_kernel_optimize_options", 0, VALUE_TEXT, FIELD(super_kernel_optimize), FOR_BUILD,
     ORIGIN_VENDOR, "DICT", "the same, as a JSON or Python dictionary"},
    {"super_kernel_debug_options", 0, VALUE_TEXT, FIELD(super_kernel_debug), FOR_BUILD,
     ORIGIN_VENDOR, "DICT", "a second such dictionary"},
    {"op_debug_config", 'd', VALUE_TEXT, FIELD(debug_config), FOR_BUILD, ORIGIN_VENDOR,
     "FILE", "rebuild installed Ascend kernels with these debug options"},
    {"kernel_name", 'k', VALUE_TEXT, FIELD(kernel_name), FOR_BUILD, ORIGIN_VENDOR,
     "NAME", "with -d: the one kernel to rebuild, instead of -p"},
    {"skip-static-bin-type", 0, VALUE_TRUTH, FIELD(skip_static), FOR_BUILD, ORIGIN_VENDOR,
     "true|false", "skip calls that ran from a static kernel already"},
    {"op_type", 't', VALUE_TEXT, FIELD(unused_type), FOR_BUILD, ORIGIN_VENDOR,
     "TEXT", "ignored, as by the vendor's tool"},
    {"strict", 0, VALUE_NONE, FIELD(strict), FOR_BUILD, ORIGIN_ENVIRONMENT,
     NULL, "any bad dump or missing kernel means exit 1 and no package"},
    {"exclude", 0, VALUE_WORDS, FIELD(excluded_types), FOR_BUILD, ORIGIN_ENVIRONMENT,
     "TYPE,...", "leave these operator types out"},
    {"dry-run", 0, VALUE_NONE, FIELD(dry_run), FOR_BUILD, ORIGIN_ENVIRONMENT,
     NULL, "show the plan; compile and write nothing"},
    {"report", 0, VALUE_TEXT, FIELD(report), FOR_BUILD, ORIGIN_ENVIRONMENT,
     "FILE", "write each kernel's outcome as JSON, or as JUnit for .xml"},
    {"second-keys", 0, VALUE_NONE, FIELD(second_keys), FOR_BUILD, ORIGIN_ENVIRONMENT,
     NULL, "also index the runtime's spelling of keys that may not match"},
    {"json", 0, VALUE_NONE, FIELD(json), FOR_ALL, ORIGIN_OURS,
     NULL, "print JSON instead of text"},
    {"help", 'h', VALUE_NONE, FIELD(help), FOR_ALL, ORIGIN_VENDOR,
     NULL, "show this help"},
    {"version", 0, VALUE_NONE, FIELD(version), FOR_BUILD, ORIGIN_OURS,
     NULL, "show the version"},
    {0},
};
// clang-format on
