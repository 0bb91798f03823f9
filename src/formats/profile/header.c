#include "formats/profile/header.h"

#include "base/encoding.h"

#include <ctype.h>
#include <string.h>

enum { MOST_TITLE_ROWS = 20 };

static const struct {
    const char *name; // letters only, in lower case
    Column column;
    double unit;
} headings[] = {
    {"type", COLUMN_TYPE},
    {"optype", COLUMN_TYPE},
    {"name", COLUMN_NAME},
    {"opname", COLUMN_NAME},
    {"tasktype", COLUMN_CORE},
    {"acceleratorcore", COLUMN_CORE},
    {"coretype", COLUMN_CORE},
    {"deviceid", COLUMN_DEVICE},
    {"starttimeus", COLUMN_START},
    {"taskstarttime", COLUMN_START},
    {"taskstarttimeus", COLUMN_START},
    {"durationus", COLUMN_DURATION, 1},
    {"durationms", COLUMN_DURATION, 1e3},
    {"taskdurationus", COLUMN_DURATION, 1},
    {"taskdurationns", COLUMN_DURATION, 1e-3},
    {"taskdurationms", COLUMN_DURATION, 1e3},
    {"totaltimeus", COLUMN_DURATION, 1},
    {"totaltimens", COLUMN_DURATION, 1e-3},
    {"totaltimems", COLUMN_DURATION, 1e3},
    {"count", COLUMN_CALLS},
    {"mintimeus", COLUMN_SHORTEST},
    {"mintimens", COLUMN_SHORTEST},
    {"mintimems", COLUMN_SHORTEST},
    {"maxtimeus", COLUMN_LONGEST},
    {"maxtimens", COLUMN_LONGEST},
    {"maxtimems", COLUMN_LONGEST},
    {"opstate", COLUMN_STATE},
    {"benchedcall", COLUMN_BENCHED_CALL},
    {"inputshapes", COLUMN_INPUT_SHAPES},
    {"inputdatatypes", COLUMN_INPUT_DTYPES},
    {"inputformats", COLUMN_INPUT_FORMATS},
    {"outputshapes", COLUMN_OUTPUT_SHAPES},
    {"outputdatatypes", COLUMN_OUTPUT_DTYPES},
    {"outputformats", COLUMN_OUTPUT_FORMATS},
};

static void keep_letters(char *heading) {
    char *kept = heading;
    for (; *heading; heading++)
        if (isalpha((unsigned char)*heading))
            *kept++ = (char)tolower((unsigned char)*heading);
    *kept = '\0';
}

static void place_heading(Header *header, const char *name, size_t place) {
    header->is_basic_info |= string_equal(name, "currentfreq") || string_equal(name, "pid");
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        if (!string_equal(name, headings[i].name) || header->places[headings[i].column] >= 0)
            continue;
        header->places[headings[i].column] = (int)place;
        header->least_width = place + 1;
        header->unit = MAX(header->unit, headings[i].unit);
    }
}

static bool read_header(Header *header, const Sheet *sheet) {
    *header = (Header){.width = sheet->starts.count};
    memset(header->places, -1, sizeof header->places);
    for (size_t i = 0; i < header->width; i++) {
        char *heading = string_copy(sheet_cell(sheet, i));
        keep_letters(heading);
        place_heading(header, heading, i);
        free(heading);
    }

    int *places = header->places;
    header->is_basic_info &= places[COLUMN_START] < 0 && places[COLUMN_INPUT_SHAPES] < 0;
    if (header->is_basic_info)
        places[COLUMN_TYPE] = -1;
    return places[COLUMN_DURATION] >= 0 && (places[COLUMN_TYPE] >= 0 || places[COLUMN_NAME] >= 0);
}

static bool find_header(Header *header, Sheet *sheet, Error *error) {
    int row = 0;
    for (; row < MOST_TITLE_ROWS && sheet_next(sheet); row++) {
        if (string_starts_with(sheet->row.bytes, "PK\3\4"))
            return error_set(error, ERROR_INVALID,
                             "it is a workbook or an archive; save it as CSV");
        if (!encoding_check(sheet->row.bytes, sheet->row.size, error))
            return false;
        if (read_header(header, sheet))
            return true;
    }

    if (sheet->failed)
        return error_set(error, sheet->error.kind, "%s", sheet->error.message);
    if (row == 0)
        return error_set(error, ERROR_INVALID, "it is empty");
    return error_set(error, ERROR_INVALID,
                     "line 1: no header names a type and a duration, as in kernel_details, "
                     "op_summary, op_statistic and OpBasicInfo");
}

bool header_open(Header *header, Sheet *sheet, const char *path, Error *error) {
    // The comma is last, so that its failure is the one to be told.
    for (const char *delimiter = ";\t|,"; *delimiter; delimiter++) {
        if (!sheet_open(sheet, path, *delimiter, error))
            return false;
        if (find_header(header, sheet, error))
            return true;
        sheet_close(sheet);
    }
    return error_at(error, "%s", path);
}
