#include "backend/cann/warm.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"

#include <assert.h>
#include <string.h>

// A note is the number of kernels that have agreed, as a digit, or this word.
#define DIFFERED "differed"
#define NOTE_NAME "forked opc, version 1"

enum { AGREEMENTS_NEEDED = 3 };

struct WarmOpc {
    const Toolkit *toolkit;
    Cache *cache; // may be NULL
    Digest note;  // the verdict's key
    char *folder; // the server's

    pthread_mutex_t mutex; // for the rest
    pthread_cond_t judged; // a comparison has ended
    ForkServer server;     // constant once it has started
    bool started;          // or at least tried
    bool stopped;          // for the rest of the run
    int agreed, comparing; // kernels
};

// What becomes of a kernel that a fork has built.
typedef enum { FORKED_KEEP, FORKED_COMPARE, FORKED_DROP } Fate;

WarmOpc *warm_opc_open(const Backend *backend, const Toolkit *toolkit, const char *scratch) {
    Hasher hasher = hasher_start();
    hasher_add_string(&hasher, NOTE_NAME);
    hasher_add_string(&hasher, fork_server_source());
    hasher_add(&hasher, &backend->toolchain, sizeof backend->toolchain);

    WarmOpc *warm = memory_allocate(1, sizeof *warm);
    *warm = (WarmOpc){.toolkit = toolkit,
                      .cache = backend->cache,
                      .note = hasher_finish(&hasher),
                      .folder = path_join(scratch, "warm-opc"),
                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                      .judged = PTHREAD_COND_INITIALIZER};
    return warm;
}

void warm_opc_close(WarmOpc *warm) {
    if (!warm)
        return;
    fork_server_close(&warm->server);
    free(warm->folder);
    free(warm);
}

void warm_opc_decline(const char *reason) {
    log_warning("--warm-opc is not used: %s", reason);
}

// The next four need the mutex.

static void stop(WarmOpc *warm, const char *reason) {
    if (warm->stopped)
        return;
    warm->stopped = true;
    fork_server_dismiss(&warm->server);
    pthread_cond_broadcast(&warm->judged);
    if (interrupt_pending())
        return;
    if (warm->server.launcher.id)
        log_warning("--warm-opc stops, and fresh processes take over: %s", reason);
    else
        warm_opc_decline(reason);
}

static void recall(WarmOpc *warm) {
    Text note = {0};
    if (warm->cache && cache_load(warm->cache, SHELF_NOTES, &warm->note, &note)) {
        if (string_equal(text_string(&note), DIFFERED))
            stop(warm,
                 "with this toolkit, a forked opc once built another kernel than a fresh one");
        else if (note.size == 1)
            warm->agreed = MAX(warm->agreed, note.bytes[0] - '0');
    }
    text_free(&note);
}

static void remember(WarmOpc *warm, bool agreed) {
    Text note = {0};
    if (agreed)
        text_format(&note, "%d", warm->agreed);
    else
        text_add(&note, DIFFERED);
    if (warm->cache)
        cache_store(warm->cache, SHELF_NOTES, &warm->note, &note);
    text_free(&note);
}

static void start(WarmOpc *warm, double timeout) {
    warm->started = true;
    recall(warm);
    if (warm->stopped)
        return;

    Attempt model = {.timeout = timeout};
    Error error;
    toolkit_command_start(&model, warm->toolkit->opc);
    if (!fork_server_start(&warm->server, &model.command, warm->folder, &error))
        stop(warm, error.message);
    attempt_free(&model);
}

static bool may_fork(WarmOpc *warm, double timeout) {
    pthread_mutex_lock(&warm->mutex);
    if (!warm->started)
        start(warm, timeout);
    bool stopped = warm->stopped;
    pthread_mutex_unlock(&warm->mutex);
    return !stopped;
}

static void stop_for(WarmOpc *warm, const char *what, const OpcJob *job, Error *cause) {
    error_at(cause, "%s %s", job->name, what);
    pthread_mutex_lock(&warm->mutex);
    stop(warm, cause->message);
    pthread_mutex_unlock(&warm->mutex);
}

// Waits while the comparisons that are under way may still settle it.
static Fate await_fate(WarmOpc *warm) {
    pthread_mutex_lock(&warm->mutex);
    while (!warm->stopped && warm->comparing > 0 &&
           warm->agreed + warm->comparing >= AGREEMENTS_NEEDED)
        pthread_cond_wait(&warm->judged, &warm->mutex);

    Fate fate = FORKED_KEEP;
    if (warm->stopped) {
        fate = FORKED_DROP;
    } else if (warm->agreed < AGREEMENTS_NEEDED) {
        fate = FORKED_COMPARE;
        warm->comparing++;
    }
    pthread_mutex_unlock(&warm->mutex);
    return fate;
}

static bool is_same(const Text *a, const Text *b) {
    return a->size == b->size && memcmp(text_string(a), text_string(b), a->size) == 0;
}

// `fresh` is NULL if that compile failed, which proves nothing.
static void judge(WarmOpc *warm, const char *name, const KernelFiles *forked,
                  const KernelFiles *fresh) {
    pthread_mutex_lock(&warm->mutex);
    assert(warm->comparing > 0);
    warm->comparing--;
    if (fresh && is_same(&forked->object, &fresh->object) &&
        is_same(&forked->description, &fresh->description)) {
        warm->agreed++;
        recall(warm); // another process may have found a difference meanwhile
        if (!warm->stopped)
            remember(warm, true);
    } else if (fresh) {
        char *reason = string_format("%s differs between a forked opc and a fresh one", name);
        remember(warm, false);
        stop(warm, reason);
        free(reason);
    }
    pthread_cond_broadcast(&warm->judged);
    pthread_mutex_unlock(&warm->mutex);
}

// In the same folder, emptied, since its path may enter a kernel.
static bool run_afresh(const WarmOpc *warm, const OpcJob *job, Attempt *attempt, Error *error) {
    if (!interrupt_check(error))
        return false;
    attempt_free(attempt);
    *attempt = (Attempt){attempt->folder, attempt->timeout};
    tree_remove(attempt->folder);
    return folder_create(attempt->folder, error) && opc_run(warm->toolkit, job, attempt, error);
}

static bool is_kernels_fault(const Attempt *attempt, Error failure) {
    return !process_was_killed(&attempt->result) && !attempt_blame_machine(attempt, &failure);
}

static bool compare(WarmOpc *warm, const OpcJob *job, Attempt *attempt, Error *error) {
    KernelFiles forked = attempt->files;
    attempt->files = (KernelFiles){0};
    bool ok = run_afresh(warm, job, attempt, error);
    if (!ok && is_kernels_fault(attempt, *error)) {
        Error cause = *error;
        stop_for(warm, "was built only when forked", job, &cause);
    }
    judge(warm, job->name, &forked, ok ? &attempt->files : NULL);
    kernel_files_free(&forked);
    return ok;
}

bool warm_opc_run(WarmOpc *warm, const OpcJob *job, Attempt *attempt, Error *error) {
    if (!may_fork(warm, attempt->timeout))
        return opc_run(warm->toolkit, job, attempt, error);

    Error failure;
    if (!opc_run_forked(warm->toolkit, &warm->server, job, attempt, &failure)) {
        bool ok = run_afresh(warm, job, attempt, error);
        if (ok)
            stop_for(warm, "failed only when forked", job, &failure);
        return ok;
    }

    Fate fate = await_fate(warm);
    if (fate == FORKED_COMPARE)
        return compare(warm, job, attempt, error);
    return fate == FORKED_KEEP || run_afresh(warm, job, attempt, error);
}
