#include "driver/destination.h"

#include "base/file.h"
#include "package/writer.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

static char *default_name(const char *prefix) {
    struct timespec now;
    struct tm local;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", localtime_r(&now.tv_sec, &local));
    return string_format("%s_%s%06ld", prefix, stamp, now.tv_nsec / 1000);
}

bool destination_choose(Destination *destination, const char *output, const char *prefix,
                        Error *error) {
    if (!output || !*output)
        output = ".";
    if (string_ends_with(output, "/") || folder_exists(output)) {
        *destination = (Destination){string_copy(output), default_name(prefix)};
    } else {
        *destination = (Destination){path_parent(output), string_copy(path_name(output))};
        if (string_ends_with(destination->name, ".run"))
            destination->name[strlen(destination->name) - strlen(".run")] = '\0';
    }
    char *file = string_format("%s.run", destination->name);
    destination->path = path_join(destination->folder, file);
    free(file);
    return package_name_check(destination->name, error);
}

bool destination_prepare(const Destination *destination, Error *error) {
    if (folder_exists(destination->path))
        return error_set(error, ERROR_USAGE, "%s is a folder; choose another -o",
                         destination->path);
    bool ok = folder_create(destination->folder, error) &&
              (access(destination->folder, W_OK | X_OK) == 0 ||
               error_system(error, "cannot write in %s", destination->folder));
    if (!ok) {
        error->kind = ERROR_USAGE;
        return error_at(error, "-o");
    }
    draft_clear_abandoned(destination->folder);
    return true;
}

void destination_free(Destination *destination) {
    free(destination->folder);
    free(destination->name);
    free(destination->path);
}
