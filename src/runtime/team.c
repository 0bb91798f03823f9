#include "runtime/team.h"

#include "base/clock.h"
#include "base/memory.h"

#include <sched.h>
#include <signal.h>
#include <stdalign.h>

// A network's launches follow each other far sooner than a sleeping thread wakes.
#define SPIN_SECONDS 200e-6

// The program's own work between two shifts grows with them, so they are waited for longer.
#define LINGER_SHARE 0.5
#define MOST_LINGER_SECONDS 2e-3

enum {
    STACK_SCRATCH_SIZE = 16 << 10,
    SPINS_BEFORE_YIELDING = 256, // most waits within a launch are over by then
    SPINS_PER_YIELD = 64,
};

static void spin(unsigned turn) {
    if (turn >= SPINS_BEFORE_YIELDING && turn % SPINS_PER_YIELD == 0)
        sched_yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static void *aligned(void *scratch) {
    return (char *)scratch + -(uintptr_t)scratch % SCRATCH_ALIGNMENT;
}

static size_t sharer_count(const Team *team, const TeamWork *work) {
    return MIN(team->member_count, work->block_count);
}

static void adopt_mode(TeamMember *member, FloatMode mode) {
    if (member->own_mode == mode)
        return;
    float_mode_set(mode);
    member->own_mode = mode;
}

// The work is read only after a claim: it cannot be replaced while a claimed block is unfinished.
static unsigned run_blocks_of(TeamMember *owner, TeamMember *member) {
    unsigned count = 0;
    for (BlockRange left = owner->unclaimed; left.first < left.end;) {
        BlockRange rest = left;
        uint32_t block = owner == member ? rest.first++ : --rest.end;
        if (!atomic_compare_exchange_weak(&owner->unclaimed, &left, rest))
            continue;
        const TeamWork *work = owner->work;
        adopt_mode(member, owner->float_mode);
        if (work->run_block(work->kernel, owner->args, aligned(member->scratch), block) != 0)
            member->team->refused = true;
        count++;
        left = rest;
    }
    return count;
}

static unsigned help_others(TeamMember *member) {
    TeamMember *members = member->team->members;
    size_t sharers = member->sharers, place = (size_t)(member - members);
    unsigned count = 0;
    for (size_t i = 1; i < sharers; i++)
        count += run_blocks_of(&members[(place + i) % sharers], member);
    return count;
}

static bool is_idle(const TeamMember *member) {
    BlockRange left = member->unclaimed;
    return left.first == left.end && !member->team->stopping;
}

static bool is_on_shift(const TeamMember *member) {
    return (size_t)(member - member->team->members) < member->team->on_shift;
}

// Whoever clears `asleep` has ended the sleep, so the alarm is rung once or not at all.
static void await_work(TeamMember *member) {
    double deadline = clock_seconds() + SPIN_SECONDS;
    for (unsigned turn = 1; is_idle(member); turn++) {
        if (turn % SPINS_PER_YIELD == 0 && clock_seconds() > deadline) {
            if (!is_on_shift(member) && clock_seconds() > member->team->awake_until)
                break;
            deadline = clock_seconds() + SPIN_SECONDS;
        }
        spin(turn);
    }
    if (!is_idle(member))
        return;
    member->asleep = true;
    if (is_idle(member) || !atomic_exchange(&member->asleep, false))
        while (sem_wait(&member->alarm) != 0)
            continue;
}

static void wake(TeamMember *member) {
    if (member->asleep && atomic_exchange(&member->asleep, false))
        sem_post(&member->alarm);
}

static void *serve(void *argument) {
    TeamMember *member = argument;
    float_mode_set(member->own_mode);
    member->team->started++;
    while (!member->team->stopping) {
        unsigned count = run_blocks_of(member, member);
        if (count > 0)
            member->team->unfinished -= count + help_others(member);
        await_work(member);
    }
    return NULL;
}

// A member that gets no thread does no harm, since the others take its blocks.
static void start_workers(Team *team) {
    // The program's signals are for its own threads.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (TeamMember *member = team->members + 1; member < team->members + team->member_count;
         member++) {
        if (pthread_create(&member->thread, NULL, serve, member) != 0)
            break;
        team->worker_count++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    // Starting a thread may allocate, which must be over before the first launch.
    while (team->started < team->worker_count)
        sched_yield();
    team->forked = false;
}

void team_start(Team *team, size_t count) {
    TeamMember *members = memory_allocate(count, sizeof *members);
    *team = (Team){members, count};
    turn_init(&team->turn);
    for (TeamMember *member = members; member < members + count; member++) {
        member->team = team;
        sem_init(&member->alarm, 0, 0);
    }
    start_workers(team);
    team->member_count = team->worker_count + 1;
}

void team_stop(Team *team) {
    team->stopping = true;
    for (size_t i = 1; i <= team->worker_count; i++) {
        wake(&team->members[i]);
        pthread_join(team->members[i].thread, NULL);
    }
    for (size_t i = 0; i < team->member_count; i++) {
        sem_destroy(&team->members[i].alarm);
        free(team->members[i].scratch);
    }
    free(team->members);
}

// All or nothing, so that a call which is refused leaves no memory taken.
static bool grow_scratch(TeamMember *members, size_t count, size_t size) {
    bool ok = size <= PTRDIFF_MAX - SCRATCH_ALIGNMENT;
    for (TeamMember *member = members; ok && member < members + count; member++) {
        if (member->scratch && member->scratch_size >= size)
            continue;
        member->next_scratch = malloc(size + SCRATCH_ALIGNMENT);
        ok = member->next_scratch;
    }

    for (TeamMember *member = members; member < members + count; member++) {
        if (ok && member->next_scratch) {
            free(member->scratch);
            member->scratch = member->next_scratch;
            member->scratch_size = size;
        } else {
            free(member->next_scratch);
        }
        member->next_scratch = NULL;
    }
    return ok;
}

bool team_reserve(Team *team, const TeamWork *work, Error *error) {
    size_t sharers = sharer_count(team, work);
    turn_take(&team->turn);
    bool ok = grow_scratch(team->members, sharers, work->scratch_size);
    turn_end(&team->turn);
    return ok || error_set(error, ERROR_MACHINE, "out of memory for %zu x %zu bytes of scratch",
                           sharers, work->scratch_size);
}

void team_before_fork(Team *team) {
    turn_take(&team->turn);
}

// Most children only exec, so they start no thread until they launch.
void team_after_fork(Team *team, bool in_child) {
    if (in_child) {
        team->forked = true;
        team->started = team->worker_count = 0;
        for (size_t i = 0; i < team->member_count; i++) {
            team->members[i].asleep = false;
            sem_init(&team->members[i].alarm, 0, 0);
        }
    }
    turn_end_after_fork(&team->turn, in_child);
}

static bool run_alone(const TeamWork *work, void *const args[], void *scratch) {
    bool ok = true;
    for (uint32_t block = 0; block < work->block_count; block++)
        ok &= work->run_block(work->kernel, args, scratch, block) == 0;
    return ok;
}

static bool run_on_stack(const TeamWork *work, void *const args[]) {
    alignas(SCRATCH_ALIGNMENT) char scratch[STACK_SCRATCH_SIZE];
    return run_alone(work, args, scratch);
}

static void deal(Team *team, size_t sharers, const TeamWork *work, void *const args[]) {
    FloatMode mode = team->members->own_mode = float_mode();
    for (size_t i = sharers; i-- > 0;) {
        TeamMember *member = &team->members[i];
        member->work = work;
        member->args = args;
        member->float_mode = mode;
        member->sharers = (uint32_t)sharers;
        member->unclaimed = (BlockRange){(uint32_t)(work->block_count * i / sharers),
                                         (uint32_t)(work->block_count * (i + 1) / sharers)};
        wake(member);
    }
}

static bool run_shared(Team *team, size_t sharers, const TeamWork *work, void *const args[]) {
    if (sharers == 1)
        return run_alone(work, args, aligned(team->members->scratch));
    if (team->forked)
        start_workers(team);

    team->refused = false;
    team->unfinished = work->block_count;
    deal(team, sharers, work, args);
    unsigned count = run_blocks_of(team->members, team->members);
    team->unfinished -= count + help_others(team->members);
    for (unsigned turn = 1; team->unfinished > 0; turn++)
        spin(turn);
    return !team->refused;
}

// A launch that finds the team busy runs by itself if its scratch fits on the stack, or else waits.
bool team_run(Team *team, const TeamWork *work, void *const args[]) {
    size_t sharers = sharer_count(team, work);
    if (work->scratch_size > STACK_SCRATCH_SIZE)
        turn_take(&team->turn);
    else if (sharers == 1 || !turn_try(&team->turn))
        return run_on_stack(work, args);
    bool ok = run_shared(team, sharers, work, args);
    turn_end(&team->turn);
    return ok;
}

bool team_shift_run(TeamShift *shift, const TeamWork *work, void *const args[]) {
    Team *team = shift->team;
    size_t sharers = MIN(sharer_count(team, work), shift->threads);
    shift->widest = MAX(shift->widest, sharers);
    if (!shift->has_team) {
        if (work->scratch_size > shift->scratch_size)
            turn_take(&team->turn);
        else if (sharers == 1 || !turn_try(&team->turn))
            return run_alone(work, args, shift->scratch);
        shift->has_team = true;
        shift->since = clock_seconds();
    }

    if (sharers > team->on_shift)
        team->on_shift = sharers;
    return run_shared(team, sharers, work, args);
}

void team_shift_end(TeamShift *shift) {
    if (!shift->has_team)
        return;
    shift->has_team = false;

    double now = clock_seconds();
    shift->team->awake_until = now + MIN(LINGER_SHARE * (now - shift->since), MOST_LINGER_SECONDS);
    shift->team->on_shift = 0;
    turn_end(&shift->team->turn);
}
