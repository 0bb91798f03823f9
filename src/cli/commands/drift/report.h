// The result of `drift`, for people and for CI.
#pragma once

#include "analysis/drift/drift.h"

// In the order of --format's words.
typedef enum { REPORT_TEXT, REPORT_JSON, REPORT_JUNIT, REPORT_MARKDOWN } ReportFormat;

// A comment on a merge request may have 65,536 characters.
enum { MARKDOWN_LARGEST = 65000 };

typedef struct {
    const Drift *drift;    // NULL if the check could not be made; `failures` then says why
    double least_coverage; // in percent; negative if only cold calls may be missing
    bool requires_hits;    // --require-hits
    bool covers;           // the missing calls are few enough
    Strings failures;      // a line for each other gate that failed
    bool passed;           // every gate
} DriftVerdict;

// In prose.c.
void drift_write_prose(const DriftVerdict *verdict, bool markdown, Text *text);
// In data.c.
void drift_write_json(const DriftVerdict *verdict, Text *text);
void drift_write_junit(const DriftVerdict *verdict, Text *text);

// In files.c.
void drift_write(const DriftVerdict *verdict, ReportFormat format, Text *text);
// Each in the format of its suffix.
bool report_files_save(const DriftVerdict *verdict, const Strings *paths, Error *error);
// Replaces them, as far as it can, with reports of a check that failed with this error.
void report_files_fail(const Strings *paths, const Error *error);
// Takes away what an earlier run left.
bool report_files_withdraw(const Strings *paths, Error *error);
