#include "runtime/team.h"

#include "base/clock.h"
#include "base/memory.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>

// A network's launches follow each other far sooner than a sleeping thread wakes.
#define SPIN_SECONDS 200e-6

enum { SCRATCH_ALIGNMENT = 64, STACK_SCRATCH_SIZE = 16 << 10, SPINS_PER_YIELD = 64 };

static void spin(unsigned turn) {
    if (turn % SPINS_PER_YIELD == 0)
        sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static void *aligned(void *scratch) {
    return (char *)scratch + -(uintptr_t)scratch % SCRATCH_ALIGNMENT;
}

// The work is read only after a claim: it cannot be replaced while a claimed block is unfinished.
static void run_blocks(Team *team, const Member *member) {
    for (unsigned left = team->unclaimed; left > 0;) {
        if (!atomic_compare_exchange_weak(&team->unclaimed, &left, left - 1))
            continue;
        const Work *work = team->work;
        if (work->run_block(work->kernel, team->args, aligned(member->scratch),
                            work->block_count - left) != 0)
            team->refused = true;
        team->unfinished--;
        left = team->unclaimed;
    }
}

static bool is_idle(const Team *team) {
    return team->unclaimed == 0 && !team->stopping;
}

static void await_work(Team *team) {
    double deadline = clock_seconds() + SPIN_SECONDS;
    for (unsigned turn = 1; is_idle(team) && clock_seconds() < deadline; turn++)
        spin(turn);
    if (!is_idle(team))
        return;
    pthread_mutex_lock(&team->bed);
    team->sleepers++;
    if (is_idle(team))
        pthread_cond_wait(&team->alarm, &team->bed);
    team->sleepers--;
    pthread_mutex_unlock(&team->bed);
}

static void *serve(void *argument) {
    const Member *member = argument;
    member->team->started++;
    while (!member->team->stopping) {
        run_blocks(member->team, member);
        await_work(member->team);
    }
    return NULL;
}

static void wake(Team *team) {
    pthread_mutex_lock(&team->bed);
    pthread_cond_broadcast(&team->alarm);
    pthread_mutex_unlock(&team->bed);
}

void team_start(Team *team, size_t count) {
    *team =
        (Team){memory_allocate(count, sizeof *team->members), 1, .turn = PTHREAD_MUTEX_INITIALIZER,
               .bed = PTHREAD_MUTEX_INITIALIZER, .alarm = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < count; i++)
        team->members[i] = (Member){team, .scratch = memory_allocate(SCRATCH_ALIGNMENT, 1)};
    // The program's signals are for its own threads.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (Member *member = team->members + 1; member < team->members + count; member++) {
        if (team->members + team->member_count == member &&
            pthread_create(&member->thread, NULL, serve, member) == 0)
            team->member_count++;
        else
            free(member->scratch);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    // Starting a thread may allocate, which must be over before the first launch.
    while (team->started + 1 < team->member_count)
        sched_yield();
}

void team_stop(Team *team) {
    team->stopping = true;
    wake(team);
    for (size_t i = 0; i < team->member_count; i++) {
        if (i > 0)
            pthread_join(team->members[i].thread, NULL);
        free(team->members[i].scratch);
    }
    free(team->members);
}

void team_reserve(Team *team, size_t scratch_size) {
    pthread_mutex_lock(&team->turn);
    for (size_t i = 0; scratch_size > team->scratch_size && i < team->member_count; i++)
        team->members[i].scratch =
            memory_resize(team->members[i].scratch, scratch_size + SCRATCH_ALIGNMENT, 1);
    team->scratch_size = MAX(team->scratch_size, scratch_size);
    pthread_mutex_unlock(&team->turn);
}

static bool run_alone(const Work *work, void *const args[], void *scratch) {
    bool ok = true;
    for (uint32_t block = 0; block < work->block_count; block++)
        ok &= work->run_block(work->kernel, args, scratch, block) == 0;
    return ok;
}

static bool run_on_stack(const Work *work, void *const args[]) {
    alignas(SCRATCH_ALIGNMENT) char scratch[STACK_SCRATCH_SIZE];
    return run_alone(work, args, scratch);
}

static bool run_together(Team *team, const Work *work, void *const args[]) {
    team->work = work;
    team->args = args;
    team->refused = false;
    team->unfinished = work->block_count;
    team->unclaimed = work->block_count;
    if (team->sleepers > 0)
        wake(team);
    run_blocks(team, team->members);
    for (unsigned turn = 1; team->unfinished > 0; turn++)
        spin(turn);
    return !team->refused;
}

// A launch that finds the team busy runs by itself if its scratch fits on the stack, and else
// waits.
bool team_run(Team *team, const Work *work, void *const args[]) {
    bool alone = work->block_count == 1 || team->member_count == 1;
    if (work->scratch_size > STACK_SCRATCH_SIZE)
        pthread_mutex_lock(&team->turn);
    else if (alone || pthread_mutex_trylock(&team->turn) != 0)
        return run_on_stack(work, args);
    bool ok = alone ? run_alone(work, args, aligned(team->members->scratch))
                    : run_together(team, work, args);
    pthread_mutex_unlock(&team->turn);
    return ok;
}
