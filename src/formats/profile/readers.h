// The reader of each kind of capture. They add to the profile, and fail only for a whole file.
#pragma once

#include "formats/profile/profile.h"

// kernel_details, op_summary, op_statistic or OpBasicInfo: the header tells which.
bool profile_add_csv(Profile *profile, const char *path, Error *error);

// Whether this is the first slice of the timing log of a device in a JOB* folder.
bool profile_is_job_log(const char *name);
// Reads that log's slices, and the descriptions of its tasks.
bool profile_add_job(Profile *profile, const char *log_path, Error *error);

static inline void profile_count(Profile *profile, Signature *signature, uint64_t calls,
                                 double microseconds) {
    signature->calls += calls;
    signature->microseconds += microseconds;
    profile->calls += calls;
    timings_add(&signature->timings, (double)calls, microseconds / (double)calls, 0);
    signature->timings.lacks_spread |= calls > 1;
}
