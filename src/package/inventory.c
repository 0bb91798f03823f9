#include "package/inventory.h"

#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "formats/index.h"
#include "formats/ini.h"
#include "formats/installed.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define LEAVING ".uninstalling"

enum { RECORD_VERSION = 1, RECORD_LARGEST = 1 << 20 };
// Of the fields of /proc/PID/stat that follow the name.
enum { STAT_STATE = 0, STAT_START_TIME = 19 };

static InstallerState probe_process(int64_t pid, int64_t start_time) {
    char *path = string_format("/proc/%" PRId64 "/stat", pid);
    Text content = {0};
    Strings fields = {0};
    Error ignored;
    if (file_read(path, RECORD_LARGEST, &content, &ignored) && strchr(text_string(&content), ')'))
        strings_split(&fields, strrchr(content.bytes, ')') + 1, " ");
    InstallerState state = INSTALLER_GONE;
    if (fields.count <= STAT_START_TIME) // /proc may hide other users' processes
        state = kill((pid_t)pid, 0) != 0 && errno == ESRCH ? INSTALLER_GONE : INSTALLER_UNKNOWN;
    else if (!strchr("ZX", fields.items[STAT_STATE][0]) &&
             strtoll(fields.items[STAT_START_TIME], NULL, 10) == start_time)
        state = INSTALLER_RUNNING;
    strings_free(&fields);
    text_free(&content);
    free(path);
    return state;
}

// A pid means something only in the boot and the namespace that it came from.
static InstallerState installer_state(const Installer *installer, const cJSON *process) {
    const char *boot = json_string_member(process, "boot_id");
    Text this_boot = {0};
    Error ignored;
    bool known =
        boot && file_read("/proc/sys/kernel/random/boot_id", RECORD_LARGEST, &this_boot, &ignored);
    bool same_boot =
        known && this_boot.size > 0 && string_equal(string_trim(this_boot.bytes), boot);
    text_free(&this_boot);
    struct utsname system;
    if (!same_boot)
        return known && installer->host && uname(&system) == 0 &&
                       string_equal(system.nodename, installer->host)
                   ? INSTALLER_GONE
                   : INSTALLER_UNKNOWN;
    int64_t start_time;
    uint64_t space;
    struct stat this_space;
    bool comparable = json_integer(json_member(process, "start_time"), &start_time) &&
                      json_unsigned(json_member(process, "pid_namespace"), &space) &&
                      stat("/proc/self/ns/pid", &this_space) == 0 && this_space.st_ino == space;
    return comparable ? probe_process(installer->pid, start_time) : INSTALLER_UNKNOWN;
}

static Installer read_installer(const cJSON *process, Arena *arena) {
    const char *name = json_string_member(process, "name");
    const char *host = json_string_member(process, "host");
    int64_t pid;
    if (!json_integer(json_member(process, "pid"), &pid) || pid <= 0 || pid > INT32_MAX)
        return (Installer){0};
    Installer installer = {pid, name ? arena_string(arena, name) : NULL,
                           host ? arena_string(arena, host) : NULL};
    installer.state = installer_state(&installer, process);
    return installer;
}

static void read_record(const char *path, InstalledPackage *package, Arena *arena) {
    Error error;
    cJSON *record = json_load(path, RECORD_LARGEST, &error);
    const cJSON *time = json_member(record, "time");
    int64_t version;
    if (!record) {
        log_warning("%s; going by the folder's age", error.message);
    } else if (!json_integer(json_member(record, "format_version"), &version) ||
               version != RECORD_VERSION || !cJSON_IsNumber(time)) {
        log_warning("%s is not a record of version %d; going by the folder's age", path,
                    RECORD_VERSION);
    } else {
        package->time = time->valuedouble;
        package->installer = read_installer(json_member(record, "process"), arena);
    }
    cJSON_Delete(record);
}

static bool has_file(const char *folder, const char *name) {
    char *path = path_join(folder, name);
    bool found = file_exists(path);
    free(path);
    return found;
}

// Adds the path of each chip's index under `folder`.
static bool find_indexes(const char *folder, Strings *paths, Error *error) {
    char *config = path_join(folder, "config");
    Strings chips = {0};
    bool ok = !folder_exists(config) || folder_list(config, &chips, error);
    for (size_t i = 0; i < chips.count; i++) {
        char *path = string_format("%s/%s/" INDEX_FILE, config, chips.items[i]);
        if (file_exists(path))
            strings_add(paths, path);
        free(path);
    }
    strings_free(&chips);
    free(config);
    return ok;
}

// Adds a line for each entry of those indexes.
static bool list_entries(const char *folder, Strings *lines, Error *error) {
    Strings paths = {0};
    bool ok = find_indexes(folder, &paths, error);
    for (size_t i = 0; ok && i < paths.count; i++) {
        Index index = {0};
        ok = index_load(paths.items[i], &index, error);
        for (size_t at = 0; at < index.entries.count; at++) {
            const IndexEntry *entry = &index.entries.items[at];
            strings_format(lines, "%s %s%s", entry->path, entry->key, entry->platform);
        }
        index_free(&index);
    }
    strings_free(&paths);
    return ok;
}

// A copy of a package's folder, such as a backup, has an index that leads into the original.
static bool is_copy(const char *folder, const char *name) {
    Strings lines = {0};
    Error ignored;
    list_entries(folder, &lines, &ignored);
    char *own = string_format("%s/", name);
    bool copied = lines.count > 0 && !string_starts_with(lines.items[0], own);
    free(own);
    strings_free(&lines);
    return copied;
}

