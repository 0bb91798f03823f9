// Packs a folder with the real writer, so that the installer can be tested without a compiler.
// usage: pack_folder static|debug FOLDER PACKAGE.run
#include "base/file.h"
#include "package/writer.h"

#include <stdio.h>

static bool add_tree(PackageWriter *writer, const char *root, const char *member, Error *error) {
    char *path = path_join(root, member);
    Strings names = {0};
    Text content = {0};
    bool ok = folder_exists(path)
                  ? folder_list(path, &names, error)
                  : file_read(path, (size_t)1 << 30, &content, error) &&
                        package_add(writer, member, content.bytes, content.size, error);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *child = path_join(member, names.items[i]);
        ok = add_tree(writer, root, child, error);
        free(child);
    }
    text_free(&content);
    strings_free(&names);
    free(path);
    return ok;
}

int main(int count, char **arguments) {
    if (count != 4) {
        fputs("usage: pack_folder static|debug FOLDER PACKAGE.run\n", stderr);
        return 2;
    }
    Error error;
    PackageKind kind = string_equal(arguments[1], "debug") ? PACKAGE_DEBUG : PACKAGE_STATIC;
    PackageWriter *writer = package_begin(arguments[3], kind, "version=test\n", &error);
    if (writer && !add_tree(writer, arguments[2], "", &error))
        package_abandon(writer);
    else if (writer && package_finish(writer, NULL, &error))
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
