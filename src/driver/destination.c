#include "driver/destination.h"

#include "base/clock.h"
#include "base/file.h"
#include "package/writer.h"

#include <unistd.h>

static char *default_name(const char *prefix) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    TimeStamp stamp = clock_stamp(now.tv_sec, "_");
    return string_format("%s_%s%06ld", prefix, stamp.text, now.tv_nsec / 1000);
}

bool destination_choose(Destination *destination, const char *output, const char *prefix,
                        Error *error) {
    if (!output || !*output)
        output = ".";
    if (string_ends_with(output, "/") || folder_exists(output))
        *destination = (Destination){string_copy(output), default_name(prefix)};
    else
        *destination = (Destination){path_parent(output), package_name_of(output)};
    char *file = string_format("%s.run", destination->name);
    destination->path = path_join(destination->folder, file);
    free(file);
    return package_name_check(destination->name, error);
}

bool destination_load_key(Destination *destination, const char *path, Error *error) {
    if (!path)
        return true;
    destination->signing_key = signature_private_key_load(path, error);
    return destination->signing_key || error_at(error, "--sign");
}

bool destination_check_file(const char *option, const char *path, Error *error) {
    if (folder_exists(path))
        return error_set(error, ERROR_USAGE, "%s: %s is a folder; name a file", option, path);
    char *folder = path_parent(path);
    bool ok =
        folder_create(folder, error) && (access(folder, W_OK | X_OK) == 0 ||
                                         (string_starts_with(path, "/dev/") && file_exists(path)) ||
                                         error_system(error, "cannot write in %s", folder));
    free(folder);
    if (!ok)
        error->kind = ERROR_USAGE;
    return ok || error_at(error, "%s", option);
}

bool destination_prepare(const Destination *destination, Error *error) {
    if (!destination_check_file("-o", destination->path, error))
        return false;
    draft_clear_abandoned(destination->folder);
    return true;
}

void destination_free(Destination *destination) {
    free(destination->folder);
    free(destination->name);
    free(destination->path);
    signature_key_free(destination->signing_key);
}
