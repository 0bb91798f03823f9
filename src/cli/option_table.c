#include "base/log.h"
#include "cli/options.h"

#define FIELD(name) offsetof(Options, name)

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
    {"follow_op_params_jit", 'f', VALUE_TRUTH, FIELD(follow_dumps), FOR_BUILD, ORIGIN_VENDOR,
     "true|false", "build only each dump's own determinism, not both twins"},
    {"count", 0, VALUE_NONE, FIELD(count), FOR_BUILD, ORIGIN_VENDOR,
     NULL, "count the dumps and their distinct calls; build nothing"},
    {"strict", 0, VALUE_NONE, FIELD(strict), FOR_BUILD, ORIGIN_ENVIRONMENT,
     NULL, "any bad dump or missing kernel means exit 1 and no package"},
    {"exclude", 0, VALUE_WORDS, FIELD(excluded_types), FOR_BUILD, ORIGIN_ENVIRONMENT,
     "TYPE,...", "leave these operator types out"},
    {"dry-run", 0, VALUE_NONE, FIELD(dry_run), FOR_BUILD, ORIGIN_ENVIRONMENT,
     NULL, "show the plan; compile and write nothing"},
    {"json", 0, VALUE_NONE, FIELD(json), FOR_ALL, ORIGIN_OURS,
     NULL, "print JSON instead of text"},
    {"help", 'h', VALUE_NONE, FIELD(help), FOR_ALL, ORIGIN_VENDOR,
     NULL, "show this help"},
    {"version", 0, VALUE_NONE, FIELD(version), FOR_BUILD, ORIGIN_OURS,
     NULL, "show the version"},
    {0},
};
// clang-format on
