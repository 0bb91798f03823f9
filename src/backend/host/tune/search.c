#include "backend/host/tune/search.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/parallel.h"

#include <math.h>

// A kernel that takes longer is timed on a sample of its blocks.
#define LONGEST_SAMPLE 0.02
// A smaller gain is within what the placement of code and data changes from run to run.
#define LEAST_GAIN 1.03
// A shorter kernel gains nothing from more threads.
#define SHORTEST_SHARED 5e-6

// For the tensors that a race writes.
#define MOST_MEMORY (UINT64_C(1) << 30)

enum { BATCH_ROUNDS = 5, SMALLEST_BATCH = 6 };
// A racer runs twice before its rounds: to be checked, and to warm up.
enum { BATCH_RUNS = BATCH_ROUNDS + 2, FINAL_RUNS = RACE_MOST_ROUNDS + 2 };

typedef struct {
    Workshop *workshop;
    const SearchOrder *order;
    Workload workload;
    Candidates all; // the usual one first
    const Candidate *best;
    Map tried;     // by tiling
    size_t cursor; // how many neighbours have been offered
    double usual_seconds;
    double final_seconds; // what the final race should take
    Error fault;          // as in SearchOutcome
} Search;

// Takes the choices. Adds nothing for a tiling that has been tried.
static void offer(Search *search, Settings choices) {
    const char *usual_name =
        search->all.count > 0 ? search->all.items[0]->program.recipe.name : NULL;
    Candidate *candidate =
        candidate_make(search->workshop, search->order->request, (Variant){usual_name, choices});
    if (!candidate)
        return;
    const Lowering *lowering = &candidate->program.lowering;
    Text tiling = {0};
    for (size_t i = 0; i < lowering->parts.count; i++)
        text_append(&tiling, lowering->parts.items[i].tiling,
                    lowering->parts.items[i].tiling_words * sizeof(int64_t));
    for (size_t i = 0; i < lowering->macros.count; i++)
        text_append(&tiling, &lowering->macros.items[i].value, sizeof(int64_t));
    void **place = map_place(&search->tried, text_string(&tiling), tiling.size);
    text_free(&tiling);
    if (*place)
        candidate_free(candidate);
    else
        ARRAY_PUSH(&search->all, *place = candidate);
}

// Each knob's nearest values come first, since they are the likeliest to win.
static Settings list_moves(const Lowering *lowering) {
    Settings moves = {0};
    for (size_t distance = 1, found = 1; found > 0; distance++) {
        found = 0;
        for (size_t i = 0; i < lowering->knobs.count; i++) {
            const Knob *knob = &lowering->knobs.items[i];
            size_t at = 0, count = knob->candidates.count;
            while (at + 1 < count && knob->candidates.items[at] < knob->value)
                at++;
            found += distance < count;
            if (distance == 1 && knob->candidates.items[at] != knob->value)
                ARRAY_PUSH(&moves, (Setting){knob->name, knob->candidates.items[at]});
            if (at + distance < count)
                ARRAY_PUSH(&moves, (Setting){knob->name, knob->candidates.items[at + distance]});
            if (distance <= at)
                ARRAY_PUSH(&moves, (Setting){knob->name, knob->candidates.items[at - distance]});
        }
    }
    return moves;
}

// Goes on round the moves from where it last stopped, so that every knob gets its turn.
static void offer_neighbours(Search *search, size_t end) {
    Settings moves = list_moves(&search->best->program.lowering);
    for (size_t i = 0; i < moves.count && search->all.count < end; i++) {
        Settings choices = settings_copy(&search->best->variant.choices);
        settings_put(&choices, moves.items[search->cursor++ % moves.count]);
        offer(search, choices);
    }
    free(moves.items);
}

// How much longer than a perfect split the blocks take on all of this machine's processors.
static double imbalance(const Search *search, const Racer *racer) {
    double threads = search->usual_seconds < SHORTEST_SHARED ? 1 : (double)processor_count();
    return ceil(racer->block_count / threads) * threads / racer->block_count;
}

// The gain that `racer` shows in all but a share of the rounds, on one thread and on all alike.
static double gain_over(const Search *search, const Racer *rival, const Racer *racer, size_t rounds,
                        double share) {
    double ratios[RACE_MOST_ROUNDS];
    if (!rival->timed || !racer->timed)
        return 0;
    for (size_t round = 0; round < rounds; round++)
        ratios[round] = rival->seconds[round] / racer->seconds[round];
    return quantile(ratios, rounds, share) *
           MIN(1, imbalance(search, rival) / imbalance(search, racer));
}

static void race(Search *search, Racer *racers, size_t count, size_t rounds, double deadline) {
    double expected =
        search->usual_seconds > 0 ? search->usual_seconds : search->order->expected_seconds;
    race_run(&(Race){.workload = &search->workload,
                     .share = MIN(1, LONGEST_SAMPLE / expected),
                     .rounds = rounds,
                     .deadline = deadline,
                     .most_memory = MOST_MEMORY},
             racers, count, &search->fault);
    Racer usual = racers[0];
    if (usual.timed)
        search->usual_seconds = quantile(usual.seconds, rounds, 0.5);
}

