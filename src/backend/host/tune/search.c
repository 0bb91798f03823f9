#include "backend/host/tune/search.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/parallel.h"

#include <math.h>

// A kernel that takes longer is timed on a sample of its blocks.
#define LONGEST_SAMPLE 0.02
// Somewhat less than a batch takes to compile.
#define RACE_SECONDS 0.3
// A smaller gain is within what the placement of code and data changes from run to run.
#define LEAST_GAIN 1.02
// Smaller steps may add up to that.
#define LEAST_STEP 1.01
// A shorter kernel gains nothing from more threads.
#define SHORTEST_SHARED 5e-6

// For the tensors that a race writes.
#define MOST_MEMORY (UINT64_C(1) << 30)

enum { SURVEY_ROUNDS = 3, BATCH_ROUNDS = 7, SMALLEST_BATCH = 6, MOST_FINALS = 3 };
// A racer runs twice before its rounds: to be checked, and to warm up.
enum { BATCH_RUNS = BATCH_ROUNDS + 2, FINAL_RUNS = RACE_MOST_ROUNDS + 2 };

// The usual kernel, and those that race it.
typedef struct {
    ARRAY(const Candidate *) candidates;
    Racer *racers;
    size_t rounds;
} Field;

// What a final race says of the best candidate.
typedef enum {
    VERDICT_NONE,   // the race did not run
    VERDICT_SLOWER, // than the chosen one
    VERDICT_SLIGHT, // too small a gain to keep, but a place to go on from
    VERDICT_NOISY,  // enough of a gain in the median, but in too few rounds
    VERDICT_FASTER,
} Verdict;

size_t search_batch_size(const Workshop *workshop) {
    return MAX(SMALLEST_BATCH, MIN(processor_count(), workshop->tuning->limits.ceiling));
}

static const Candidate *usual_of(const Search *search) {
    return search->held.items[0];
}

// Takes the choices. Adds nothing for a tiling that has been tried.
static void offer(Search *search, Settings choices, MoveRecord *record) {
    const char *usual_name = search->held.count > 0 ? usual_of(search)->program.recipe.name : NULL;
    Candidate *candidate =
        candidate_make(search->workshop, search->request, (Variant){usual_name, choices});
    if (!candidate)
        return;
    candidate->record = record;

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
        ARRAY_PUSH(&search->held, candidate);
    *place = search;
}

static void offer_neighbours(Search *search, size_t end) {
    Moves moves = moves_list(&search->best->program.lowering, &search->workshop->book);
    for (size_t i = 0; i < moves.count && search->held.count < end; i++) {
        Settings choices = settings_copy(&search->best->variant.choices);
        move_apply(moves.items[i], &choices);
        offer(search, choices, moves.items[i].record);
    }
    free(moves.items);
}

// How much longer than a perfect split the blocks take on the threads that will run them.
static double imbalance(const Search *search, const Racer *racer) {
    double threads = search->seconds < SHORTEST_SHARED ? 1 : (double)search->conditions.threads;
    return ceil(racer->block_count / threads) * threads / racer->block_count;
}

// The gain that a racer shows over its rival in all but a share of the rounds. If the race lacked
// threads, blocks that would split worse count against it.
static double gain_over(const Search *search, const Field *field, size_t rival, size_t racer,
                        double share) {
    const Racer *old = &field->racers[rival], *new = &field->racers[racer];
    if (!old->timed || !new->timed)
        return 0;

    double ratios[RACE_MOST_ROUNDS];
    for (size_t round = 0; round < field->rounds; round++)
        ratios[round] = old->seconds[round] / new->seconds[round];
    double gain = quantile(ratios, field->rounds, share);
    if (new->threads < search->conditions.threads)
        gain *= MIN(1, imbalance(search, old) / imbalance(search, new));
    return gain;
}

// Returns the candidate's place in the field.
static size_t enter(Field *field, const Candidate *candidate) {
    for (size_t i = 0; i < field->candidates.count; i++)
        if (field->candidates.items[i] == candidate)
            return i;
    ARRAY_PUSH(&field->candidates, candidate);
    return field->candidates.count - 1;
}

static Field field_of(const Search *search, size_t rounds) {
    Field field = {.rounds = rounds};
    enter(&field, usual_of(search));
    return field;
}

