#include "analysis/compare/ge_fx.h"

#include "base/interrupt.h"
#include "formats/tensor/dump.h"
#include "formats/tensor/npy.h"

#include <inttypes.h>
#include <string.h>

// The folder of one call of a graph, in either dump. It is read from the whole path, since a tree's
// root may be anywhere above it, or the folder itself.
typedef struct {
    const char *rank, *token; // as the folders are named; the first may be empty
    const char *parent;       // the path of the folder above
} Token;

enum { FIRST_INPUT = -1 }; // in place of the number of a result

// An output of a node, or its first input.
typedef struct {
    const TensorFile *file;
    bool is_used;
} Reference;

typedef struct {
    Comparison *comparison;
    const Thresholds *thresholds;
    bool fx_is_a;
    Map tokens;     // by their paths
    Map maps;       // by their paths; one that cannot be read has no graph
    Map references; // by reference_place
    Arena arena;
} Matching;

static Token token_at(const char *folder, Arena *arena) {
    char *real = realpath(folder, NULL), *parent = path_parent(real ? real : folder);
    Token token = {"", arena_string(arena, path_name(real ? real : folder)),
                   arena_string(arena, parent)};

    Strings names = {0};
    strings_split(&names, parent, "/");
    for (size_t i = 0; i < names.count; i++)
        if (strstr(names.items[i], "_global_rank"))
            token.rank = arena_string(arena, names.items[i]);
    strings_free(&names);
    free(parent);
    free(real);
    return token;
}

static const Token *token_of(Matching *matching, const TensorFile *file) {
    char *folder = path_parent(file->path);
    void **place = map_place(&matching->tokens, folder, strlen(folder));
    if (!*place) {
        Token token = token_at(folder, &matching->arena);
        *place = arena_copy(&matching->arena, &token, sizeof token);
    }
    free(folder);
    return *place;
}

// The graph's name in `gm_<time>_<graph>_dump`, or NULL. The caller frees it.
static char *graph_of(const Token *token) {
    const char *name = path_name(token->parent), *suffix = "_dump";
    if (!string_starts_with(name, "gm_") || !string_ends_with(name, suffix))
        return NULL;
    const char *start = strchr(name + strlen("gm_"), '_'), *end = strrchr(name, '_');
    return start && start < end ? string_format("%.*s", (int)(end - start - 1), start + 1) : NULL;
}

static bool is_mapped(Matching *matching, const TensorFile *file) {
    char *path = path_join(token_of(matching, file)->parent, FX_MAP_NAME);
    bool exists = file_exists(path);
    free(path);
    return exists;
}

static bool are_ge_and_fx(const TensorTree *ge, const TensorTree *fx) {
    if (ge->is_single_file || ge->files.count == 0 || fx->files.count == 0)
        return false;
    for (size_t i = 0; i < fx->files.count; i++)
        if (!fx->files.items[i].is_array)
            return false;

    Matching scratch = {0};
    const TensorFile *first = ge->files.items;
    char *graph = graph_of(token_of(&scratch, fx->files.items));
    bool are = graph && !first->is_array && is_mapped(&scratch, first);
    free(graph);
    map_free(&scratch.tokens);
    arena_free(&scratch.arena);
    return are;
}

bool ge_fx_applies(const Comparison *comparison) {
    return are_ge_and_fx(&comparison->a, &comparison->b) ||
           are_ge_and_fx(&comparison->b, &comparison->a);
}

static void **reference_place(Matching *matching, const Token *token, const char *graph,
                              const char *node, int64_t result) {
    char *key =
        string_format("%s/%s/%s/%s/%" PRId64, token->rank, graph, token->token, node, result);
    void **place = map_place(&matching->references, key, strlen(key));
    free(key);
    return place;
}

static bool add_reference(Matching *matching, const TensorFile *file, Error *error) {
    TensorSlot slot = file->slot;
    if (slot.element != PLACE_UNKNOWN || (!slot.is_output && slot.index != 0))
        return true;
    matching->comparison->coverage.fx_only += slot.is_output;
    const Token *token = token_of(matching, file);
    char *graph = graph_of(token);
    if (!graph)
        return true;

    int64_t result = slot.is_output ? slot.index : FIRST_INPUT;
    void **place = reference_place(matching, token, graph, file->name, result);
    free(graph);
    const Reference *rival = *place;
    if (rival)
        return error_set(
            error, ERROR_USAGE,
            "%s and %s are from different runs; dump each run into a folder of its own",
            token_of(matching, rival->file)->parent, token->parent);
    *place = arena_copy(&matching->arena, &(Reference){file}, sizeof(Reference));
    return true;
}