// A batch gives way to the final race, without which the winner so far would be lost.
static double batch_deadline(const Search *search) {
    return search->order->deadline - 2 * search->final_seconds;
}

// Returns whether the usual kernel was timed.
static bool race_batch(Search *search, Racer *racers, size_t count) {
    double start = clock_seconds();
    race(search, racers, count, BATCH_ROUNDS, batch_deadline(search));
    if (racers->timed)
        search->final_seconds =
            (clock_seconds() - start) * 2 * FINAL_RUNS / (double)(count * BATCH_RUNS);
    return racers->timed;
}

// Builds and races the candidates from `first` on. Returns false if the usual kernel was not timed.
static bool run_batch(Search *search, size_t first) {
    candidates_build(search->workshop, search->all.items + first, search->all.count - first,
                     batch_deadline(search));
    const Candidate *usual = search->all.items[0];
    if (!usual->path) {
        search->fault = usual->fault;
        return false;
    }
    // A candidate that the compiler refuses is simply out.
    for (size_t i = first; i < search->all.count; i++)
        if (search->all.items[i]->fault.kind == ERROR_MACHINE)
            search->fault = search->all.items[i]->fault;

    ARRAY(const Candidate *) field = {0};
    ARRAY_PUSH(&field, usual);
    if (search->best != usual)
        ARRAY_PUSH(&field, search->best);
    size_t leader = field.count - 1;
    for (size_t i = MAX(first, 1); i < search->all.count; i++)
        if (search->all.items[i]->path)
            ARRAY_PUSH(&field, search->all.items[i]);
    Racer *racers = memory_allocate(field.count, sizeof *racers);
    for (size_t i = 0; i < field.count; i++)
        racers[i] = candidate_racer(field.items[i]);
    bool timed = race_batch(search, racers, field.count);
    double most = (1 + LEAST_GAIN) / 2;
    for (size_t i = leader + 1; i < field.count; i++) {
        double gain = gain_over(search, &racers[leader], &racers[i], BATCH_ROUNDS, 0.25);
        search->best = gain > most ? field.items[i] : search->best;
        most = MAX(most, gain);
    }
    free(racers);
    free(field.items);
    return timed;
}

// Returns whether it ran out of candidates.
static bool descend(Search *search) {
    const SearchOrder *order = search->order;
    size_t size =
        MAX(SMALLEST_BATCH, MIN(processor_count(), search->workshop->tuning->limits.ceiling));
    for (size_t i = 0; i < order->hint_count; i++)
        offer(search, settings_copy(&order->hints[i]));
    double batch_seconds = 0;
    for (size_t first = 0;; first = search->all.count) {
        double start = clock_seconds();
        offer_neighbours(search, first + size);
        if (search->all.count <= MAX(first, 1))
            return true;
        if ((first > 0 && start + batch_seconds > order->stop) || !run_batch(search, first))
            return false;
        batch_seconds = clock_seconds() - start;
    }
}

// The best of many noisy times is partly luck, which a fresh race takes out.
static void confirm(Search *search, TuningResult *result) {
    Racer racers[] = {candidate_racer(search->all.items[0]), candidate_racer(search->best)};
    race(search, racers, 2, RACE_MOST_ROUNDS, search->order->deadline);
    result->complete &= racers->timed;
    if (gain_over(search, &racers[0], &racers[1], RACE_MOST_ROUNDS, 0.15) <= 1 ||
        gain_over(search, &racers[0], &racers[1], RACE_MOST_ROUNDS, 0.5) <= LEAST_GAIN)
        return;
    result->choices = settings_copy(&search->best->variant.choices);
    result->gain = (TuningGain){
        search->usual_seconds,
        search->usual_seconds / gain_over(search, &racers[0], &racers[1], RACE_MOST_ROUNDS, 0.5)};
    candidate_keep(search->workshop, search->best);
}

// A block cannot be sampled. If they are too long for one batch, other kernels get the time.
static bool fits(const Search *search) {
    double block_seconds =
        search->order->expected_seconds / candidate_racer(search->all.items[0]).block_count;
    return clock_seconds() + block_seconds * (SMALLEST_BATCH * BATCH_RUNS + 2 * FINAL_RUNS) <
           search->order->deadline;
}

SearchOutcome search_run(Workshop *workshop, const SearchOrder *order) {
    Search search = {workshop, order};
    TuningResult result = {0};
    CompileEffort effort = {0};
    offer(&search, (Settings){0});
    if (search.all.count > 0 && fits(&search) &&
        workload_make(&search.workload, &search.all.items[0]->program.call, &search.fault)) {
        search.best = search.all.items[0];
        result.complete = descend(&search);
        result.gain = (TuningGain){search.usual_seconds, search.usual_seconds};
        if (search.best != search.all.items[0])
            confirm(&search, &result);
        candidate_keep(workshop, search.all.items[0]);
        effort = (result.choices.count > 0 ? search.best : search.all.items[0])->effort;
    }
    for (size_t i = 0; i < search.all.count; i++)
        candidate_free(search.all.items[i]);
    free(search.all.items);
    map_free(&search.tried);
    workload_free(&search.workload);
    return (SearchOutcome){result, effort, search.fault};
}
