#include "formats/installed.h"

#include "base/file.h"
#include "base/process.h"

char *installed_root(const char *install_path) {
    const char *chosen = install_path ? install_path : environment_value("ASCEND_OPP_PATH");
    const char *data = environment_value("XDG_DATA_HOME"), *home = environment_value("HOME");
    if (chosen)
        return path_absolute(chosen);
    if (data && data[0] == '/')
        return path_join(data, "op_compiler");
    return path_join(home ? home : "/", ".local/share/op_compiler");
}

char *installed_core(const char *install_path) {
    char *root = installed_root(install_path);
    char *core = path_join(root, INSTALLED_CORE);
    free(root);
    return core;
}
