#include "jobs/resources.h"

#include "base/file.h"

#include <ctype.h>
#include <malloc.h>
#include <string.h>
#include <sys/resource.h>

#define UNKNOWN UINT64_MAX

enum { PROC_FILE_LARGEST = 16 << 20 };

static Strings read_lines(const char *folder, const char *name) {
    char *path = string_format("%s/%s", folder, name);
    Text content = {0};
    Strings lines = {0};
    Error ignored;
    if (file_read(path, PROC_FILE_LARGEST, &content, &ignored))
        strings_split(&lines, text_string(&content), "\n");
    text_free(&content);
    free(path);
    return lines;
}

// Word `place` of the first line that starts with `label`. "max" and -1 are UNKNOWN.
static uint64_t read_number(const char *folder, const char *name, const char *label, size_t place) {
    Strings lines = read_lines(folder, name), words = {0};
    for (size_t i = 0; i < lines.count && words.count == 0; i++)
        if (string_starts_with(lines.items[i], label))
            strings_split(&words, lines.items[i], " ");
    bool found = place < words.count && isdigit((unsigned char)words.items[place][0]);
    uint64_t number = found ? strtoull(words.items[place], NULL, 10) : UNKNOWN;
    strings_free(&words);
    strings_free(&lines);
    return number;
}

static uint64_t or_zero(uint64_t number) {
    return number == UNKNOWN ? 0 : number;
}

// Cached files count as used, but give way under pressure.
static void read_memory(const char *group, bool v2, Resources *resources) {
    uint64_t limit = read_number(group, v2 ? "memory.max" : "memory.limit_in_bytes", "", 0);
    // This includes the ancestors that a container cannot see.
    if (!v2)
        limit = MIN(limit, read_number(group, "memory.stat", "hierarchical_memory_limit ", 1));
    // Version 1 says "no limit" with a number near 2^63.
    if (limit >= UINT64_C(1) << 62)
        return;
    uint64_t used =
        or_zero(read_number(group, v2 ? "memory.current" : "memory.usage_in_bytes", "", 0));
    uint64_t files =
        or_zero(
            read_number(group, "memory.stat", v2 ? "inactive_file " : "total_inactive_file ", 1)) +
        or_zero(read_number(group, "memory.stat", v2 ? "active_file " : "total_active_file ", 1));
    used -= MIN(used, files);
    resources->cgroup_memory = MIN(resources->cgroup_memory, limit - MIN(limit, used));
}

static void read_cpus(const char *group, bool v2, Resources *resources) {
    uint64_t quota = read_number(group, v2 ? "cpu.max" : "cpu.cfs_quota_us", "", 0);
    uint64_t period = or_zero(read_number(group, v2 ? "cpu.max" : "cpu.cfs_period_us", "", v2));
    if (quota != UNKNOWN && quota > 0 && period > 0)
        resources->cgroup_cpus = MIN(resources->cgroup_cpus, (size_t)((quota - 1) / period + 1));
}

static bool lists(const char *list, const char *controller) {
    Strings names = {0};
    strings_split(&names, list, ",");
    bool found = strings_contain(&names, controller);
    strings_free(&names);
    return found;
}

typedef struct {
    const char *controller; // "" for version 2, which has one tree for all
    void (*read)(const char *group, bool v2, Resources *resources);
} Limit;

// Our group's path within its hierarchy, or NULL. A line is `number:controllers:path`.
static char *own_group(const Strings *memberships, const char *controller) {
    char *found = NULL;
    for (size_t i = 0; i < memberships->count && !found; i++) {
        char *line = string_copy(memberships->items[i]), *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && (*controller ? lists(controllers, controller) : !*controllers))
            found = string_copy(rest);
        free(line);
    }
    return found;
}

// A limit on any ancestor binds us too. A container sees only the subtree from `mount_root` on.
static void read_ancestors(const char *root, const char *mount_root, const char *mount_point,
                           const char *own, const Limit *limit, Resources *resources) {
    const char *below = string_equal(mount_root, "/")         ? own
                        : string_starts_with(own, mount_root) ? own + strlen(mount_root)
                                                              : "";
    char *group = string_format("%s%s%s", root, mount_point, *below == '/' ? below : "");
    char *top = group + strlen(root) + strlen(mount_point);
    for (char *end = top + strlen(top); end; end = strrchr(top, '/')) {
        *end = '\0';
        limit->read(group, !*limit->controller, resources);
    }
    free(group);
}

// A line of mountinfo is `id parent device root point options... - type source options`.
static void read_mount(const char *root, const char *line, const Strings *memberships,
                       Resources *resources) {
    static const Limit limits[] = {
        {"", read_memory}, {"", read_cpus}, {"memory", read_memory}, {"cpu", read_cpus}};
    bool v2 = strstr(line, " - cgroup2 ");
    if (!v2 && !strstr(line, " - cgroup "))
        return;
    Strings words = {0};
    strings_split(&words, line, " ");
    for (const Limit *limit = limits; words.count > 5 && limit < limits + COUNT_OF(limits);
         limit++) {
        bool here =
            v2 ? !*limit->controller : lists(words.items[words.count - 1], limit->controller);
        char *own = here ? own_group(memberships, limit->controller) : NULL;
        if (own)
            read_ancestors(root, words.items[3], words.items[4], own, limit, resources);
        free(own);
    }
    strings_free(&words);
}

void resources_spare_address_space(void) {
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
}

Resources resources_read(const char *root) {
    uint64_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:", 1);
    Resources resources = {kibibytes == UNKNOWN ? UNKNOWN : kibibytes << 10, UNKNOWN, SIZE_MAX};
    Strings memberships = read_lines(root, "proc/self/cgroup");
    Strings mounts = read_lines(root, "proc/self/mountinfo");
    for (size_t i = 0; i < mounts.count; i++)
        read_mount(root, mounts.items[i], &memberships, &resources);
    strings_free(&mounts);
    strings_free(&memberships);
    return resources;
}
