// Attention: softmax(scale * query @ key^T + bias) @ value, a block of keys at a time. Each row
// keeps its largest score so far, and rescales its sums when that grows, so no more than a block of
// scores ever exists.
//
// The heads that share a key head are one matrix, whose row `position * group + member` is a query.
// So they share each pass over the keys and values, and neighbouring rows see much the same keys.
#pragma once

#include "kernels/operand.h"

// The methods.
#define ATTENTION_PANELS 0 // many rows, which are the lanes of both products
#define ATTENTION_ROWS 1   // few rows, as in decoding; keys and values are streamed

// The code that a static kernel needs: the bits of its macro ATTENTION_FEATURES.
#define ATTENTION_SHIFT 1
#define ATTENTION_MASK 2
#define ATTENTION_STATISTICS 4
#define ATTENTION_GATHERS 8 // some vectors are partial or strided

// The axes of every operand. A column is a feature, or of a bias a key.
enum { ATTENTION_BATCH, ATTENTION_HEAD, ATTENTION_POSITION, ATTENTION_COLUMN, ATTENTION_RANK };

enum {
    ATTENTION_PANEL_WIDTH = 2, // in vectors
    ATTENTION_TALLEST_TILE = 8,
    ATTENTION_WIDEST_TILE = 64, // in floats
    ATTENTION_KEY_UNIT = 48,    // whole tiles and whole vectors, on every target
    ATTENTION_COPIES = 8,       // of each row's maximum and sum, as CANN stores them
};

// Where each array starts in scratch, in floats.
typedef struct {
    int64_t queries, sums;  // of the item's rows
    int64_t maxima, totals; // of their scores, and of those scores' exponentials
    int64_t keys, values;   // one block, as float
    int64_t scores;         // of one block
    int64_t stage;          // rows on their way into or out of a panel
} AttentionScratch;

// An item is some rows of one key head of one batch.
typedef struct {
    int64_t method;
    int64_t key_heads, group;
    int64_t rows, keys;         // of one key head
    int64_t depth, value_depth; // the columns of a key, and of a value
    int64_t scale, shift_scale; // reals
    int64_t before, after;      // position p sees the keys from p - before to p + after
    int64_t is_plain;           // the bias drops no key, and a row that sees none gives NaN
    int64_t rows_share_bias;    // within an item
    int64_t in_place;           // rows: keys and values need no copy
    int64_t item_rows, items, items_per_block;
    int64_t block_keys;                                     // a multiple of ATTENTION_KEY_UNIT
    int64_t key_pitch, value_pitch, sum_pitch, stage_pitch; // between rows in scratch, in floats
    int64_t fetch_lead;                                     // rows: how many keys are fetched ahead
    int64_t fetch_pace; // panels: how many rows of each operand are fetched before a tile
    AttentionScratch scratch;
    Operand query, key, value, result;
    Operand shift, mask; // the bias: one is added, and the other hides where it is not 0
    Operand maximum, total, log_total;
} AttentionTiling;
