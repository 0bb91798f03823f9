#include "formats/profile/signature.h"

#include "base/units.h"
#include "formats/profile/members.h"
#include "formats/profile/names.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

bool cell_is_missing(const char *cell) {
    return !cell || !*cell || strcasecmp(cell, "N/A") == 0 || string_equal(cell, "NA") ||
           string_equal(cell, "#N/A");
}

static char *unquote(char *cell) {
    cell += strspn(cell, "\"' \t");
    for (size_t size = strlen(cell); size > 0 && strchr("\"' \t", cell[size - 1]);)
        cell[--size] = '\0';
    return cell;
}

// Drops a prefix such as `DT_`, MindSpore's closing `_`, and a sub-format.
static char *bare_word(char *word, const char *prefix) {
    word = unquote(word);
    word += strncasecmp(word, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    size_t size = strcspn(word, ":");
    word[size - (size > 0 && word[size - 1] == '_')] = '\0';
    return word;
}

static const char *read_dtype(char *word) {
    word = bare_word(word, "DT_");
    for (char *at = word; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    Dtype dtype;
    return dtype_parse(word, &dtype)       ? dtype_name(dtype)
           : isalpha((unsigned char)*word) ? word
                                           : NULL;
}

static const char *read_format(char *word) {
    word = bare_word(word, "FORMAT_");
    Format format;
    if (strncasecmp(word, "DEFAULT", strlen("DEFAULT")) == 0)
        return "ND";
    if (string_equal(word, "FRAC_NZ"))
        return "FRACTAL_NZ";
    if (string_equal(word, "FRAC_Z") || string_equal(word, "FracZ"))
        return "FRACTAL_Z";
    if (format_parse(word, &format) ||
        (isdigit((unsigned char)*word) && format_from_number(strtoll(word, NULL, 10), &format)))
        return format_name(format);
    return *word ? word : NULL;
}

// `4.09610E+07`, with either decimal mark.
static bool read_rounded(char *slot, int64_t *dim) {
    char *comma = strchr(slot, ',');
    if (comma)
        *comma = '.';
    double number;
    const char *rest = units_parse_number(slot, &number);
    if (!rest || *rest)
        return false;
    while (number > 1e18)
        number /= 10;
    *dim = (int64_t)(number + 0.5);
    return true;
}

// A spreadsheet writes `4096,1024` as `4096.1024`, and `4096` as `4096.0`.
static bool read_shape(char *slot, Integers *shape, Arena *arena) {
    int64_t dims[CALL_HIGHEST_RANK];
    size_t rank = 0;
    if (strpbrk(slot, "eE")) {
        if (!read_rounded(slot, &dims[rank++]))
            return false;
        slot += strlen(slot);
    }
    for (char *end; *(slot += strspn(slot, ",. \"")); slot = end) {
        int64_t dim = strtoll(slot, &end, 10);
        if (end == slot || rank == CALL_HIGHEST_RANK)
            return false;
        // No dim starts with 0, so `024` is a group of digits, as in `40,961,024`.
        if (*slot == '0' && end - slot == 3 && rank > 0 && slot[-1] != '.' && dims[rank - 1] > 0 &&
            dims[rank - 1] < INT32_MAX)
            dims[rank - 1] = dims[rank - 1] * 1000 + dim;
        else if (dim != 0)
            dims[rank++] = dim;
    }
    *shape = (Integers){arena_copy(arena, dims, rank * sizeof *dims), rank};
    return true;
}

static size_t count_slots(const char *list) {
    size_t count = list != NULL;
    for (; list && *list; list++)
        count += *list == ';';
    return count;
}

static char *copy_list(const char *cell, Arena *arena) {
    char *list = cell ? unquote(arena_string(arena, cell)) : NULL;
    return cell_is_missing(list) ? NULL : list;
}

static bool read_tensors(const TensorCells *cells, ProfileTensors *tensors, Arena *arena,
                         Error *error) {
    char *shapes = copy_list(cells->shapes, arena), *dtypes = copy_list(cells->dtypes, arena),
         *formats = copy_list(cells->formats, arena);
    // An empty cell of shapes is one scalar.
    bool has_shapes = shapes || (cells->shapes && !strchr(cells->shapes, 'A'));
    size_t count = has_shapes ? MAX(count_slots(shapes), count_slots(dtypes)) : 0;
    *tensors = (ProfileTensors){arena_allocate(arena, count, sizeof(ProfileTensor)), count};
    if (count == 1 && shapes && *cells->shapes != '"')
        tensors->state = strpbrk(shapes, "eE") ? SHAPES_ROUNDED : SHAPES_UNQUOTED;
    for (ProfileTensor *tensor = tensors->items; tensor < tensors->items + count; tensor++) {
        if (shapes && !read_shape(strsep(&shapes, ";"), &tensor->shape, arena))
            return error_set(error, ERROR_INVALID, "%.100s is not a list of shapes", cells->shapes);
        tensor->dtype = dtypes ? read_dtype(strsep(&dtypes, ";")) : NULL;
        tensor->format = formats ? read_format(strsep(&formats, ";")) : NULL;
        tensor->is_absent = tensor->dtype && string_equal(tensor->dtype, "undefined");
        tensors->known |= !tensor->is_absent;
    }
    return true;
}

static void describe_tensors(const ProfileTensors *tensors, Text *text) {
    const char *separator = "";
    for (size_t i = 0; i < tensors->count; i++) {
        const ProfileTensor *tensor = &tensors->items[i];
        text_format(text, "%s%s", separator,
                    tensor->is_absent ? "-"
                    : tensor->dtype   ? tensor->dtype
                                      : "");
        separator = ", ";
        if (tensor->is_absent)
            continue;
        integers_describe(tensor->shape, text);
        if (tensor->format && !string_equal(tensor->format, "ND"))
            text_format(text, " %s", tensor->format);
    }
}

static void describe(const Signature *signature, const KernelCells *cells, Text *text) {
    if (signature->is_benched) {
        text_add(text, cells->call);
        return;
    }

    text_add(text, signature->type);
    if (signature->is_super && signature->first_type)
        text_format(text, " %s..%s", signature->first_type, signature->last_type);
    else if (cells->name_is_symbol && !string_equal(cells->name, signature->type))
        text_format(text, " %s", cells->name);
    if (signature->inputs.known) {
        text_add(text, "(");
        describe_tensors(&signature->inputs, text);
        text_add(text, ")");
    }
    if (signature->outputs.known) {
        text_add(text, " -> ");
        describe_tensors(&signature->outputs, text);
    }
}

static bool core_is(const KernelCells *cells, const char *core) {
    return cells->core && string_equal(cells->core, core);
}

// Only our own runtime's `OP State` tells a hit from a miss.
bool kernel_is_static(const KernelCells *cells) {
    if (core_is(cells, "HOST_CPU") && cells->state)
        return string_equal(cells->state, "static");
    return name_has_static(cells->name) || name_has_static(cells->type);
}

static const char *read_type(const KernelCells *cells, Arena *arena) {
    if (name_is_static(cells->type))
        return name_guess_type(cells->type, arena);
    if (name_is_super(cells->type) || name_is_super(cells->name))
        return SUPER_KERNEL_TYPE;
    if (name_is_static(cells->name) || cell_is_missing(cells->type))
        return name_guess_type(cells->name, arena);
    return cells->type;
}

// A super kernel of one member is that call.
static void read_members(const KernelCells *cells, Signature *signature, Arena *arena) {
    const char *name = name_is_super(cells->name) ? cells->name : cells->type, *first, *last;
    signature->is_super = true;
    if (!name_is_super(name))
        return;

    name_split_super(name, &first, &last, arena);
    signature->first_type = name_guess_type(first, arena);
    signature->last_type = name_guess_type(last, arena);
    if (string_equal(first, last) && *signature->first_type && !members_may_repeat(signature)) {
        signature->type = signature->first_type;
        signature->is_super = false;
    }
}

static bool read_signature(const KernelCells *cells, Signature *signature, Arena *arena,
                           Error *error) {
    if (cell_is_missing(cells->type) && cell_is_missing(cells->name))
        return error_set(error, ERROR_INVALID, "it has neither a type nor a name");
    if (!read_tensors(&cells->inputs, &signature->inputs, arena, error) ||
        !read_tensors(&cells->outputs, &signature->outputs, arena, error))
        return false;

    const char *type = read_type(cells, arena);
    if (!*type)
        type = cell_is_missing(cells->name) ? cells->type : cells->name;
    char *copy = arena_string(arena, type);
    // The types of communications end in `_`, which is lost where they are guessed.
    if (string_starts_with(copy, "hcom_") && string_ends_with(copy, "_"))
        copy[strlen(copy) - 1] = '\0';
    signature->type = copy;
    if (string_equal(copy, SUPER_KERNEL_TYPE))
        read_members(cells, signature, arena);

    signature->is_communication = type_communicates(signature->type) || core_is(cells, "HCCL") ||
                                  core_is(cells, "COMMUNICATION");
    signature->is_off_core =
        core_is(cells, "AI_CPU") || core_is(cells, "DSA_SQE") || core_is(cells, "DVPP");
    signature->is_benched = !cell_is_missing(cells->call);
    return true;
}

// Most cells repeat a signature, so they are read in scratch memory, and again only if they are
// new.
Signature *signature_place(Profile *profile, const KernelCells *cells, Error *error) {
    Signature read = {0};
    Arena scratch = {0};
    Text text = {0};
    void **place = NULL;
    if (read_signature(cells, &read, &scratch, error)) {
        describe(&read, cells, &text);
        place = map_place(&profile->by_text, text.bytes, text.size);
    }
    if (place && !*place && read_signature(cells, &read, &profile->arena, error)) {
        read.text = arena_string(&profile->arena, text.bytes);
        *place = arena_copy(&profile->arena, &read, sizeof read);
        ARRAY_PUSH(&profile->signatures, *place);
        profile->has_shapes |= signature_has_shapes(&read);
        profile->types_guessed |= cell_is_missing(cells->type) && !cells->name_is_symbol &&
                                  !kernel_name_matters(cells->name) && !read.is_communication;
    }
    text_free(&text);
    arena_free(&scratch);
    return place ? *place : NULL;
}

Signature *signature_adopt(Profile *profile, const Signature *model) {
    void **place = map_place(&profile->by_text, model->text, strlen(model->text));
    if (*place)
        return *place;

    Signature *signature = arena_copy(&profile->arena, model, sizeof *model);
    signature->calls = 0;
    signature->microseconds = 0;
    signature->timings = (Timings){0};
    ARRAY_PUSH(&profile->signatures, signature);
    *place = signature;
    return signature;
}
