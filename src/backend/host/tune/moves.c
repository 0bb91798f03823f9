#include "backend/host/tune/moves.h"

#include "backend/host/tune/choices.h"

#include <inttypes.h>
#include <math.h>

// A move that has never been tried ranks as if it had gained this much, once.
#define HOPED_GAIN 1.02
// No one race moves a record by more than this factor.
#define LARGEST_SWING 1.1

// The place of the first candidate that is not below the knob's value, or else of the last.
static size_t place_of(const Knob *knob) {
    size_t place = 0;
    while (place + 1 < knob->candidates.count && knob->candidates.items[place] < knob->value)
        place++;
    return place;
}

static Setting setting_at(const Knob *knob, size_t place) {
    return (Setting){knob->name, knob->candidates.items[place]};
}

// Returns whether the knob has values that are further off.
static bool add_turns(Moves *moves, const Knob *knob, size_t distance) {
    size_t place = place_of(knob), count = knob->candidates.count;
    if (distance == 1 && knob->candidates.items[place] != knob->value)
        ARRAY_PUSH(moves, (Move){setting_at(knob, place)});
    if (place + distance < count)
        ARRAY_PUSH(moves, (Move){setting_at(knob, place + distance)});
    if (distance <= place)
        ARRAY_PUSH(moves, (Move){setting_at(knob, place - distance)});
    return distance + 1 < count;
}

static bool is_side_of_tile(const Knob *knob) {
    return string_starts_with(knob->name, "tile_");
}

// A tile fills the registers or a cache, so neither side gains by turning alone. These moves change
// its shape, and keep at least three quarters of its area.
static void add_reshapes(Moves *moves, const Knob *one, const Knob *other) {
    double area = (double)one->value * (double)other->value;
    for (size_t i = 0; i < one->candidates.count; i++) {
        for (size_t j = 0; j < other->candidates.count; j++) {
            Move move = {setting_at(one, i), setting_at(other, j)};
            double ratio = (double)move.first.value * (double)move.second.value / area;
            if (move.first.value != one->value && move.second.value != other->value &&
                ratio >= 0.75 && ratio <= 1.25)
                ARRAY_PUSH(moves, move);
        }
    }
}

static Moves list_nearest_first(const Lowering *lowering) {
    const Knob *knobs = lowering->knobs.items;
    size_t count = lowering->knobs.count;
    Moves moves = {0};
    for (size_t i = 0; i < count; i++)
        add_turns(&moves, &knobs[i], 1);

    for (size_t i = 0; i < count; i++)
        for (size_t j = i + 1; j < count; j++)
            if (is_side_of_tile(&knobs[i]) && is_side_of_tile(&knobs[j]))
                add_reshapes(&moves, &knobs[i], &knobs[j]);

    bool more = true;
    for (size_t distance = 2; more; distance++) {
        more = false;
        for (size_t i = 0; i < count; i++)
            more |= add_turns(&moves, &knobs[i], distance);
    }
    return moves;
}

static MoveRecord *record_of(MoveBook *book, const Lowering *lowering, Move move) {
    Text key = {0};
    text_add(&key, lowering->parts.count > 0 ? lowering->parts.items->family : "");
    for (size_t i = 0; i < lowering->knobs.count; i++) {
        const Knob *knob = &lowering->knobs.items[i];
        // A move borrows its knobs' names.
        if (knob->name == move.first.name || knob->name == move.second.name)
            text_format(&key, " %s %" PRId64, knob->name, knob->value);
    }
    text_format(&key, " to %" PRId64 " %" PRId64, move.first.value, move.second.value);

    void **place = map_place(&book->records, key.bytes, key.size);
    if (!*place)
        *place = arena_allocate(&book->arena, 1, sizeof(MoveRecord));
    text_free(&key);
    return *place;
}

static double promise(const Move *move) {
    return (move->record->gains + log(HOPED_GAIN)) / (double)(move->record->count + 1);
}

static int likeliest_first(const void *left, const void *right) {
    const Move *a = left, *b = right;
    if (promise(a) != promise(b))
        return promise(a) > promise(b) ? -1 : 1;
    return (a->remoteness > b->remoteness) - (a->remoteness < b->remoteness);
}

Moves moves_list(const Lowering *lowering, MoveBook *book) {
    Moves moves = list_nearest_first(lowering);
    for (size_t i = 0; i < moves.count; i++) {
        moves.items[i].record = record_of(book, lowering, moves.items[i]);
        moves.items[i].remoteness = i;
    }
    ARRAY_SORT(&moves, likeliest_first);
    return moves;
}

void move_apply(Move move, Settings *choices) {
    settings_put(choices, move.first);
    if (move.second.name)
        settings_put(choices, move.second);
}

void move_record_add(MoveRecord *record, double gain) {
    record->gains += log(MIN(MAX(gain, 1 / LARGEST_SWING), LARGEST_SWING));
    record->count++;
}

void move_book_free(MoveBook *book) {
    map_free(&book->records);
    arena_free(&book->arena);
}