static bool has_package_files(const char *folder) {
    static const char *const marks[] = {"scripts/uninstall.py", ".installed_files", LEAVING};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (has_file(folder, marks[i]))
            return true;

    Strings indexes = {0};
    Error ignored;
    bool found = !find_indexes(folder, &indexes, &ignored) || indexes.count > 0;
    strings_free(&indexes);
    return found;
}

static bool is_package(const char *folder, const char *name, bool listed) {
    if (string_equal(name, "config") || string_starts_with(name, ".op_compiler-"))
        return false;
    if (access(folder, R_OK | X_OK) != 0) // such as lost+found
        return listed;
    if (!listed && !has_file(folder, "uninstall.sh") && !has_file(folder, LEAVING))
        return false;
    return has_package_files(folder) && !is_copy(folder, name);
}

// By ctime, since unpacking and copying can keep the mtime of the build.
static int64_t install_moment(const char *folder, const struct stat *folder_status) {
    char *script = path_join(folder, "uninstall.sh");
    struct stat status;
    if (stat(script, &status) != 0)
        status = *folder_status;
    free(script);
    return (int64_t)status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec;
}

// The packages come oldest first here. The vendor's uninstaller garbles names in config.ini, so one
// that is not `listed` goes before the first that was installed after it.
static void insert_package(Inventory *inventory, InstalledPackage package, bool listed) {
    size_t count = inventory->packages.count, place = listed ? count : 0;
    while (place < count && inventory->packages.items[place].moment <= package.moment)
        place++;

    ARRAY_PUSH(&inventory->packages, package);
    InstalledPackage *items = inventory->packages.items;
    memmove(items + place + 1, items + place, (count - place) * sizeof *items);
    items[place] = package;
}

static void add_package(Inventory *inventory, const char *name, bool listed) {
    char *folder = path_join(inventory->core, name);
    char *record = path_join(folder, "installed.json");
    struct stat status;
    if (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
        is_package(folder, name, listed)) {
        InstalledPackage package = {
            .name = arena_string(&inventory->arena, name),
            .time = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec * 1e-9,
            .moment = install_moment(folder, &status),
            .leaving = has_file(folder, LEAVING),
        };
        if (file_exists(record))
            read_record(record, &package, &inventory->arena);
        insert_package(inventory, package, listed);
    }
    free(record);
    free(folder);
}

// tests/installer/vectors.json holds the installer to the same packages, in the same order.
static void add_packages(Inventory *inventory, const Strings *folders) {
    char *path = path_join(inventory->core, "config.ini");
    Strings priority = {0};
    ini_add_load_priority(path, &priority);
    for (size_t i = 0; i < priority.count; i++)
        if (strings_contain(folders, priority.items[i]) &&
            !inventory_find(inventory, priority.items[i]))
            add_package(inventory, priority.items[i], true);
    for (size_t i = 0; i < folders->count; i++)
        if (!strings_contain(&priority, folders->items[i]))
            add_package(inventory, folders->items[i], false);
    strings_free(&priority);
    free(path);

    InstalledPackage *items = inventory->packages.items;
    for (size_t first = 0, end = inventory->packages.count; first + 1 < end; first++, end--) {
        InstalledPackage older = items[first];
        items[first] = items[end - 1];
        items[end - 1] = older;
    }
}

bool inventory_read(Inventory *inventory, const char *install_path, Error *error) {
    *inventory = (Inventory){installed_root(install_path), installed_core(install_path)};
    if (install_path && !folder_exists(install_path))
        return error_set(error, ERROR_USAGE, "--install-path: \"%s\" is not a folder",
                         install_path);
    Strings folders = {0};
    struct stat status;
    bool ok = (stat(inventory->core, &status) != 0 && errno == ENOENT) ||
              folder_list(inventory->core, &folders, error);
    add_packages(inventory, &folders);
    strings_free(&folders);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    inventory->time = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    return ok;
}

static bool list_entries_or_warn(const char *folder, Strings *lines) {
    Error error;
    bool ok = list_entries(folder, lines, &error);
    if (!ok)
        log_warning("%s", error.message);
    return ok;
}

static bool count_package(const char *core, const Map *served, InstalledPackage *package) {
    char *folder = path_join(core, package->name);
    Strings own = {0};
    bool ok = list_entries_or_warn(folder, &own);
    package->kernels = own.count;
    for (size_t i = 0; i < own.count; i++)
        package->shadowed += !map_find(served, own.items[i], strlen(own.items[i]));
    strings_free(&own);
    free(folder);
    return ok;
}

bool inventory_count_kernels(Inventory *inventory) {
    Strings lines = {0};
    Map served = {0};
    bool ok = list_entries_or_warn(inventory->core, &lines);
    for (size_t i = 0; i < lines.count; i++)
        *map_place(&served, lines.items[i], strlen(lines.items[i])) = lines.items[i];
    for (size_t i = 0; i < inventory->packages.count; i++)
        ok &= count_package(inventory->core, &served, &inventory->packages.items[i]);
    map_free(&served);
    strings_free(&lines);
    return ok;
}

const InstalledPackage *inventory_find(const Inventory *inventory, const char *name) {
    for (size_t i = 0; i < inventory->packages.count; i++)
        if (string_equal(inventory->packages.items[i].name, name))
            return &inventory->packages.items[i];
    return NULL;
}

double inventory_age(const Inventory *inventory, const InstalledPackage *package) {
    return MAX(inventory->time - package->time, 0);
}

void inventory_free(Inventory *inventory) {
    free(inventory->root);
    free(inventory->core);
    free(inventory->packages.items);
    arena_free(&inventory->arena);
}
