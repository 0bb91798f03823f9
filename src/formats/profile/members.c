#include "formats/profile/members.h"

#include "base/text.h"

// Of inputs times outputs: about a thousand members. A larger super kernel stays whole.
enum { MOST_PLACES = 1 << 23 };

// Only the slots with dims: the profiler may print the others or not.
typedef ARRAY(const ProfileTensor *) Slots;

// A candidate whose inputs are listed from some slot on.
typedef struct {
    size_t candidate;
    size_t input_end; // the slot after them
} Start;

typedef ARRAY(Start) Starts;

typedef struct {
    const Signature *super;
    const Candidate *candidates;
    Slots inputs, outputs;
    Starts *starts;   // for each input, and for their end
    uint32_t *scores; // the most tensors that members explain from each place on
} Alignment;

// How far both lists have been read.
typedef struct {
    size_t input, output;
} Place;

static Slots slots_with_dims(const ProfileTensors *tensors) {
    Slots slots = {0};
    for (size_t i = 0; i < tensors->count; i++)
        if (tensors->items[i].shape.count > 0)
            ARRAY_PUSH(&slots, &tensors->items[i]);
    return slots;
}

static bool tensors_agree(const ProfileTensor *a, const ProfileTensor *b) {
    if (!integers_equal(a->shape, b->shape))
        return false;
    return !a->dtype || !b->dtype || string_equal(a->dtype, b->dtype);
}

// Moves `at` past the tensors, if they are listed there.
static bool pass_tensors(const Slots *slots, size_t *at, const ProfileTensors *tensors) {
    for (size_t i = 0; i < tensors->count; i++) {
        const ProfileTensor *tensor = &tensors->items[i];
        if (*at < slots->count && tensors_agree(slots->items[*at], tensor))
            ++*at;
        else if (tensor->shape.count > 0 && !tensor->is_constant)
            return false;
    }
    return true;
}

static void find_starts(Alignment *alignment, size_t count) {
    alignment->starts = memory_allocate(alignment->inputs.count + 1, sizeof(Starts));
    for (size_t input = 0; input <= alignment->inputs.count; input++) {
        for (size_t i = 0; i < count; i++) {
            Start start = {i, input};
            if (pass_tensors(&alignment->inputs, &start.input_end,
                             &alignment->candidates[i].inputs))
                ARRAY_PUSH(&alignment->starts[input], start);
        }
    }
}

static uint32_t *score_at(const Alignment *alignment, Place place) {
    return &alignment->scores[place.input * (alignment->outputs.count + 1) + place.output];
}

static bool is_end(const Alignment *alignment, Place place) {
    return place.input == alignment->inputs.count && place.output == alignment->outputs.count;
}

static bool fits_name(const char *named, const Candidate *candidate) {
    return !named || string_equal(named, candidate->type);
}

// The score of a member that starts here, with all that follows it; 0 if it does not fit.
static uint32_t score_member(const Alignment *alignment, Place place, Start start, Place *next) {
    const Candidate *candidate = &alignment->candidates[start.candidate];
    *next = (Place){start.input_end, place.output};
    if (!pass_tensors(&alignment->outputs, &next->output, &candidate->outputs))
        return 0;
    if (place.input + place.output == 0 && !fits_name(alignment->super->first_type, candidate))
        return 0;
    if (is_end(alignment, *next) && !fits_name(alignment->super->last_type, candidate))
        return 0;

    size_t explained = next->input - place.input + next->output - place.output;
    return explained > 0 ? (uint32_t)explained + *score_at(alignment, *next) : 0;
}

// The best score from this place, and where that leads: past a member, or past an unknown tensor.
static uint32_t best_step(const Alignment *alignment, Place place, Place *best_next) {
    const Place skips[] = {{place.input + 1, place.output}, {place.input, place.output + 1}};
    uint32_t best = 0;
    for (size_t i = 0; i < COUNT_OF(skips); i++) {
        if (skips[i].input > alignment->inputs.count || skips[i].output > alignment->outputs.count)
            continue;
        if (*score_at(alignment, skips[i]) >= best) {
            best = *score_at(alignment, skips[i]);
            *best_next = skips[i];
        }
    }

    const Starts *starts = &alignment->starts[place.input];
    for (size_t i = 0; i < starts->count; i++) {
        Place next;
        uint32_t score = score_member(alignment, place, starts->items[i], &next);
        if (score > 0 && score >= best) {
            best = score;
            *best_next = next;
        }
    }
    return best;
}

static void fill_scores(Alignment *alignment) {
    size_t rows = alignment->inputs.count + 1, columns = alignment->outputs.count + 1;
    alignment->scores = memory_allocate(rows * columns, sizeof *alignment->scores);
    for (size_t i = rows * columns; i-- > 0;) {
        Place next;
        alignment->scores[i] = best_step(alignment, (Place){i / columns, i % columns}, &next);
    }
}

// Shares one call among the candidates that lead from one place to the other.
static void share_step(const Alignment *alignment, Place from, Place to, double *calls) {
    const Starts *starts = &alignment->starts[from.input];
    ARRAY(size_t) ties = {0};
    for (size_t i = 0; i < starts->count; i++) {
        Place next;
        if (score_member(alignment, from, starts->items[i], &next) == 0)
            continue;
        if (next.input == to.input && next.output == to.output)
            ARRAY_PUSH(&ties, starts->items[i].candidate);
    }

    for (size_t i = 0; i < ties.count; i++)
        calls[ties.items[i]] += 1.0 / (double)ties.count;
    free(ties.items);
}

static Members trace_members(const Alignment *alignment, size_t count) {
    double *calls = memory_allocate(count, sizeof *calls);
    for (Place place = {0}, next = {0}; *score_at(alignment, place) > 0; place = next) {
        best_step(alignment, place, &next);
        share_step(alignment, place, next, calls);
    }

    Members members = {0};
    for (size_t i = 0; i < count; i++)
        if (calls[i] > 0)
            ARRAY_PUSH(&members.found, (Member){i, calls[i]});
    size_t tensor_count = alignment->inputs.count + alignment->outputs.count;
    members.is_complete = tensor_count > 0 && alignment->scores[0] == tensor_count;
    free(calls);
    return members;
}

Members members_find(const Signature *super, const Candidate *candidates, size_t count) {
    Alignment alignment = {.super = super,
                           .candidates = candidates,
                           .inputs = slots_with_dims(&super->inputs),
                           .outputs = slots_with_dims(&super->outputs)};
    Members members = {0};
    if ((alignment.inputs.count + 1) * (alignment.outputs.count + 1) <= MOST_PLACES) {
        find_starts(&alignment, count);
        fill_scores(&alignment);
        members = trace_members(&alignment, count);
        for (size_t i = 0; i <= alignment.inputs.count; i++)
            free(alignment.starts[i].items);
    }

    free(alignment.starts);
    free(alignment.scores);
    free(alignment.inputs.items);
    free(alignment.outputs.items);
    return members;
}

static bool ends_as_it_starts(const ProfileTensors *tensors) {
    for (size_t size = 1; 2 * size <= tensors->count; size++) {
        const ProfileTensor *tail = tensors->items + tensors->count - size;
        size_t same = 0;
        while (same < size && tensors_agree(&tensors->items[same], &tail[same]))
            same++;
        if (same == size)
            return true;
    }
    return !tensors->known;
}

bool members_may_repeat(const Signature *super) {
    return ends_as_it_starts(&super->inputs) && ends_as_it_starts(&super->outputs);
}
