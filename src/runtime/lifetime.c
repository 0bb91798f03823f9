#include "runtime/lifetime.h"

#include "runtime/runtime.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, SkRuntime) runtimes;

void lifetime_enter(SkRuntime *runtime) {
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(&runtimes, runtime, among_open);
    pthread_mutex_unlock(&mutex);
}

void lifetime_leave(SkRuntime *runtime) {
    pthread_mutex_lock(&mutex);
    LIST_REMOVE(runtime, among_open);
    pthread_mutex_unlock(&mutex);
}

// The team comes last, since those who hold the other two wait for it.
static void before_fork(void) {
    pthread_mutex_lock(&mutex);
    for (SkRuntime *each = LIST_FIRST(&runtimes); each; each = LIST_NEXT(each, among_open)) {
        pthread_mutex_lock(&each->mutex);
        observer_before_fork(each->observer);
        team_before_fork(&each->team);
    }
}

static void after_fork(bool in_child) {
    for (SkRuntime *each = LIST_FIRST(&runtimes); each; each = LIST_NEXT(each, among_open)) {
        team_after_fork(&each->team, in_child);
        observer_after_fork(each->observer, in_child);
        pthread_mutex_unlock(&each->mutex);
    }
    pthread_mutex_unlock(&mutex);
}

static void resume_parent(void) {
    after_fork(false);
}

static void start_child(void) {
    after_fork(true);
}

__attribute__((constructor)) static void on_load(void) {
    pthread_atfork(before_fork, resume_parent, start_child);
}

// Never waits: a signal handler may exit from the thread that has the lock.
__attribute__((destructor)) static void on_unload(void) {
    if (pthread_mutex_trylock(&mutex) != 0)
        return;
    for (SkRuntime *each = LIST_FIRST(&runtimes); each; each = LIST_NEXT(each, among_open))
        observer_at_exit(each->observer);
    pthread_mutex_unlock(&mutex);
}
