// A whole build: scan, weights, plan, build, pack, report. It writes nothing to stdout.
#pragma once

#include "driver/build.h"
#include "driver/destination.h"
#include "driver/inputs.h"
#include "driver/report.h"

typedef struct {
    Inputs inputs;
    const char *kernel_name; // -k: what a debug build takes in place of dumps; or NULL
    BackendOptions backend;
    PlanOptions plan; // the driver fills in what follows from `inputs`
    BuildOptions build;
    size_t shard_index, shard_count; // a count of 0 means the whole plan
    bool strict;                     // any failure means no package

    bool use_cache;
    const char *cache_folder; // NULL if it has no home
    uint64_t cache_size;
    const char *remote_cache;   // a URL; NULL or empty for none
    bool remote_read_only;      // nothing is uploaded
    const Strings *remote_keys; // paths of public keys; with any, entries must be signed

    const char *output, *signing_key, *report; // paths; any may be NULL
} DriverOptions;

typedef struct DriverListener DriverListener;

// A build under way, as far as it has come.
typedef struct {
    const DriverOptions *options;
    const DriverListener *listener;
    bool started, built; // the listener has been told so
    Destination destination;
    Backend *backend;
    Cache cache;
    Tiers tiers;     // that cache, and the remote behind it
    bool has_remote; // even after it has been disconnected
    Scan scan;
    HotSpots spots;
    Plan plan;
    Build build;
} Driver;

// A dry run and a shard write no package, so they do not start.
struct DriverListener {
    const void *context;
    void (*started)(const Driver *driver);
    void (*built)(const Driver *driver); // each job has its outcome
    void (*finished)(const Driver *driver, Ending ending);
};

bool driver_run(const DriverOptions *options, const DriverListener *listener, Error *error);
