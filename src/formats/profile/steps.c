#include "formats/profile/steps.h"

#include "base/encoding.h"
#include "base/interrupt.h"
#include "formats/profile/number.h"
#include "formats/profile/readers.h"
#include "formats/profile/sheet.h"
#include "formats/profile/signature.h"

#include <string.h>

#define TIME_COLUMN "Iteration Time(us)"

typedef struct {
    Sheet sheet;
    size_t place, width; // of the time among the header's cells, and their number
    char decimal_mark;   // of the file
} Steps;

// PyTorch's `step_trace_time.csv` is another table.
bool profile_is_steps_name(const char *name) {
    if (!string_starts_with(name, "step_trace") || string_starts_with(name, "step_trace_time"))
        return false;
    return string_ends_with(name, ".csv");
}

static bool find_time(Steps *steps) {
    if (!sheet_next(&steps->sheet))
        return false;
    steps->width = steps->sheet.starts.count;
    for (steps->place = 0; steps->place < steps->width; steps->place++)
        if (string_equal(sheet_cell(&steps->sheet, steps->place), TIME_COLUMN))
            return true;
    return false;
}

// Close the sheet only if this succeeds.
static bool open_steps(Steps *steps, const char *path, Error *error) {
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        if (!sheet_open(&steps->sheet, path, *delimiter, error))
            return false;
        steps->decimal_mark = *delimiter == ';' ? ',' : '.';
        if (find_time(steps))
            return true;
        sheet_close(&steps->sheet);
    }
    return error_set(error, ERROR_INVALID, "%s has no column " TIME_COLUMN, path);
}

static bool add_step(Profile *profile, const Steps *steps, Error *error) {
    const Sheet *sheet = &steps->sheet;
    if (!encoding_check(sheet->row.bytes, sheet->row.size, error))
        return false;
    if (sheet->starts.count != steps->width)
        return error_set(error, ERROR_INVALID, "it has %zu cells, and the header has %zu",
                         sheet->starts.count, steps->width);

    double duration;
    if (!number_read(sheet_cell(sheet, steps->place), NUMBER_DURATION, steps->decimal_mark,
                     &duration, error))
        return false;
    Signature *step = signature_place(profile, &(KernelCells){.type = PROFILE_STEP_TYPE}, error);
    if (!step)
        return false;
    profile_count(profile, step, 1, duration);
    return true;
}

bool profile_add_steps(Profile *profile, const char *path, Error *error) {
    Steps steps;
    if (!open_steps(&steps, path, error))
        return false;

    size_t bad_rows = 0;
    while (!interrupt_pending() && sheet_next(&steps.sheet))
        if (!add_step(profile, &steps, error) && bad_rows++ == 0)
            strings_format(&profile->problems, "%s: line %zu is left out: %s", path,
                           steps.sheet.line, error->message);
    if (bad_rows > 1)
        strings_format(&profile->problems, "%s: %zu more rows are left out", path, bad_rows - 1);
    if (steps.sheet.failed)
        strings_format(&profile->problems, "%s: %s; the rest is left out", path,
                       steps.sheet.error.message);
    sheet_close(&steps.sheet);

    strings_format(&profile->notes, "%s times whole steps; for kernels, turn on task_trace", path);
    return true;
}
