#include "ops/lowering.h"

#include "ops/attribute.h"
#include "ops/expression/program.h"
#include "ops/fusion/fusion.h"
#include "ops/operators.h"
#include "ops/view.h"

#include <assert.h>

bool lowering_run(Lowering *lowering, const Call *call, const Target *target,
                  const Settings *choices, Error *error) {
    *lowering = (Lowering){.call = call,
                           .target = target,
                           .operator_row = operator_find(call->type),
                           .choices = choices,
                           .error = error};
    bool is_anchored = !lowering->operator_row;
    if (is_anchored)
        lowering->operator_row = fusion_find_anchor(call->type);
    if (!lowering->operator_row)
        return lowering_unsupported(lowering, "the host backend has no kernel for %s", call->type);
    if (!views_check(lowering) || (is_anchored && !fusion_unwrap(lowering)))
        return false;
    if (!attributes_check(lowering) || !lowering->operator_row->lower(lowering))
        return false;

    int64_t blocks = 0;
    for (size_t i = 0; i < lowering->parts.count; i++)
        blocks += lowering->parts.items[i].blocks;
    return blocks <= LOWERING_MOST_BLOCKS ||
           lowering_unsupported(lowering, "it needs more than %d blocks", LOWERING_MOST_BLOCKS);
}

void lowering_free(Lowering *lowering) {
    free(lowering->parts.items);
    free(lowering->expressions.items);
    free(lowering->knobs.items);
    free(lowering->macros.items);
    arena_free(&lowering->arena);
    *lowering = (Lowering){0};
}

uint32_t lowering_block_count(const Lowering *lowering) {
    uint32_t count = 0;
    for (size_t i = 0; i < lowering->parts.count; i++)
        count += (uint32_t)lowering->parts.items[i].blocks;
    return MAX(count, 1);
}

void lowering_add_part(Lowering *lowering, const char *family, const void *tiling,
                       size_t tiling_size, int64_t blocks, int64_t scratch_size) {
    if (blocks == 0)
        return;
    const int64_t *words = arena_copy(&lowering->arena, tiling, tiling_size);
    ARRAY_PUSH(&lowering->parts, (Part){family, words, tiling_size / sizeof *words, blocks});
    lowering->scratch_size = MAX(lowering->scratch_size, round_up(scratch_size, 64));
}

static size_t expression_number(Lowering *lowering, const Expression *expression) {
    for (size_t i = 0; i < lowering->expressions.count; i++)
        if (expression_equal(lowering->expressions.items[i], expression))
            return i;
    const Expression *copy = arena_copy(&lowering->arena, expression, sizeof *expression);
    ARRAY_PUSH(&lowering->expressions, copy);
    return lowering->expressions.count - 1;
}

ExpressionHandle lowering_add_expression(Lowering *lowering, const Expression *expression) {
    assert(!expression->overflowed);
    Expression pruned = *expression;
    expression_prune(&pruned, NULL);

    for (int i = 0; i < pruned.step_count; i++) {
        int64_t domain = expression_domain(&pruned, i);
        lowering_define(lowering, "KERNEL_DOMAINS", 1 << domain);
        // Functions of doubles are the C library's, and so is the remainder of floats.
        Primitive primitive = pruned.steps[i].primitive;
        if ((domain == DOMAIN_DOUBLE && *primitive_find(primitive)->header) ||
            primitive == PRIMITIVE_FMOD)
            lowering->needs_libm = true;
    }

    ExpressionHandle handle = expression_assemble(&pruned);
    handle.number = (int64_t)expression_number(lowering, &pruned);
    return handle;
}

void lowering_define(Lowering *lowering, const char *name, int64_t value) {
    for (size_t i = 0; i < lowering->macros.count; i++) {
        if (string_equal(lowering->macros.items[i].name, name)) {
            lowering->macros.items[i].value |= value;
            return;
        }
    }
    ARRAY_PUSH(&lowering->macros, (Setting){name, value});
}

// A stored choice may come from another release, so only a current candidate is taken.
static int64_t chosen_value(const Settings *choices, const char *name, int64_t usual,
                            Integers candidates) {
    for (size_t i = 0; choices && i < choices->count; i++)
        for (size_t j = 0; j < candidates.count; j++)
            if (choices->items[i].value == candidates.items[j] &&
                string_equal(choices->items[i].name, name))
                return candidates.items[j];
    return usual;
}

int64_t lowering_choose_among(Lowering *lowering, const char *name, int64_t usual,
                              Integers candidates) {
    int64_t value = chosen_value(lowering->choices, name, usual, candidates);
    for (size_t i = 0; i < lowering->knobs.count; i++)
        if (string_equal(lowering->knobs.items[i].name, name))
            return value;
    candidates.items =
        arena_copy(&lowering->arena, candidates.items, candidates.count * sizeof *candidates.items);
    ARRAY_PUSH(&lowering->knobs, (Knob){name, value, candidates});
    return value;
}

int64_t lowering_items_per_block(Lowering *lowering, int64_t items, int64_t item_bytes) {
    int64_t bytes = lowering_choose(lowering, "block_bytes", 1 << 17, 1 << 15, 1 << 17, 1 << 19);
    // Each tensor may get a part or two of its own.
    int64_t most_blocks =
        MIN(1024, LOWERING_MOST_BLOCKS / (2 * (int64_t)call_tensor_count(lowering->call) + 1));
    int64_t blocks = divide_up(items, divide_up(bytes, MAX(item_bytes, 1)));
    // An even number keeps two threads equally busy.
    blocks = MIN(most_blocks, blocks > 1 ? round_up(blocks, 2) : blocks);
    return blocks > 0 ? divide_up(items, blocks) : 1;
}