static void field_free(Field *field) {
    free(field->candidates.items);
    free(field->racers);
}

// Returns whether the usual kernel was timed.
static bool race(Search *search, Field *field, double deadline) {
    size_t count = field->candidates.count;
    field->racers = memory_allocate(count, sizeof *field->racers);
    for (size_t i = 0; i < count; i++)
        field->racers[i] = candidate_racer(field->candidates.items[i]);

    double start = clock_seconds();
    Workload workload;
    if (workload_make(&workload, &usual_of(search)->program.call, &search->fault))
        race_run(&(Race){.workload = &workload,
                         .share = MIN(1, LONGEST_SAMPLE / search->seconds),
                         .rounds = field->rounds,
                         .deadline = deadline,
                         .most_memory = MOST_MEMORY,
                         .threads = MIN(search->conditions.threads, processor_count()),
                         .cold_inputs = search->conditions.cold_inputs,
                         .ring = &search->workshop->ring,
                         .seconds = count > 1 ? RACE_SECONDS : 0},
                 field->racers, count, &search->fault);
    workload_free(&workload);
    Racer usual = field->racers[0];
    if (!usual.timed)
        return false;

    search->seconds = quantile(usual.seconds, field->rounds, 0.5);
    search->crowded |= usual.threads < search->conditions.threads;
    if (search->chosen == usual_of(search))
        search->result.gain = (TuningGain){search->seconds, search->seconds};
    if (count > 1)
        search->final_seconds =
            (clock_seconds() - start) * 3 * FINAL_RUNS / (double)(count * (field->rounds + 2));
    return true;
}

Candidate *search_open(Search *search) {
    offer(search, (Settings){0}, NULL);
    if (search->held.count == 0)
        return NULL;
    search->best = search->chosen = usual_of(search);
    return search->held.items[0];
}

// A block cannot be sampled. If they are too long for one batch, other kernels get the time.
static bool fits(const Search *search, double deadline) {
    double block_seconds = search->seconds / candidate_racer(usual_of(search)).block_count;
    return clock_seconds() + block_seconds * (SMALLEST_BATCH * BATCH_RUNS + 2 * FINAL_RUNS) <
           deadline;
}

static bool has_usual(Search *search) {
    if (!usual_of(search)->path)
        search->fault = usual_of(search)->fault;
    return usual_of(search)->path;
}

bool search_survey(Search *search, double deadline) {
    Field field = field_of(search, SURVEY_ROUNDS);
    bool timed = has_usual(search) && fits(search, deadline) && race(search, &field, deadline);
    field_free(&field);
    return timed;
}

// Adds the choices in which a candidate differs from the one that it came from.
static void add_difference(Settings *sum, const Candidate *from, const Candidate *to) {
    for (size_t i = 0; i < to->variant.choices.count; i++)
        if (!settings_contain(&from->variant.choices, to->variant.choices.items[i]))
            settings_put(sum, to->variant.choices.items[i]);
}

static void log_gain(const Search *search, const Candidate *candidate, double gain) {
    Text text = {0};
    call_describe(search->request->call, &text);
    settings_describe(&candidate->variant.choices, &text);
    if (gain > 0)
        log_debug("%s: %.3fx the best so far", text.bytes, gain);
    else
        log_debug("%s: out", text.bytes);
    text_free(&text);
}

// The fastest becomes the best. Moves of different knobs often add up, so their union is noted.
static void judge(Search *search, const Field *field, size_t leader) {
    const Candidate *from = search->best;
    Settings *all = &search->union_of_gains;
    *all = settings_copy(&from->variant.choices);

    double most = 0;
    for (size_t i = leader + 1; i < field->candidates.count; i++) {
        const Candidate *candidate = field->candidates.items[i];
        double gain = gain_over(search, field, leader, i, 0.5);
        log_gain(search, candidate, gain);
        if (candidate->record)
            move_record_add(candidate->record, gain);
        if (gain <= LEAST_STEP || gain_over(search, field, leader, i, 0.25) <= 1)
            continue;

        add_difference(all, from, candidate);
        if (gain > most) {
            search->best = candidate;
            most = gain;
        }
    }
    add_difference(all, from, search->best);
}

