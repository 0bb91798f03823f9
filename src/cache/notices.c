#include "cache/notices.h"

#include "base/file.h"
#include "cache/fingerprint.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <unistd.h>

enum {
    CHANGES = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE |
              IN_DELETE_SELF | IN_MOVE_SELF,
    // Watches are shared among all of a user's programs, and old kernels have 8,192.
    MOST_WATCHES = 4096,
};

void notices_open(Notices *notices) {
    *notices = (Notices){inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
}

static void give_up(Notices *notices) {
    if (notices->descriptor >= 0)
        close(notices->descriptor);
    notices->descriptor = -1;
}

void notices_close(Notices *notices) {
    give_up(notices);
    strings_free(&notices->links);
}

// Whether every write to it passes through this machine's kernel.
static bool is_local(const char *folder) {
    static const uint32_t kinds[] = {EXT4_SUPER_MAGIC, 0x58465342 /* XFS */,  BTRFS_SUPER_MAGIC,
                                     TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, SQUASHFS_MAGIC};
    struct statfs system;
    if (statfs(folder, &system) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

static void watch_folder(Notices *notices, const char *folder) {
    int watch = inotify_add_watch(notices->descriptor, folder, CHANGES);
    if (watch < 0 || watch > MOST_WATCHES || !is_local(folder))
        give_up(notices);
    if (watch > notices->newest_watch) {
        notices->newest_watch = watch;
        notices->has_gap = true;
    }
}

static void stamp_link(Hasher *hasher, const char *path) {
    struct stat status = {0};
    stat(path, &status);
    Digest stamp = fingerprint_stamp(path, &status);
    hasher_add(hasher, &stamp, sizeof stamp);
}

static void add_link(Notices *notices, const char *path) {
    strings_add(&notices->links, path);
    stamp_link(&notices->stamps, path);
}

void notices_begin_round(Notices *notices) {
    char events[4096];
    while (notices->descriptor >= 0 &&
           file_read_some(notices->descriptor, events, sizeof events) > 0)
        continue;

    strings_free(&notices->links);
    notices->stamps = hasher_start();
    notices->has_gap = false;
}

void notices_add_tree(Notices *notices, const Walk *walk) {
    for (size_t i = 0; i < walk->folders.count && notices->descriptor >= 0; i++)
        watch_folder(notices, walk->folders.items[i]);
    if (notices->descriptor < 0)
        return;

    for (size_t i = 0; i < walk->links.count; i++)
        add_link(notices, walk->links.items[i]);
    for (size_t i = 0; i < walk->paths.count; i++) {
        const char *path = walk->paths.items[i];
        struct stat status;
        if (lstat(path, &status) != 0 || S_ISLNK(status.st_mode) || status.st_nlink > 1)
            add_link(notices, path);
    }
}

void notices_end_round(Notices *notices) {
    notices->link_stamps = hasher_finish(&notices->stamps);
}

bool notices_all_quiet(const Notices *notices) {
    struct pollfd events = {notices->descriptor, POLLIN};
    if (notices->descriptor < 0 || notices->has_gap || poll(&events, 1, 0) != 0)
        return false;

    Hasher hasher = hasher_start();
    for (size_t i = 0; i < notices->links.count; i++)
        stamp_link(&hasher, notices->links.items[i]);
    Digest stamps = hasher_finish(&hasher);
    return digest_compare(&stamps, &notices->link_stamps) == 0;
}
