#include "driver/driver.h"

#include "backend/choose.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/units.h"
#include "driver/compile_log.h"
#include "driver/pack.h"
#include "driver/rebuild.h"

static bool packs(const DriverOptions *options) {
    return !options->build.dry_run && options->shard_count == 0;
}

static bool check_report(const DriverOptions *options, Error *error) {
    return !options->report || destination_check_file("--report", options->report, error);
}

static bool open_backend(Driver *driver, Error *error) {
    const DriverOptions *options = driver->options;
    const char *prefix = options->backend.debug_config ? "debug_kernel" : "static_kernel";
    // A run that packs checks the report once its folder has been made.
    if (!packs(options) && !check_report(options, error))
        return false;
    if (!destination_choose(&driver->destination, options->output, prefix, error) ||
        !destination_load_key(&driver->destination, options->signing_key, error))
        return false;

    driver->backend = backend_open(&options->backend, error);
    return driver->backend;
}

// The files that a rebuild's compiler leaves are half of its result, and no cache has them.
static bool uses_cache(const Driver *driver) {
    return driver->options->use_cache && !driver->backend->rebuilder;
}

// The keys count even with no remote, since the local cache may hold what came from one.
static bool open_remote(Driver *driver, Error *error) {
    const DriverOptions *options = driver->options;
    Tiers *tiers = &driver->tiers;
    if (!uses_cache(driver))
        return true;
    if (!signature_public_keys_load(&tiers->trusted, options->remote_keys, error))
        return error_at(error, "--remote-key");
    if (!options->remote_cache || !*options->remote_cache)
        return true;

    tiers->signer = driver->destination.signing_key;
    tiers->uploads = !options->remote_read_only && !options->build.dry_run;
    // Builds like this one would refuse its entries, and these could replace signed ones.
    if (tiers->uploads && tiers->trusted.count > 0 && !tiers->signer) {
        if (options->shard_count > 0)
            return error_set(error, ERROR_USAGE,
                             "--shard with --remote-key needs --sign, or no build with that key "
                             "could use this shard's kernels");
        log_info("nothing is uploaded: --remote-key is given, and --sign is not");
        tiers->uploads = false;
    }

    tiers->remote = remote_open(options->remote_cache, error);
    driver->has_remote = tiers->remote != NULL;
    return driver->has_remote;
}

static void start(Driver *driver) {
    if (driver->started || !packs(driver->options))
        return;
    driver->started = true;
    driver->listener->started(driver);
}

static bool plan_calls(Driver *driver, PlanOptions plan_options, Error *error) {
    const DriverOptions *options = driver->options;
    const Inputs *inputs = &options->inputs;
    log_info("read %s: %s", units_count(driver->scan.file_count, "dump").text,
             units_count(driver->scan.calls.count, "distinct call").text);
    if (!inputs_weigh(inputs, &driver->scan, inputs->hot_share > 0, &driver->spots, error))
        return false;

    plan_options.weights = driver->spots.weights;
    plan_options.cold = driver->spots.cold;
    plan_make(&driver->plan, &driver->scan, driver->backend, &plan_options);
    if (options->shard_count > 0)
        plan_keep_shard(&driver->plan, options->shard_index, options->shard_count);
    report_log(&driver->plan, OUTCOME_INVALID, OUTCOME_DUPLICATE);
    return true;
}

static bool make_plan(Driver *driver, Error *error) {
    const DriverOptions *options = driver->options;
    // To the vendor's tool, a debug build that finds no kernel has started, and failed.
    if (driver->backend->rebuilder)
        start(driver);
    if (!options->kernel_name && !inputs_scan(&options->inputs, &driver->scan, error))
        return false;

    PlanOptions plan_options = options->plan;
    plan_options.threads = options->inputs.threads;
    plan_options.excluded_types = options->inputs.excluded_types;
    if (!driver->backend->rebuilder)
        return plan_calls(driver, plan_options, error);
    driver->plan = (Plan){&driver->scan, driver->backend, plan_options};
    return rebuild_plan(&driver->plan, driver->backend, options->kernel_name, error);
}

static bool run_jobs(Driver *driver, Error *error) {
    const DriverOptions *options = driver->options;
    bool use_cache = uses_cache(driver);
    if (use_cache && !options->cache_folder && !driver->has_remote)
        log_warning("HOME is not set, so nothing is cached; set OP_COMPILER_CACHE_DIR");
    cache_open(&driver->cache, use_cache ? options->cache_folder : NULL, options->cache_size,
               options->build.dry_run);

    if (!build_run(&driver->build, &driver->plan, driver->backend, &driver->tiers, &options->build,
                   error))
        return false;
    if (!driver->backend->rebuilder)
        report_log(&driver->plan, OUTCOME_FAILED, OUTCOME_FAILED);
    driver->built = true;
    driver->listener->built(driver);
    return true;
}

