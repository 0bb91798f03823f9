#include "checks.h"
#include "jobs/scratch.h"

#include <sys/inotify.h>
#include <unistd.h>

enum { FOLDERS = 32 };

// Otherwise a run that is killed as it cleans up leaves a folder that no later one clears.
TEST(the_lock_is_removed_last) {
    Scratch scratch;
    Error error;
    assert_true(scratch_open(&scratch, &error));
    for (int i = 0; i < FOLDERS; i++)
        free(scratch_add_folder(&scratch, &error));
    int watcher = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(watcher, scratch.path, IN_DELETE) >= 0);
    scratch_close(&scratch);

    _Alignas(struct inotify_event) char events[4096];
    assert_true(read(watcher, events, sizeof events) > 0);
    close(watcher);
    const struct inotify_event *event = (const void *)events;
    for (int i = 0; i < FOLDERS; i++)
        event = (const void *)(event->name + event->len);
    assert_string_equal(event->name, "lock");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_lock_is_removed_last)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