// Builds and races the candidates from `first` on. Returns whether the usual kernel was timed.
static bool run_batch(Search *search, size_t first, double deadline) {
    Candidate **batch = search->held.items + first;
    size_t count = search->held.count - first;
    candidates_build(search->workshop, batch, count, deadline);

    Field field = field_of(search, BATCH_ROUNDS);
    size_t leader = enter(&field, search->best);
    for (size_t i = 0; i < count; i++) {
        // A candidate that the compiler refuses is simply out.
        if (batch[i]->path)
            enter(&field, batch[i]);
        else if (batch[i]->fault.kind == ERROR_MACHINE)
            search->fault = batch[i]->fault;
    }
    bool timed = race(search, &field, deadline);
    if (timed)
        judge(search, &field, leader);
    field_free(&field);
    return timed;
}

static Verdict verdict_of(const Search *search, const Field *field, size_t chosen, size_t best) {
    if (!field->racers[0].timed)
        return VERDICT_NONE;
    if (gain_over(search, field, chosen, best, 0.5) <= 1)
        return VERDICT_SLOWER;
    if (gain_over(search, field, 0, best, 0.5) <= LEAST_GAIN)
        return VERDICT_SLIGHT;
    return gain_over(search, field, 0, best, 0.15) > 1 ? VERDICT_FASTER : VERDICT_NOISY;
}

// The best of many noisy times is partly luck, which a fresh race takes out.
static Verdict race_final(Search *search, double deadline) {
    Field field = field_of(search, RACE_MOST_ROUNDS);
    size_t chosen = enter(&field, search->chosen), best = enter(&field, search->best);
    race(search, &field, deadline);

    Verdict verdict = verdict_of(search, &field, chosen, best);
    if (verdict == VERDICT_SLOWER)
        search->best = search->chosen;
    if (verdict == VERDICT_FASTER) {
        search->chosen = search->best;
        free(search->result.choices.items);
        search->result.choices = settings_copy(&search->best->variant.choices);
        search->result.gain = (TuningGain){
            search->seconds, search->seconds / gain_over(search, &field, 0, best, 0.5)};
    }
    field_free(&field);
    return verdict;
}

// Returns whether the races ran.
static bool confirm(Search *search, double deadline) {
    Verdict verdict = VERDICT_NOISY;
    for (int finals = 0; finals < MOST_FINALS && verdict == VERDICT_NOISY; finals++)
        verdict = race_final(search, deadline);
    return verdict != VERDICT_NONE;
}

static void drop_losers(Search *search) {
    size_t kept = 1;
    for (size_t i = 1; i < search->held.count; i++) {
        Candidate *candidate = search->held.items[i];
        if (candidate == search->best || candidate == search->chosen)
            search->held.items[kept++] = candidate;
        else
            candidate_free(candidate);
    }
    search->held.count = kept;
}

bool search_step(Search *search, const Settings *hints, size_t hint_count, double deadline) {
    size_t first = search->held.count;
    offer(search, search->union_of_gains, NULL);
    search->union_of_gains = (Settings){0};
    for (size_t i = 0; i < hint_count; i++)
        offer(search, settings_copy(&hints[i]), NULL);
    offer_neighbours(search, first + search_batch_size(search->workshop));
    search->result.complete = search->held.count == first;
    if (search->result.complete)
        return false;

    // A batch gives way to the race that confirms, without which its winner would be lost.
    const Candidate *leader = search->best;
    bool timed = run_batch(search, first, deadline - search->final_seconds);
    if (timed && search->best != leader && search->best != search->chosen)
        timed = confirm(search, deadline);
    drop_losers(search);
    return timed;
}

CompileEffort search_close(Search *search) {
    CompileEffort effort = {0};
    if (search->chosen) {
        candidate_keep(search->workshop, usual_of(search));
        if (search->chosen != usual_of(search))
            candidate_keep(search->workshop, search->chosen);
        effort = search->chosen->effort;
    }

    for (size_t i = 0; i < search->held.count; i++)
        candidate_free(search->held.items[i]);
    free(search->held.items);
    free(search->union_of_gains.items);
    map_free(&search->tried);
    search->held = (Candidates){0};
    search->union_of_gains = (Settings){0};
    search->best = search->chosen = NULL;
    return effort;
}
