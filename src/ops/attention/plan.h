// Attention, as both of its operators come down to it.
#pragma once

#include "ops/view.h"

// Every view is [batch, heads, positions, columns], and they agree with each other.
typedef struct {
    View query, key, value, result;
    View shift, mask;               // optional; a column for each key
    View maximum, total, log_total; // optional
    double scale, shift_scale;
    int64_t before, after; // position p sees the keys from p - before to p + after
    bool is_plain;         // see AttentionTiling
} Attention;

bool attention_plan(Lowering *lowering, const Attention *attention);
