// Two views share a byte if the distance from the first byte of one to the last byte of the other
// is a sum of their strides, each taken at most extent - 1 times. That is a bounded knapsack, but
// an easy one for real tensors, whose strides nest.
#include "graph/region.h"

enum { MOST_TRIES = 2000 };

typedef struct {
    int64_t stride, most; // `most` is how often it may be taken
    int64_t reach;        // the largest sum of this term and the later ones
    int64_t divisor;      // of all those sums
} Term;

typedef struct {
    Term terms[2 * CALL_HIGHEST_RANK + 2]; // longest stride first, then one of zeros
    int count;
    int tries;
} Knapsack;

static void knapsack_add(Knapsack *knapsack, int64_t stride, int64_t most) {
    if (stride == 0 || most == 0)
        return;
    for (int i = 0; i < knapsack->count; i++) {
        if (knapsack->terms[i].stride == stride) {
            knapsack->terms[i].most += most;
            return;
        }
    }

    int at = knapsack->count++;
    for (; at > 0 && knapsack->terms[at - 1].stride < stride; at--)
        knapsack->terms[at] = knapsack->terms[at - 1];
    knapsack->terms[at] = (Term){stride, most};
}

static void knapsack_add_view(Knapsack *knapsack, const View *view, int64_t unit) {
    int64_t size = dtype_size(view->dtype) / unit;
    knapsack_add(knapsack, 1, size - 1);
    for (int axis = 0; axis < view->rank; axis++)
        knapsack_add(knapsack, view->stride[axis] * size, view->shape[axis] - 1);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b != 0) {
        a %= b;
        SWAP(a, b);
    }
    return a;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the terms are many
static bool knapsack_may_reach(Knapsack *knapsack, int first, int64_t sum) {
    if (first == knapsack->count)
        return sum == 0;
    const Term *term = &knapsack->terms[first];
    if (sum % term->divisor != 0)
        return false;

    int64_t least = divide_up(MAX(sum - term[1].reach, 0), term->stride);
    for (int64_t times = MIN(term->most, sum / term->stride); times >= least; times--) {
        if (++knapsack->tries > MOST_TRIES)
            return true;
        if (knapsack_may_reach(knapsack, first + 1, sum - times * term->stride))
            return true;
    }
    return false;
}

bool regions_may_overlap(const View *a, const View *b) {
    ByteRange first = region_range(a), second = region_range(b);
    if (first.end <= second.first || second.end <= first.first)
        return false;

    int64_t unit = common_divisor(dtype_size(a->dtype), dtype_size(b->dtype));
    Knapsack knapsack = {0};
    knapsack_add_view(&knapsack, a, unit);
    knapsack_add_view(&knapsack, b, unit);
    for (int i = knapsack.count - 1; i >= 0; i--) {
        Term *term = &knapsack.terms[i];
        term->reach = term->stride * term->most + term[1].reach;
        term->divisor = common_divisor(term->stride, term[1].divisor);
    }
    return knapsack_may_reach(&knapsack, 0, (second.end - first.first) / unit - 1);
}

// Two elements that share a place first differ on some axis, and may as well start at 0 there.
bool region_overlaps_itself(const View *view) {
    if (region_is_nested(view))
        return false;
    for (int axis = 0; axis < view->rank; axis++) {
        View head = view_axes(view, axis, view->rank), tail = head;
        head.shape[0] = 1;
        tail.shape[0]--;
        tail.offset += tail.stride[0];
        if (regions_may_overlap(&head, &tail))
            return true;
    }
    return false;
}
