// The options of every command. One table drives parsing, --help and the environment's names.
#pragma once

#include "base/text.h"

#include <stdint.h>

typedef struct {
    size_t index, count; // a count of 0 means the whole plan
} Shard;

typedef struct {
    // Every command.
    Strings operands; // the words that are not options
    bool help, version, json;
    int log_level;

    // What to build, and where to put it. Other commands borrow some of these.
    Strings dump_folders, excluded_types;
    const char *soc_version, *output, *report;
    const char *signing_key;
    int mode;
    bool count, follow_dumps, strict, dry_run, second_keys, skip_static;

    // Builds for Ascend only: super kernels, a warm opc, and the debug build.
    bool super_kernel, warm_opc;
    const char *super_kernel_options, *super_kernel_optimize, *super_kernel_debug;
    const char *debug_config, *kernel_name, *unused_type;

    // How much of the machine, and of the plan, a build takes.
    int64_t jobs;
    uint64_t max_memory;
    double timeout, tune_seconds;
    int64_t run_threads;
    Shard shard;

    // The cache.
    const char *cache_folder;
    uint64_t cache_size; // CACHE_NO_CAP if not given
    bool no_cache, trim, clear, explain, remote_read_only;
    Strings key_env, ignore_env; // names of variables, or patterns
    const char *remote_cache;    // a URL
    Strings remote_keys;

    // `drift`.
    Strings reports;
    int report_format;
    double least_coverage, most_unused; // in percent; negative if not given
    bool require_hits, same_toolkit;

    // Installed packages.
    Strings keys; // public ones; for `sign`, the private one
    const char *install_path;
    int64_t kept_count; // negative if not given
    double older_than;  // negative if not given

    // Profiles.
    const char *profile;
    double hot_share; // in percent; negative if not given
    int64_t most_rows;

    // `compare`.
    double least_cosine, most_absolute, most_relative; // negative if not given
    bool every_tensor;
    const char *export_folder;
} Options;

// One bit for each command, to say which take an option.
enum {
    FOR_BUILD = 1 << 0,
    FOR_DRIFT = 1 << 1,
    FOR_INSPECT = 1 << 2,
    FOR_VERIFY = 1 << 3,
    FOR_LIST = 1 << 4,
    FOR_UNINSTALL = 1 << 5,
    FOR_CACHE = 1 << 6,
    FOR_PROFILE = 1 << 7,
    FOR_BENCH = 1 << 8,
    FOR_COMPARE = 1 << 9,
    FOR_INSTALL = 1 << 10,
    FOR_SIGN = 1 << 11,
    FOR_ALL = ~0,
};

typedef enum {
    VALUE_NONE,     // bool
    VALUE_TRUTH,    // bool; `true` or `false`, and `true` if left out
    VALUE_TEXT,     // const char *
    VALUE_PATHS,    // Strings; one more each time
    VALUE_WORDS,    // Strings; separated by commas
    VALUE_CHOICE,   // int; the place among `choices`, in any case
    VALUE_INTEGER,  // int64_t
    VALUE_COUNT,    // int64_t; not negative
    VALUE_NUMBER,   // double; not negative
    VALUE_PERCENT,  // double; from 0 to 100
    VALUE_SIZE,     // uint64_t
    VALUE_DURATION, // double
    VALUE_SHARD,    // Shard
} ValueKind;

typedef enum {
    ORIGIN_OURS,
    ORIGIN_VENDOR,      // its abbreviations keep their meaning whatever we add
    ORIGIN_ENVIRONMENT, // ours, and also OP_COMPILER_<NAME>, since frameworks fix the arguments
} OptionOrigin;

typedef struct {
    const char *name;
    char letter;
    ValueKind kind;
    size_t field; // its offset in Options
    int commands;
    OptionOrigin origin;
    const char *placeholder, *help;
    const char *const *choices; // ends with NULL
} Option;

// Ends with a NULL name.
extern const Option option_table[];
extern const Options default_options;

// Applies the environment and then `words`, which ends with NULL. Free the options in any case.
// The error is the first, and the words after it are still read.
bool options_parse(Options *options, int command, char **words, Error *error);
void options_free(Options *options);

// Where the cache is, or NULL if it has no home. The caller frees it.
char *options_cache_folder(const Options *options);

// `shown` is the option as the user spelled it.
bool option_set(Options *options, const Option *option, const char *shown, const char *value,
                Error *error);
// The caller frees it.
char *option_variable(const Option *option);
