// Attention, as both of its operators come down to it.
//
// The knob "method" chooses panels, for many rows, or rows, for decoding. Threads take "item_rows"
// of the panels at a time. By rows, a thread takes a whole key head, streams contiguous float keys
// and values in place, and stops at the last key that the mask shows. Both go "block_keys" at a
// time, and fetch the next keys meanwhile, by "fetch_pace" (panels) or "fetch_lead" (rows).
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
