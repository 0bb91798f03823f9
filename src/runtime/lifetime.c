#include "runtime/lifetime.h"

#include "runtime/graph/handle.h"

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

// In the order of runtime.h. With every graph at rest, nobody has `observed_graph`.
static void before_fork(void) {
    pthread_mutex_lock(&mutex);
    for (SkRuntime *each = LIST_FIRST(&runtimes); each; each = LIST_NEXT(each, among_open)) {
        pthread_mutex_lock(&each->graphs_mutex);
        for (SkGraph *graph = LIST_FIRST(&each->graphs); graph; graph = LIST_NEXT(graph, siblings))
            turn_take(&graph->turn);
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
        for (SkGraph *graph = LIST_FIRST(&each->graphs); graph; graph = LIST_NEXT(graph, siblings))
            turn_end_after_fork(&graph->turn, in_child);
        pthread_mutex_unlock(&each->graphs_mutex);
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

// Never waits for this lock: a signal handler may exit from the thread that has the lock.
__attribute__((destructor)) static void on_unload(void) {
    if (pthread_mutex_trylock(&mutex) != 0)
        return;
    for (SkRuntime *each = LIST_FIRST(&runtimes); each; each = LIST_NEXT(each, among_open))
        observer_at_exit(each->observer);
    pthread_mutex_unlock(&mutex);
}
