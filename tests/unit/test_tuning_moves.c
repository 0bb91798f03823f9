#include "backend/host/tune/moves.h"
#include "checks.h"

#include <inttypes.h>

static Lowering lowering_with(const char *family, int64_t unroll) {
    Lowering lowering = {0};
    ARRAY_PUSH(&lowering.parts, (Part){.family = family});
    lowering_choose(&lowering, "tile_rows", 6, 3, 6, 12);
    lowering_choose(&lowering, "tile_width", 2, 1, 2, 4);
    lowering_choose(&lowering, "unroll", unroll, 1, 2, 4);
    return lowering;
}

// Frees the lowering.
static Moves moves_of(Lowering lowering, MoveBook *book) {
    Moves moves = moves_list(&lowering, book);
    lowering_free(&lowering);
    return moves;
}

// Frees the moves.
static char *spelled(Moves moves) {
    Text text = {0};
    for (const Move *move = moves.items; move < moves.items + moves.count; move++) {
        text_format(&text, " %s=%" PRId64, move->first.name, move->first.value);
        if (move->second.name)
            text_format(&text, "x%" PRId64, move->second.value);
    }
    free(moves.items);
    return text_release(&text);
}

#define TILE_MOVES " tile_rows=12 tile_rows=3 tile_width=4 tile_width=1"
#define RESHAPES " tile_rows=3x4 tile_rows=12x1"

TEST(near_values_come_first_and_a_tile_keeps_its_area) {
    MoveBook book = {0};
    assert_owned_equal(spelled(moves_of(lowering_with("product", 1), &book)),
                       TILE_MOVES " unroll=2" RESHAPES " unroll=4");
    assert_owned_equal(spelled(moves_of(lowering_with("product", 3), &book)),
                       TILE_MOVES " unroll=4 unroll=2" RESHAPES " unroll=1");
    move_book_free(&book);
}

TEST(a_family_learns_from_each_of_its_kernels) {
    MoveBook book = {0};
    Moves moves = moves_of(lowering_with("product", 1), &book);
    move_record_add(moves.items[0].record, 0);
    move_record_add(moves.items[1].record, 1);
    move_record_add(moves.items[moves.count - 1].record, 1.05);
    free(moves.items);

    assert_owned_equal(spelled(moves_of(lowering_with("product", 1), &book)),
                       " unroll=4 tile_width=4 tile_width=1 unroll=2" RESHAPES
                       " tile_rows=3 tile_rows=12");
    assert_owned_equal(spelled(moves_of(lowering_with("row", 1), &book)),
                       TILE_MOVES " unroll=2" RESHAPES " unroll=4");
    move_book_free(&book);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(near_values_come_first_and_a_tile_keeps_its_area),
        cmocka_unit_test(a_family_learns_from_each_of_its_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