// NULL if it cannot be read, which is noted once.
static const FxMap *map_of(Matching *matching, const Token *token) {
    Comparison *comparison = matching->comparison;
    void **place = map_place(&matching->maps, token->parent, strlen(token->parent));
    if (!*place) {
        FxMap map;
        Error error;
        char *path = path_join(token->parent, FX_MAP_NAME);
        if (!fx_map_load(path, &map, &error)) {
            strings_add(&comparison->problems, error.message);
            map.graph = NULL;
        }
        free(path);
        ARRAY_PUSH(&comparison->maps, map);
        *place = arena_copy(&matching->arena, &map, sizeof map);
    }
    const FxMap *map = *place;
    return map->graph ? map : NULL;
}

// One side of an output's comparison.
typedef struct {
    const TensorFile *file; // NULL if there is none
    StoredTensor tensor;
    const char *description;
    Layout selection;
} Side;

static bool select_elements(Side *side, const FxElements *elements, Integers extents,
                            Error *error) {
    StoredTensor *tensor = &side->tensor;
    uint64_t count;
    if (tensor->column_major || !shape_count_elements(tensor->shape, &count) ||
        !fx_elements_fit(elements, extents, count))
        return error_set(error, ERROR_INVALID, "%s: not laid out as " FX_MAP_NAME " says",
                         side->file->path);

    tensor->position += (uint64_t)elements->offset * (uint64_t)dtype_size(tensor->dtype);
    side->selection = (Layout){.rank = extents.count, .cell = 1};
    for (size_t i = 0; i < extents.count; i++)
        side->selection.axes[i] =
            (LayoutAxis){(uint64_t)extents.items[i], (uint64_t)elements->strides.items[i], 1};
    return true;
}

static TensorSource source_of(const Side *side) {
    return (TensorSource){side->file->path, &side->tensor, &side->selection};
}

static Deviation measure(Matching *matching, const FxOutput *output, Side *kernel, Side *fx) {
    Comparison *comparison = matching->comparison;
    Error error;
    if (!npy_read(fx->file->path, &matching->arena, &fx->tensor, &error))
        return findings_unreadable(comparison, &error);
    fx->description = findings_describe(&fx->tensor, &comparison->arena);
    if (!integers_equal(fx->tensor.shape, output->shape))
        return (Deviation){VERDICT_UNPAIRED, "the FX dump is of a call with other sizes"};

    Deviation deviation;
    if (!select_elements(kernel, &output->kernel, output->extents, &error) ||
        !select_elements(fx, &output->fx, output->extents, &error) ||
        !deviation_measure(source_of(kernel), source_of(fx), matching->thresholds, &deviation,
                           &error))
        return findings_unreadable(comparison, &error);
    return deviation;
}

static void add_finding(Matching *matching, Finding finding, const Side *kernel, const Side *fx) {
    const Side *a = matching->fx_is_a ? fx : kernel, *b = matching->fx_is_a ? kernel : fx;
    finding.files = (FilePair){a->file, b->file};
    finding.description_a = a->description;
    finding.description_b = b->description;
    findings_add(matching->comparison, finding);
}

// A launch, and what its map says of it.
typedef struct {
    const TensorFile *file;
    const Token *token;
    const FxMap *map;
    const FxKernel *kernel;
    TensorDump dump;
} Launch;

static const TensorFile *take_reference(Matching *matching, const Launch *launch,
                                        const FxOutput *output) {
    Reference *reference = *reference_place(matching, launch->token, launch->map->graph,
                                            output->node->name, output->result);
    if (!reference)
        return NULL;
    matching->comparison->coverage.fx_only -= !reference->is_used;
    reference->is_used = true;
    return reference->file;
}

// Whether the result adds up the elements of the node's first input, as a bias's gradient does.
static bool is_sum(const TensorFile *file) {
    if (string_equal(file->type, "aten.convolution_backward.default"))
        return file->slot.index == 2;
    return string_starts_with(file->type, "aten.sum.");
}

// 0 if it cannot be read.
static double norm_of(Matching *matching, const TensorFile *file) {
    StoredTensor tensor;
    TensorSource source = {file->path, &tensor};
    Deviation itself;
    Error error;
    if (!npy_read(file->path, &matching->arena, &tensor, &error) ||
        !deviation_measure(source, source, matching->thresholds, &itself, &error))
        return 0;
    return itself.metrics.norm;
}

// A generous bound on the error of a sum, relative to the norm of its terms.
static double rounding_of(Dtype dtype) {
    switch (dtype) {
    case DTYPE_BFLOAT16: return 0x1p-6;
    case DTYPE_FLOAT16: return 0x1p-9;
    case DTYPE_FLOAT: return 0x1p-16;
    case DTYPE_DOUBLE: return 0x1p-45;
    default: return 0;
    }
}

