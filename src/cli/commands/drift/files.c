#include "base/file.h"
#include "cli/commands/drift/report.h"
#include "driver/report.h"

#include <sys/stat.h>

void drift_write(const DriftVerdict *verdict, ReportFormat format, Text *text) {
    if (format == REPORT_JSON)
        drift_write_json(verdict, text);
    else if (format == REPORT_JUNIT)
        drift_write_junit(verdict, text);
    else
        drift_write_prose(verdict, format == REPORT_MARKDOWN, text);
}

static ReportFormat format_of(const char *path) {
    if (string_ends_with(path, ".xml"))
        return REPORT_JUNIT;
    return string_ends_with(path, ".md") ? REPORT_MARKDOWN : REPORT_JSON;
}

static bool save(const DriftVerdict *verdict, const char *path, Error *error) {
    Text text = {0};
    drift_write(verdict, format_of(path), &text);
    bool ok = file_save(path, text.bytes, text.size, error);
    text_free(&text);
    return ok;
}

bool report_files_save(const DriftVerdict *verdict, const Strings *paths, Error *error) {
    for (size_t i = 0; i < paths->count; i++)
        if (!save(verdict, paths->items[i], error))
            return false;
    return true;
}

bool report_files_withdraw(const Strings *paths, Error *error) {
    for (size_t i = 0; i < paths->count; i++)
        if (!report_withdraw(paths->items[i], error))
            return false;
    return true;
}

// A pipe may have had its report, and lost its reader.
static bool is_vacant(const char *path) {
    struct stat status;
    return stat(path, &status) != 0 || (S_ISREG(status.st_mode) && status.st_size == 0);
}

void report_files_fail(const Strings *paths, const Error *error) {
    DriftVerdict verdict = {0};
    Error ignored;
    strings_add(&verdict.failures, error->message);
    for (size_t i = 0; i < paths->count; i++)
        if (report_withdraw(paths->items[i], &ignored) && is_vacant(paths->items[i]))
            save(&verdict, paths->items[i], &ignored);
    strings_free(&verdict.failures);
}
