#include "analysis/compare/comparison.h"

#include "analysis/compare/ge_fx.h"
#include "base/interrupt.h"
#include "formats/tensor/dump.h"
#include "formats/tensor/npy.h"

// The tensors of one file. Empty for a file that the run lacks.
typedef struct {
    const TensorFile *file;
    TensorDump dump;
    StoredTensor array;
} Contents;

typedef struct {
    Comparison *comparison;
    const Thresholds *thresholds;
    Contents a, b;
} Launch;

static bool read_contents(Contents *contents, Arena *arena, Error *error) {
    const TensorFile *file = contents->file;
    if (!file)
        return true;
    return file->is_array ? npy_read(file->path, arena, &contents->array, error)
                          : tensor_dump_read(file->path, arena, &contents->dump, error);
}

static bool is_array(const Contents *contents) {
    return contents->file && contents->file->is_array;
}

static size_t count_tensors(const Contents *contents, bool outputs) {
    return outputs ? contents->dump.output_count : contents->dump.input_count;
}

static const StoredTensor *tensor_at(const Contents *contents, TensorSlot slot) {
    if (is_array(contents))
        return &contents->array;
    if ((size_t)slot.index >= count_tensors(contents, slot.is_output))
        return NULL;
    return (slot.is_output ? contents->dump.outputs : contents->dump.inputs) + slot.index;
}

static bool is_pickle(const Contents *contents) {
    return is_array(contents) && contents->array.dtype == DTYPE_VARIANT;
}

static bool is_none(const Contents *contents) {
    return is_array(contents) && npy_is_none(contents->file->path, &contents->array);
}

// FX also pickles arguments such as a dtype, which nearly every graph would otherwise fail on.
static Deviation refuse_pickle(const Launch *launch, const Deviation *bytes) {
    const Contents *pickle = is_pickle(&launch->a) ? &launch->a : &launch->b;
    if (bytes->verdict == VERDICT_PASSED && !pickle->file->slot.is_output &&
        pickle->array.shape.count == 0)
        return (Deviation){VERDICT_SKIPPED, "the same pickled object, which is not read"};
    Error error;
    error_record(&error, ERROR_UNSUPPORTED, "%s: an array of pickled objects, which is never read",
                 pickle->file->path);
    return findings_unreadable(launch->comparison, &error);
}

static Deviation measure(const Launch *launch, const StoredTensor *a, const StoredTensor *b) {
    if (!a || !b)
        return (Deviation){VERDICT_UNPAIRED, a ? "only in A" : "only in B"};
    bool none_a = is_none(&launch->a), none_b = is_none(&launch->b);
    if (none_a && none_b) {
        launch->comparison->none_count++;
        return (Deviation){VERDICT_SKIPPED, "None in both"};
    }
    if (none_a || none_b)
        return (Deviation){VERDICT_FAILED, none_a ? "None only in A" : "None only in B"};

    Deviation deviation;
    Error error;
    if (!deviation_measure((TensorSource){launch->a.file->path, a},
                           (TensorSource){launch->b.file->path, b}, launch->thresholds, &deviation,
                           &error))
        return findings_unreadable(launch->comparison, &error);
    return is_pickle(&launch->a) || is_pickle(&launch->b) ? refuse_pickle(launch, &deviation)
                                                          : deviation;
}

static void compare_slot(const Launch *launch, Finding finding, TensorSlot slot) {
    const StoredTensor *a = tensor_at(&launch->a, slot), *b = tensor_at(&launch->b, slot);
    finding.has_slot = true;
    finding.slot = slot;
    finding.description_a = findings_describe(a, &launch->comparison->arena);
    finding.description_b = findings_describe(b, &launch->comparison->arena);
    finding.deviation = measure(launch, a, b);
    findings_add(launch->comparison, finding);
}

// An array set against a kernel data dump stands for the one tensor that its name gives.
static void compare_slots(const Launch *launch, Finding finding) {
    const char *name = launch->a.dump.name ? launch->a.dump.name : launch->b.dump.name;
    if (name && *name)
        finding.name = arena_string(&launch->comparison->arena, name);
    if (is_array(&launch->a) || is_array(&launch->b)) {
        compare_slot(launch, finding, (is_array(&launch->a) ? launch->a : launch->b).file->slot);
        return;
    }
    for (int outputs = 0; outputs <= 1; outputs++) {
        size_t count = MAX(count_tensors(&launch->a, outputs), count_tensors(&launch->b, outputs));
        for (size_t i = 0; i < count; i++)
            compare_slot(launch, finding, (TensorSlot){outputs, (int64_t)i, PLACE_UNKNOWN});
    }
}

static void compare_files(Comparison *comparison, FilePair files, const Thresholds *thresholds) {
    Launch launch = {comparison, thresholds, {files.a}, {files.b}};
    Finding finding = {files};
    finding.name = finding_file(&finding)->name;
    Arena scratch = {0};
    Error error;
    if (!read_contents(&launch.b, &scratch, &error))
        finding.deviation = findings_unreadable(comparison, &error);
    if (!read_contents(&launch.a, &scratch, &error))
        finding.deviation = findings_unreadable(comparison, &error);
    if (finding.deviation.verdict == VERDICT_UNREADABLE)
        findings_add(comparison, finding);
    else
        compare_slots(&launch, finding);
    arena_free(&scratch);
}

static bool find_tree(const char *root, TensorTree *tree, Strings *problems, Error *error) {
    if (!tensor_tree_find(root, tree, error))
        return false;
    for (size_t i = 0; i < tree->walk.problems.count; i++)
        strings_add(problems, tree->walk.problems.items[i]);
    return true;
}

bool comparison_run(const char *a, const char *b, const Thresholds *thresholds,
                    Comparison *comparison, Error *error) {
    *comparison = (Comparison){0};
    if (!find_tree(a, &comparison->a, &comparison->problems, error) ||
        !find_tree(b, &comparison->b, &comparison->problems, error))
        return false;
    if (comparison->a.is_single_file != comparison->b.is_single_file)
        return error_set(error, ERROR_USAGE, "%s and %s: give two files or two folders", a, b);
    if (comparison->a.files.count + comparison->b.files.count + comparison->problems.count == 0)
        return error_set(error, ERROR_USAGE, "there are no tensor dumps in %s or in %s", a, b);
    if (ge_fx_applies(comparison))
        return ge_fx_compare(comparison, thresholds, error);

    FilePairs pairs = pairing_find(&comparison->a, &comparison->b);
    for (size_t i = 0; i < pairs.count && !interrupt_pending(); i++)
        compare_files(comparison, pairs.items[i], thresholds);
    free(pairs.items);
    return interrupt_check(error);
}

const Finding *comparison_first_divergence(const Comparison *comparison) {
    for (size_t i = 0; i < comparison->findings.count; i++)
        if (comparison->findings.items[i].deviation.verdict == VERDICT_FAILED)
            return &comparison->findings.items[i];
    return NULL;
}

bool comparison_passed(const Comparison *comparison) {
    const size_t *counts = comparison->counts;
    return counts[VERDICT_PASSED] + comparison->none_count > 0 && comparison->problems.count == 0 &&
           counts[VERDICT_FAILED] + counts[VERDICT_UNPAIRED] == 0;
}

void comparison_free(Comparison *comparison) {
    free(comparison->findings.items);
    for (size_t i = 0; i < comparison->maps.count; i++)
        fx_map_free(&comparison->maps.items[i]);
    free(comparison->maps.items);
    strings_free(&comparison->problems);
    tensor_tree_free(&comparison->a);
    tensor_tree_free(&comparison->b);
    arena_free(&comparison->arena);
}
