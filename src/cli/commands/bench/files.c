#include "cli/commands/bench/files.h"

#include "base/clock.h"
#include "base/file.h"

#include <ctype.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { RANDOM_LETTERS = 16, LONGEST_NAME = 200 };

static char *folder_path(const char *parent) {
    unsigned char letters[RANDOM_LETTERS + 1] = {0};
    TimeStamp stamp = clock_stamp(time(NULL), "");
    if (getrandom(letters, RANDOM_LETTERS, 0) != RANDOM_LETTERS)
        memcpy(letters, &(pid_t){getpid()}, sizeof(pid_t));
    for (size_t i = 0; i < RANDOM_LETTERS; i++)
        letters[i] = 'A' + letters[i] % 26;
    char *name = string_format("OPPROF_%s_%s", stamp.text, letters),
         *path = path_join(parent, name);
    free(name);
    return path;
}

// A kernel's name comes from the package, and goes into a path and a cell.
static char *plain_name(const char *name) {
    char *plain = string_format("%.*s", LONGEST_NAME, name);
    for (char *at = plain; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '_';
    return plain;
}

// As in msprof's: every line ends in a comma, and `Op Type` is the kind of core. The last column is
// ours, by which `profile` pairs two results.
static bool write_basic_info(const BenchResult *result, const char *root, bool alone,
                             Error *error) {
    char *name = plain_name(result->name);
    char *path = alone ? path_join(root, "OpBasicInfo.csv")
                       : string_format("%s/%s/0/OpBasicInfo.csv", root, name);
    Text csv = {0};
    text_add(&csv, "Op Name,Op Type,Task Duration(us),Block Dim,Mix Block Dim,Device Id,Pid,"
                   "Current Freq,Rated Freq,Benched Call,\n");
    for (size_t i = 0; i < result->served.count; i++)
        text_format(&csv, "%s,%s,%.6f,%u,NA,0,%d,NA,NA,\"%s\",\n", name,
                    strcasestr(result->type, "matmul") ? "cube" : "vector", result->seconds * 1e6,
                    result->block_count, getpid(), result->served.items[i]);
    bool ok = file_save(path, csv.bytes, csv.size, error);
    text_free(&csv);
    free(path);
    free(name);
    return ok;
}

char *bench_files_write(const Bench *bench, const char *parent, Error *error) {
    char *root = folder_path(parent), *picture = path_join(root, "roofline.svg");
    Text svg = {0};
    bench_draw(bench, &svg);
    bool ok = file_save(picture, svg.bytes, svg.size, error);
    for (size_t i = 0; ok && i < bench->results.count; i++)
        ok = bench->results.items[i].problem ||
             write_basic_info(&bench->results.items[i], root, bench->results.count == 1, error);
    text_free(&svg);
    free(picture);
    if (ok)
        return root;
    free(root);
    return NULL;
}
