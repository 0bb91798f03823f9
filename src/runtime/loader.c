#include "runtime/loader.h"

#include "base/file.h"
#include "formats/elf_file.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// dlopen would die of SIGBUS on a file that is cut short.
static bool check_whole(int descriptor, const char *path, struct stat *status, Error *error) {
    if (fstat(descriptor, status) != 0)
        return error_system(error, "%s", path);
    Elf64_Ehdr header;
    bool whole = file_read_some(descriptor, &header, sizeof header) == sizeof header &&
                 elf_is_whole(&header, (size_t)status->st_size);
    return whole || error_set(error, ERROR_FAILED, "%s: the file is cut short or damaged", path);
}

// Given a path that it has loaded, dlopen returns the old code and never looks at the file. So each
// file gets its own spelling of the path: its inode in binary, with "./" for 1 and "/" for 0.
static char *spell_path(const char *path, ino_t inode) {
    const char *name = path_name(path);
    Text spelling = {0};
    text_append(&spelling, path, (size_t)(name - path));
    for (; inode > 0; inode /= 2)
        text_add(&spelling, inode % 2 ? "./" : "/");
    text_add(&spelling, name);
    return text_release(&spelling);
}

// Names the file as the user knows it.
static void explain(const char *path, const char *spelling, Error *error) {
    const char *cause = dlerror();
    if (!cause)
        cause = "it has no entry point";
    if (string_starts_with(cause, spelling))
        error_record(error, ERROR_FAILED, "%s%s", path, cause + strlen(spelling));
    else
        error_record(error, ERROR_FAILED, "%s: %s", path, cause);
}

static void *load(const char *path, ino_t inode, const char *symbol, StaticKernel **function,
                  Error *error) {
    char *spelling = spell_path(path, inode);
    void *library = dlopen(spelling, RTLD_NOW | RTLD_LOCAL);
    void *entry = library ? dlsym(library, symbol) : NULL;

    struct stat now;
    if (!entry)
        explain(path, spelling, error);
    else if (stat(path, &now) == 0 && now.st_ino != inode)
        error_record(error, ERROR_FAILED, "%s: replaced while it was loading; reload", path);
    else
        *function = (StaticKernel *)entry;
    free(spelling);

    if (library && !*function)
        dlclose(library);
    return *function ? library : NULL;
}

void *loader_open(const char *path, const char *symbol, StaticKernel **function, Error *error) {
    *function = NULL;
    int descriptor = file_open_regular(path, NULL, error);
    if (descriptor < 0)
        return NULL;

    struct stat status;
    void *library = NULL;
    if (check_whole(descriptor, path, &status, error))
        library = load(path, status.st_ino, symbol, function, error);
    close(descriptor);
    return library;
}
