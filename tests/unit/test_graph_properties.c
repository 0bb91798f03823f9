// Seeded properties of views, of the memory plan, and of the passes on graphs full of hazards.
#include "graphs.h"

#include "graph/check.h"

#include <inttypes.h>

static uint64_t random_state;

static int64_t pick(int64_t count) {
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return (int64_t)(random_state >> 33) % count;
}

static uint64_t setting(const char *name, uint64_t usual) {
    const char *value = getenv(name);
    return value ? strtoull(value, NULL, 10) : usual;
}

static void for_seeds(uint64_t count, void (*check)(uint64_t seed)) {
    uint64_t first = setting("PROPERTY_SEED", 0);
    for (uint64_t seed = first; seed < first + setting("PROPERTY_COUNT", count); seed++) {
        random_state = seed;
        check(seed);
    }
}

#define require(seed, condition)                                    \
    do {                                                            \
        if (!(condition))                                           \
            fail_msg("seed %" PRIu64 ": not %s", seed, #condition); \
    } while (0)

static View random_view(Dtype dtype) {
    View view = {.dtype = dtype, .rank = (int)pick(4), .offset = pick(8)};
    for (int axis = 0; axis < view.rank; axis++) {
        view.shape[axis] = 1 + pick(4);
        view.stride[axis] = pick(2) ? pick(13) : 1 << pick(4);
    }
    return view;
}

static int64_t place_of(const View *view, int64_t element) {
    int64_t place = view->offset;
    for (int axis = view->rank - 1; axis >= 0; element /= view->shape[axis--])
        place += element % view->shape[axis] * view->stride[axis];
    return place;
}

// The last element of the view that holds this byte, or -1.
static int64_t element_at(const View *view, int64_t byte) {
    int64_t element = view_element_count(view) - 1;
    while (element >= 0 && place_of(view, element) != byte / dtype_size(view->dtype))
        element--;
    return element;
}

static void check_regions(uint64_t seed) {
    View a = random_view(DTYPE_INT16), b = random_view(pick(4) ? DTYPE_INT16 : DTYPE_INT8);
    bool overlap = false, contains = true, repeats = false;
    for (int64_t i = 0; i < view_element_count(&b); i++) {
        int64_t byte = place_of(&b, i) * dtype_size(b.dtype);
        overlap |= element_at(&a, byte) >= 0;
        contains &= element_at(&a, byte) >= 0;
        repeats |= element_at(&b, byte) != i;
    }
    require(seed, regions_may_overlap(&a, &b) == overlap);
    require(seed, region_overlaps_itself(&b) == repeats);
    require(seed, contains || !region_contains(&a, &b));

    View to = a, moved;
    for (int axis = 0; axis < to.rank; axis++)
        to.stride[axis] = pick(20);
    if (!region_translate(&b, &a, &to, &moved))
        return;
    require(seed, contains);
    for (int64_t i = 0; i < view_element_count(&b); i++)
        require(seed, place_of(&moved, i) == place_of(&to, element_at(&a, 2 * place_of(&b, i))));
}

TEST(regions_agree_with_their_elements) {
    for_seeds(20000, check_regions);
}

static void find_lifetimes(const Graph *graph, size_t *firsts, size_t *lasts) {
    for (size_t i = graph->nodes.count; i-- > 0;) {
        NODE_EACH_ACCESS (&graph->nodes.items[i], access) {
            firsts[access.buffer] = i;
            lasts[access.buffer] = MAX(lasts[access.buffer], i);
            if (graph->buffers.items[access.buffer].kind == BUFFER_DERIVED)
                lasts[access.buffer] = graph->nodes.count;
        }
    }
}

// Buffers that are alive together share no byte, unless one call hands its input to its result.
static void check_plan(uint64_t seed, const Graph *graph) {
    size_t count = graph->buffers.count;
    size_t *firsts = memory_allocate(2 * count, sizeof *firsts), *lasts = firsts + count;
    find_lifetimes(graph, firsts, lasts);
    int64_t sizes[] = {[BUFFER_TEMPORARY] = graph->temporary_size,
                       [BUFFER_DERIVED] = graph->derived_size,
                       [BUFFER_INTERIM] = graph->interim_size};

    for (size_t i = 0; i < count; i++) {
        const Buffer *a = &graph->buffers.items[i];
        if (a->kind < BUFFER_TEMPORARY || a->kind == BUFFER_UNUSED)
            continue;
        require(seed, a->offset % 64 == 0 && a->offset + a->size <= sizes[a->kind]);
        for (size_t j = 0; j < count; j++) {
            const Buffer *b = &graph->buffers.items[j];
            if (i == j || a->kind != b->kind || firsts[j] < firsts[i] || firsts[j] > lasts[i])
                continue;
            if (a->offset + a->size <= b->offset || b->offset + b->size <= a->offset)
                continue;
            require(seed, lasts[i] == firsts[j] && a->offset == b->offset);
            const Node *node = &graph->nodes.items[lasts[i]];
            require(seed, node_is_elementwise(node) || node_is(node, "TensorMove"));
        }
    }
    free(firsts);
}

// The most bytes that are alive at one call.
static int64_t peak_of(const Graph *graph) {
    size_t count = graph->buffers.count;
    size_t *firsts = memory_allocate(2 * count, sizeof *firsts), *lasts = firsts + count;
    find_lifetimes(graph, firsts, lasts);
    int64_t peak = 0;
    for (size_t node = 0; node < graph->nodes.count; node++) {
        int64_t alive = 0;
        for (size_t i = 0; i < count; i++)
            if (graph->buffers.items[i].kind == BUFFER_TEMPORARY)
                if (firsts[i] <= node && node <= lasts[i])
                    alive += round_up(graph->buffers.items[i].size, 64);
        peak = MAX(peak, alive);
    }
    free(firsts);
    return peak;
}

// Results of many sizes, each read at random distances.
static void check_lifetimes(uint64_t seed) {
    enum { CALLS = 60 };
    int sizes[CALLS] = {300};
    Text text = {0};
    text_format(&text, "Neg %s[300] > t0[300]", pick(2) ? "x" : "w");
    for (int i = 1; i < CALLS; i++) {
        int a = i - 1 - (int)pick(MIN(i, 3)), b = (int)pick(i);
        sizes[i] = pick(2) ? sizes[a] : 1 + (int)pick(1 << pick(12));
        if (sizes[i] == sizes[a])
            text_format(&text, ";Sub t%d[%d] t%d[1] > t%d[%d]", a, sizes[a], b, i, sizes[i]);
        else
            text_format(&text, ";Add t%d[1] %s[%d] > t%d[%d]", a, pick(4) ? "x" : "w", sizes[i], i,
                        sizes[i]);
        if (pick(4) == 0)
            text_format(&text, ";Neg t%d[%d] > y%d[%d]", b, sizes[b], i, sizes[b]);
    }

    Switches switches = without_fusion();
    switches.off |= passes_named("DeadCalls");
    Graph graph = optimised_with(text.bytes, switches, false);
    check_plan(seed, &graph);
    require(seed, graph.temporary_size <= 2 * peak_of(&graph));
    graph_free(&graph);
    text_free(&text);
}

TEST(the_plan_keeps_live_buffers_apart_in_little_memory) {
    for_seeds(100, check_lifetimes);
}

// A view of a 4 x 4 matrix.
static void add_tensor(Text *text, const char *buffer, int rows, int columns) {
    int row = (int)pick(4 / rows) * rows, column = (int)pick(4 / columns) * columns;
    if (pick(4) == 0)
        text_format(text, " %s[%d,%d]", buffer, rows, columns);
    else if (pick(5) == 0)
        text_format(text, " %s[%d,%d]:[1,4]+%d", buffer, rows, columns, row + 4 * column);
    else
        text_format(text, " %s[%d,%d]:[4,1]+%d", buffer, rows, columns, 4 * row + column);
    text_add(text, "@int32");
}

static void add_random_call(Text *text) {
    static const char *const buffers[] = {"x", "w",  "y",  "s",  "s2", "e",
                                          "t", "t2", "t3", "t4", "t5"};
    static const struct {
        const char *type, *values, *attributes;
        int inputs;
    } kinds[] = {{"TensorMove", "", "", 1},
                 {"TensorMove", "", "", 1},
                 {"Transpose", " {1,0}", "", 1},
                 {"ConcatD", "", " concat_dim=0", 2},
                 {"Neg", "", "", 1},
                 {"Sub", "", "", 2}};
    int kind = (int)pick(COUNT_OF(kinds)), rows = pick(3) ? 4 : 2, columns = pick(4) ? 4 : 2;

    // Different states may overlap between calls, but not within one.
    const char *state = buffers[3 + pick(2)];
    text_format(text, ";%s", kinds[kind].type);
    for (int i = 0; i < kinds[kind].inputs; i++) {
        const char *buffer = buffers[pick(COUNT_OF(buffers))];
        add_tensor(text, *buffer == 's' ? state : buffer, *kinds[kind].attributes ? rows / 2 : rows,
                   columns);
    }
    text_format(text, "%s >", kinds[kind].values);
    if (*kinds[kind].values)
        SWAP(rows, columns);
    const char *buffer = buffers[2 + pick(COUNT_OF(buffers) - 2)];
    add_tensor(text, *buffer == 's' ? state : buffer, rows, columns);
    text_add(text, kinds[kind].attributes);
}

// A copy of a whole matrix, or a scatter into one, by indices that are in range.
static void add_random_update(Text *text) {
    static const char *const buffers[] = {"s", "e", "e", "e2", "t", "t", "t2", "t3"};
    const char *a = buffers[pick(COUNT_OF(buffers))], *b = buffers[pick(COUNT_OF(buffers))];
    if (pick(3))
        text_format(text, ";TensorMove %s[16]@int32 > %s[16]@int32", a, b);
    else
        text_format(text, ";InplaceIndexPut %s[8,2]@int32 %s[3,2]@int32 {1} x2[3]@int64 >", a, b);
}

static void check_hazards(uint64_t seed) {
    Text text = {0};
    text_add(&text, "Neg s[16]@int32 > y2[16]@int32");
    for (int calls = 0; calls < 16;) {
        size_t size = text.size;
        if (seed % 2 && pick(4))
            add_random_update(&text);
        else
            add_random_call(&text);
        Graph graph = graph_from(text.bytes);
        Error error;
        if (graph_check(&graph, fallback_level(), &error))
            calls++;
        else
            text_truncate(&text, size);
        graph_free(&graph);
    }

    Switches switches = without_fusion();
    if (pick(2)) {
        switches.off = (uint64_t)pick(1 << pass_count);
        switches.off &= (uint64_t)pick(1 << pass_count); // each pass, one time in four
    }
    Graph graph = optimised_with(text.bytes, switches, pick(2));
    check_plan(seed, &graph);
    graph_free(&graph);
    text_free(&text);
}

TEST(any_set_of_passes_keeps_the_results) {
    for_seeds(500, check_hazards);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regions_agree_with_their_elements),
        cmocka_unit_test(the_plan_keeps_live_buffers_apart_in_little_memory),
        cmocka_unit_test(any_set_of_passes_keeps_the_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
