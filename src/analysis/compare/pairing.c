#include "analysis/compare/pairing.h"

#include <string.h>

// A rank on a device: one sequence of launches.
typedef struct {
    int64_t rank, device;
    int64_t number; // shared with its counterpart in the other run
} Worker;

typedef struct {
    const TensorTree *tree;
    ARRAY(Worker) workers;
    bool has_steps;
} Run;

static int by_rank_and_device(const void *first, const void *second) {
    const Worker *a = first, *b = second;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->device > b->device) - (a->device < b->device);
}

static Worker *find_worker(const Run *run, Place place) {
    for (size_t i = 0; i < run->workers.count; i++)
        if (run->workers.items[i].rank == place.rank &&
            run->workers.items[i].device == place.device)
            return &run->workers.items[i];
    return NULL;
}

static Run survey(const TensorTree *tree) {
    Run run = {tree};
    for (size_t i = 0; i < tree->files.count; i++) {
        Place place = tree->files.items[i].place;
        run.has_steps |= place.step != PLACE_UNKNOWN;
        if (!find_worker(&run, place))
            ARRAY_PUSH(&run.workers, (Worker){place.rank, place.device, PLACE_UNKNOWN});
    }
    ARRAY_SORT(&run.workers, by_rank_and_device);
    return run;
}

static bool may_equal(int64_t a, int64_t b) {
    return a == b || a == PLACE_UNKNOWN || b == PLACE_UNKNOWN;
}

// The same job may be given other devices, so equally many workers pair in order.
static bool workers_align(const Run *a, const Run *b) {
    bool align = a->workers.count == b->workers.count;
    for (size_t i = 0; align && i < a->workers.count; i++)
        align = may_equal(a->workers.items[i].rank, b->workers.items[i].rank);
    return align;
}

static bool workers_match(const Worker *a, const Worker *b) {
    bool have_ranks = a->rank != PLACE_UNKNOWN && b->rank != PLACE_UNKNOWN;
    return have_ranks ? a->rank == b->rank : may_equal(a->device, b->device);
}

static Worker *find_counterpart(const Worker *worker, const Run *other) {
    for (size_t i = 0; i < other->workers.count; i++) {
        Worker *candidate = &other->workers.items[i];
        if (candidate->number == PLACE_UNKNOWN && workers_match(worker, candidate))
            return candidate;
    }
    return NULL;
}

// Those of B that have no counterpart keep a number that A does not use.
static void number_workers(Run *a, Run *b) {
    bool align = workers_align(a, b);
    for (size_t i = 0; i < a->workers.count; i++) {
        Worker *worker = &a->workers.items[i];
        Worker *counterpart = align ? &b->workers.items[i] : find_counterpart(worker, b);
        worker->number = (int64_t)i;
        if (counterpart)
            counterpart->number = worker->number;
    }
}

// The head of the queue of files that may stand for this one.
static void **queue_of(Map *queues, const Run *run, const TensorFile *file, bool by_step) {
    const Worker *worker = find_worker(run, file->place);
    int64_t numbers[] = {worker ? worker->number : PLACE_UNKNOWN,
                         by_step ? file->place.step : 0,
                         file->thread,
                         file->is_array,
                         file->slot.is_output,
                         file->slot.index,
                         file->slot.element};
    Text key = {0};
    text_append(&key, numbers, sizeof numbers);
    text_append(&key, file->type, strlen(file->type) + 1);
    text_add(&key, file->name);
    void **head = map_place(queues, key.bytes, key.size);
    text_free(&key);
    return head;
}

// One for each file of B.
typedef struct Candidate {
    struct Candidate *next; // the following launch of the same operator
    bool taken;
} Candidate;

// Sets `partners`, one for each file of A.
static void match(const Run *a, const Run *b, Candidate *candidates, const Candidate **partners) {
    bool by_step = a->has_steps && b->has_steps;
    Map queues = {0};
    for (size_t i = b->tree->files.count; i-- > 0;) {
        void **head = queue_of(&queues, b, &b->tree->files.items[i], by_step);
        candidates[i].next = *head;
        *head = &candidates[i];
    }
    for (size_t i = 0; i < a->tree->files.count; i++) {
        void **head = queue_of(&queues, a, &a->tree->files.items[i], by_step);
        Candidate *first = *head;
        partners[i] = first;
        if (first) {
            first->taken = true;
            *head = first->next;
        }
    }
    map_free(&queues);
}

static void add_leftovers(FilePairs *pairs, const TensorTree *b, const Candidate *candidates,
                          size_t first) {
    for (size_t i = first; i < b->files.count && !candidates[i].taken; i++)
        ARRAY_PUSH(pairs, (FilePair){NULL, &b->files.items[i]});
}

static void pair_trees(const TensorTree *a, const TensorTree *b, FilePairs *pairs) {
    Run run_a = survey(a), run_b = survey(b);
    Candidate *candidates = memory_allocate(b->files.count, sizeof *candidates);
    const Candidate **partners = memory_allocate(a->files.count, sizeof *partners);
    number_workers(&run_a, &run_b);
    match(&run_a, &run_b, candidates, partners);
    add_leftovers(pairs, b, candidates, 0);
    for (size_t i = 0; i < a->files.count; i++) {
        size_t partner = partners[i] ? (size_t)(partners[i] - candidates) : b->files.count;
        ARRAY_PUSH(pairs,
                   (FilePair){&a->files.items[i], partners[i] ? &b->files.items[partner] : NULL});
        add_leftovers(pairs, b, candidates, partner + 1);
    }
    free(partners);
    free(candidates);
    free(run_a.workers.items);
    free(run_b.workers.items);
}

FilePairs pairing_find(const TensorTree *a, const TensorTree *b) {
    FilePairs pairs = {0};
    if (a->is_single_file && b->is_single_file)
        ARRAY_PUSH(&pairs, (FilePair){a->files.items, b->files.items});
    else
        pair_trees(a, b, &pairs);
    return pairs;
}
