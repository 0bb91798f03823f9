// Where installed packages are. packaging/installer follows the same rules.
#pragma once

#define INSTALLED_CORE "static_kernel/ai_core"

// `<root>/static_kernel/ai_core`, which need not exist. The root is `install_path`, else
// $ASCEND_OPP_PATH, else $XDG_DATA_HOME/op_compiler. The caller frees it.
char *installed_core(const char *install_path);
// The root alone.
char *installed_root(const char *install_path);
