#include "cli/commands/bench/files.h"

#include "base/file.h"
#include "formats/profile/basic_info.h"

static bool write_basic_info(const BenchResult *result, const char *root, bool alone,
                             Error *error) {
    BasicInfo info = {.name = result->name,
                      .type = result->type,
                      .calls = &result->served,
                      .seconds = result->seconds,
                      .block_count = result->block_count,
                      .is_alone = alone};
    return basic_info_write(&info, root, error);
}

char *bench_files_write(const Bench *bench, const char *parent, Error *error) {
    char *root = basic_info_folder(parent), *picture = path_join(root, "roofline.svg");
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