// A shard's only product is in the remote if it uploads, and else in the local cache.
static bool check_delivery(Driver *driver, Error *error) {
    if (driver->tiers.uploads) {
        tiers_disconnect(&driver->tiers);
        if (!interrupt_check(error))
            return false;
        if (driver->tiers.unsent > 0)
            return error_set(error, ERROR_FAILED,
                             "this shard's kernels are not all in the remote cache: %s failed",
                             units_count(driver->tiers.unsent, "upload").text);
        return true;
    }

    if (plan_count_jobs(&driver->plan, OUTCOME_COMPILED) == 0)
        return true;
    if (!driver->cache.root || driver->cache.store_failed)
        return error_set(error, ERROR_FAILED, "this shard's kernels are not all in the cache");
    if (driver->has_remote)
        log_warning("the remote cache is read-only, so this shard's kernels are only in %s",
                    driver->cache.folder);
    return true;
}

static bool check_shard(const Driver *driver, Error *error) {
    const Plan *plan = &driver->plan;
    size_t compiled = plan_count_jobs(plan, OUTCOME_COMPILED);
    if (plan_count_jobs(plan, OUTCOME_FAILED) > 0 &&
        compiled + plan_count_jobs(plan, OUTCOME_CACHED) == 0)
        return error_set(error, ERROR_FAILED, "no kernel of this shard could be built");
    return true;
}

static bool check_outcome(const Driver *driver, Error *error) {
    const DriverOptions *options = driver->options;
    Tally tally = plan_tally(&driver->plan);
    if (options->shard_count > 0 && !options->build.dry_run && !check_shard(driver, error))
        return false;
    if (!options->kernel_name && driver->scan.file_count == 0)
        return error_set(error, ERROR_FAILED, "there is no .json file under %s",
                         options->inputs.folders->items[0]);
    if (tally.built + tally.planned + plan_count_jobs(&driver->plan, OUTCOME_OTHER_SHARD) == 0)
        return error_set(error, ERROR_FAILED, "no package: %s",
                         tally.failed > 0 ? "no kernel could be built"
                                          : "every call is skipped or excluded");
    if (options->strict && tally.failed > 0)
        return error_set(error, ERROR_FAILED, "no package: --strict, and %zu of %zu failed",
                         tally.failed, tally.failed + tally.built + tally.planned);
    return true;
}

static bool log_and_check(const Driver *driver, Error *error) {
    const Build *build = &driver->build;
    if (driver->backend->rebuilder)
        return rebuild_conclude(build, &driver->destination, error);

    Error log_fault;
    if (plan_tally(&driver->plan).failed == 0 && log_level() != LOG_DEBUG)
        compile_log_clear(build, &driver->destination);
    else if (!compile_log_write(build, &driver->destination, &log_fault))
        log_warning("%s", log_fault.message);
    return check_outcome(driver, error);
}

static bool make_package(Driver *driver, Error *error) {
    if (!destination_prepare(&driver->destination, error) || !check_report(driver->options, error))
        return false;
    start(driver);
    if (!run_jobs(driver, error))
        return false;
    if (log_and_check(driver, error) && pack_write(&driver->build, &driver->destination, error))
        return true;

    if (driver->backend->rebuilder && interrupt_pending())
        compile_log_clear(&driver->build, &driver->destination);
    return false;
}

// A report that cannot be saved fails the build, but undoes no package and hides no other error.
static bool conclude(const Driver *driver, bool ok, Error *error) {
    const char *path = driver->options->report;
    Ending ending = {0};
    if (!ok)
        ending.failure = error->message;
    else if (driver->started)
        ending.package = driver->destination.path;

    Error fault;
    if (path && !report_save(&driver->plan, ending, path, &fault)) {
        if (ok) {
            error_set(error, ERROR_FAILED, "--report: %s", fault.message);
            ending.failure = error->message;
        } else {
            log_error("--report: %s", fault.message);
        }
    }
    driver->listener->finished(driver, ending);
    return !ending.failure;
}

static bool run_stages(Driver *driver, Error *error) {
    if (!open_backend(driver, error) || !open_remote(driver, error) || !make_plan(driver, error))
        return false;
    if (packs(driver->options))
        return make_package(driver, error);

    if (!run_jobs(driver, error))
        return false;
    if (!driver->options->build.dry_run && !check_delivery(driver, error))
        return false;
    return check_outcome(driver, error);
}

bool driver_run(const DriverOptions *options, const DriverListener *listener, Error *error) {
    Driver driver = {options, listener, .tiers.local = &driver.cache};
    bool ok = run_stages(&driver, error);
    tiers_disconnect(&driver.tiers);
    if (driver.started || driver.built)
        ok = conclude(&driver, ok, error);

    build_free(&driver.build);
    tiers_free(&driver.tiers);
    cache_close(&driver.cache);
    plan_free(&driver.plan);
    hot_spots_free(&driver.spots);
    scan_free(&driver.scan);
    backend_close(driver.backend);
    destination_free(&driver.destination);
    return ok;
}