// Some sums are zero in theory, like the gradient of a bias before a softmax or a batch norm. Both
// sides then hold only their own rounding, which is far below the terms, and never agree.
static bool is_only_rounding(Matching *matching, const Launch *launch, const Side *kernel,
                             const TensorFile *fx, const Metrics *metrics) {
    if (thresholds_are_set(matching->thresholds) || !is_sum(fx))
        return false;
    const Reference *terms =
        *reference_place(matching, launch->token, launch->map->graph, fx->name, FIRST_INPUT);
    if (!terms || metrics->nan_mismatches + metrics->infinity_mismatches > 0)
        return false;

    double noise = rounding_of(kernel->tensor.dtype) * norm_of(matching, terms->file);
    return metrics->norm < noise && metrics->absolute < noise;
}

// Returns whether it was measured.
static bool compare_output(Matching *matching, const Launch *launch, const FxOutput *output) {
    Side kernel = {launch->file}, fx = {0};
    bool is_dumped = (uint64_t)output->index < launch->dump.output_count;
    if (is_dumped) {
        kernel.tensor = launch->dump.outputs[output->index];
        kernel.description = findings_describe(&kernel.tensor, &matching->comparison->arena);
    }
    if (is_dumped && output->node)
        fx.file = take_reference(matching, launch, output);

    Deviation deviation = {VERDICT_SKIPPED};
    if (!is_dumped)
        deviation.reason = "not in the GE dump";
    else if (!output->node)
        deviation.reason = "an intermediate, which no FX node gives";
    else if (!fx.file)
        deviation.reason = "not in the FX dump";
    else
        deviation = measure(matching, output, &kernel, &fx);

    if (deviation.verdict == VERDICT_FAILED && fx.file &&
        is_only_rounding(matching, launch, &kernel, fx.file, &deviation.metrics))
        deviation = (Deviation){VERDICT_SKIPPED, "a sum that cancels, and leaves only rounding"};

    Finding finding = {.name = launch->kernel->name,
                       .has_slot = true,
                       .slot = {true, output->index, PLACE_UNKNOWN},
                       .deviation = deviation,
                       .kernel = launch->kernel,
                       .node = output->node};
    add_finding(matching, finding, &kernel, &fx);
    return deviation.measured;
}

static bool read_launch(Launch *launch, Arena *arena, Error *error) {
    const TensorFile *file = launch->file;
    if (!tensor_dump_read(file->path, arena, &launch->dump, error))
        return false;
    launch->kernel = fx_map_find(launch->map, file->stream, file->task);
    if (launch->kernel && launch->dump.name &&
        string_equal(launch->kernel->name, launch->dump.name))
        return true;
    return error_set(error, ERROR_INVALID, "%s: " FX_MAP_NAME " has no such kernel", file->path);
}

static void compare_launch(Matching *matching, const TensorFile *file) {
    Comparison *comparison = matching->comparison;
    Launch launch = {file, token_of(matching, file)};
    launch.map = map_of(matching, launch.token);
    comparison->coverage.kernels++;

    Arena scratch = {0};
    Error error;
    if (launch.map && read_launch(&launch, &scratch, &error)) {
        bool is_compared = false;
        for (size_t i = 0; i < launch.kernel->output_count; i++)
            is_compared |= compare_output(matching, &launch, &launch.kernel->outputs[i]);
        comparison->coverage.compared += is_compared;
    } else {
        Finding finding = {.name = file->name,
                           .deviation = {VERDICT_UNREADABLE, FX_MAP_NAME " cannot be read"}};
        if (launch.map)
            finding.deviation = findings_unreadable(comparison, &error);
        add_finding(matching, finding, &(Side){file}, &(Side){0});
    }
    arena_free(&scratch);
}

bool ge_fx_compare(Comparison *comparison, const Thresholds *thresholds, Error *error) {
    Matching matching = {comparison, thresholds, comparison->a.files.items->is_array};
    const TensorTree *fx = matching.fx_is_a ? &comparison->a : &comparison->b;
    const TensorTree *ge = matching.fx_is_a ? &comparison->b : &comparison->a;

    bool ok = true;
    for (size_t i = 0; ok && i < fx->files.count; i++)
        ok = add_reference(&matching, &fx->files.items[i], error);
    for (size_t i = 0; ok && i < ge->files.count && !interrupt_pending(); i++)
        if (!ge->files.items[i].is_array)
            compare_launch(&matching, &ge->files.items[i]);

    map_free(&matching.tokens);
    map_free(&matching.maps);
    map_free(&matching.references);
    arena_free(&matching.arena);
    return ok && interrupt_check(error);
}
