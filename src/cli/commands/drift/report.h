// The result of `drift`, for people and for CI.
#pragma once

#include "analysis/drift/drift.h"

// In the order of --format's words.
typedef enum { REPORT_TEXT, REPORT_JSON, REPORT_JUNIT, REPORT_MARKDOWN } ReportFormat;

typedef struct {
    const Drift *drift;
    double least_coverage; // in percent; negative if every call must be covered
    bool passed;
} DriftVerdict;

// In prose.c.
void drift_write_prose(const DriftVerdict *verdict, bool markdown, Text *text);
// In data.c.
void drift_write_json(const DriftVerdict *verdict, Text *text);
void drift_write_junit(const DriftVerdict *verdict, Text *text);
