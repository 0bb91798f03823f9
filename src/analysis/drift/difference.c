#include "analysis/drift/difference.h"

#include "analysis/drift/key_prose.h"
#include "base/map.h"
#include "call/key.h"
#include "ops/describe.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

// What a change adds to the distance, the first time that it shows.
#define COST_MODE 0.4
#define COST_DIM 1.0
#define COST_VALUE 1.5
#define COST_TYPE 2.0
#define COST_STRUCTURE 3.0

enum { MOST_CAUSES = 16 };

typedef void Describer(Span field, const void *context, Text *text);

typedef struct {
    const Call *call;
    double distance;
    uint64_t causes[MOST_CAUSES]; // hashed
    size_t cause_count;
    DimChange dims[MOST_CAUSES];
    size_t dim_count;

    // Only for describing.
    Text *details;
    Strings cause_texts;
    const char *subject; // the tensor in hand
} Difference;

static bool is_new_cause(Difference *difference, uint64_t cause) {
    for (size_t i = 0; i < difference->cause_count; i++)
        if (difference->causes[i] == cause)
            return false;
    if (difference->cause_count < MOST_CAUSES)
        difference->causes[difference->cause_count++] = cause;
    return true;
}

typedef struct {
    const char *what;
    double cost;      // 0 if it only follows from another change
    bool vague_cause; // the values are too particular for other calls to share
    Describer *describe;
    const void *context;
} Aspect;

static void compare(Difference *difference, Span before, Span after, Aspect aspect) {
    if (spans_equal(before, after))
        return;
    uint64_t cause = map_hash(aspect.what, strlen(aspect.what));
    if (!aspect.vague_cause)
        cause += 3 * map_hash(before.bytes, before.size) + 5 * map_hash(after.bytes, after.size);
    bool is_cause = aspect.cost > 0 && is_new_cause(difference, cause);
    difference->distance += is_cause ? aspect.cost : 0.001;
    if (!difference->details)
        return;
    Text change = {0};
    text_format(&change, "%s ", aspect.what);
    aspect.describe(before, aspect.context, &change);
    text_add(&change, " -> ");
    aspect.describe(after, aspect.context, &change);
    text_format(difference->details, "%s%s%s%s", difference->details->size ? ", " : "",
                difference->subject, *difference->subject ? " " : "", change.bytes);
    if (is_cause && aspect.vague_cause)
        strings_format(&difference->cause_texts, "other %s", aspect.what);
    else if (is_cause)
        strings_add(&difference->cause_texts, change.bytes);
    text_free(&change);
}

static void as_text(Span field, const void *context, Text *text) {
    (void)context;
    text_format(text, "%.*s", field.size ? (int)field.size : 4, field.size ? field.bytes : "none");
}

static void as_dtype(Span field, const void *context, Text *text) {
    (void)context;
    key_describe_dtype(field, text);
}

static void as_format(Span field, const void *context, Text *text) {
    (void)context;
    key_describe_format(field, text);
}

static void add_scalar(uint64_t bits, AttributeKind kind, Text *text) {
    float single;
    memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
    if (kind == ATTRIBUTE_FLOAT || kind == ATTRIBUTE_DOUBLE)
        text_format(text, "%.7g", kind == ATTRIBUTE_FLOAT ? single : real_from_bits((int64_t)bits));
    else if (kind == ATTRIBUTE_BOOL && bits <= 1)
        text_add(text, bits ? "true" : "false");
    else
        text_format(text, "%" PRId64, (int64_t)bits);
}

// Rewrites each hex number, and keeps the brackets and commas.
static void add_scalars(Span field, AttributeKind kind, Text *text) {
    for (uint64_t number; field.size > 0;) {
        if (isxdigit((unsigned char)*field.bytes) && key_next_number(&field, &number)) {
            add_scalar(number, kind, text);
        } else if (field.size > 0) {
            text_append(text, field.bytes++, 1);
            field.size--;
        }
    }
}

static void as_offset(Span field, const void *context, Text *text) {
    uint64_t number;
    if (key_next_number(&field, &number))
        text_format(text, "%" PRIu64, number);
    else
        as_text((Span){0}, context, text);
}

// `context` is the tensor whose constants these are, or NULL.
static void as_numbers(Span field, const void *context, Text *text) {
    const Tensor *tensor = context;
    int size = tensor ? dtype_size(tensor->dtype) : 8;
    if (field.size == 0)
        as_text(field, NULL, text);
    else if (tensor && dtype_is_float(tensor->dtype))
        add_scalars(field, size == 8 ? ATTRIBUTE_DOUBLE : ATTRIBUTE_FLOAT, text);
    else
        key_describe_numbers(field, tensor && dtype_is_unsigned(tensor->dtype) ? 0 : size, text);
}

// `context` is the call's attribute. A key holds a string backwards.
static void as_attribute(Span field, const void *context, Text *text) {
    const Attribute *attribute = context;
    if (attribute->kind != ATTRIBUTE_STRING) {
        if (field.size == 0)
            as_text(field, NULL, text);
        add_scalars(field, attribute->kind, text);
        return;
    }
    uint64_t number;
    text_add(text, "\"");
    for (size_t end = field.size; end >= 2; end -= 2)
        if (key_next_number(&(Span){field.bytes + end - 2, 2}, &number) && number != 0)
            text_append(text, &(char){(char)number}, 1);
    text_add(text, "\"");
}

static void as_expression(Span field, const void *context, Text *text) {
    ARRAY(int64_t) words = {0};
    Span rest = field;
    for (uint64_t number; key_next_number(&rest, &number);)
        ARRAY_PUSH(&words, (int64_t)number);
    if (!operator_describe_expression((Integers){words.items, words.count}, text))
        as_attribute(field, context, text);
    free(words.items);
}

// Dims that scale alike have one cause, as a batch size and its product with a number of heads do.
static void note_dim(Difference *difference, uint64_t before, uint64_t after) {
    for (size_t i = 0; i < difference->dim_count; i++) {
        DimChange *known = &difference->dims[i];
        if (before * known->after != after * known->before)
            continue;
        if (after < known->after)
            *known = (DimChange){before, after};
        return;
    }
    difference->distance += COST_DIM + 0.01 * fabs(log(((double)after + 1) / ((double)before + 1)));
    if (difference->dim_count < MOST_CAUSES)
        difference->dims[difference->dim_count++] = (DimChange){before, after};
}

static size_t count_numbers(Span numbers) {
    size_t count = 0;
    for (uint64_t number; key_next_number(&numbers, &number);)
        count++;
    return count;
}

static void compare_shapes(Difference *difference, Span before, Span after) {
    bool same_rank = count_numbers(before) == count_numbers(after);
    compare(difference, before, after,
            (Aspect){"shape", same_rank ? 0 : COST_STRUCTURE, true, as_numbers});
    uint64_t was, is;
    while (same_rank && key_next_number(&before, &was) && key_next_number(&after, &is))
        if (was != is)
            note_dim(difference, was, is);
}

static void compare_tensors(Difference *difference, Span before, Span after, const Tensor *tensor) {
    TensorFields old, new;
    bool was = tensor_fields_parse(before, &old), is = tensor_fields_parse(after, &new);
    if (!was || !is) {
        compare(difference, span_of(was ? "given" : "absent"), span_of(is ? "given" : "absent"),
                (Aspect){"tensor", COST_STRUCTURE, false, as_text});
        return;
    }
    compare(difference, old.dtype, new.dtype, (Aspect){"dtype", COST_TYPE, false, as_dtype});
    compare(difference, old.format, new.format, (Aspect){"format", COST_TYPE, false, as_format});
    if (!spans_equal(old.shape, new.shape))
        compare_shapes(difference, old.shape, new.shape);
    // A kernel without strides serves any, and strides follow a shape.
    if (old.stride.size > 0 && spans_equal(old.shape, new.shape))
        compare(difference, old.stride, new.stride,
                (Aspect){"strides", COST_VALUE, true, as_numbers});
    if (old.stride.size > 0 && new.stride.size > 0)
        compare(difference, old.offset, new.offset,
                (Aspect){"offset", COST_VALUE, true, as_offset});
    compare(difference, old.values, new.values,
            (Aspect){.what = "values",
                     .cost = difference->dim_count > 0 ? 0 : COST_VALUE,
                     .vague_cause = true,
                     .describe = as_numbers,
                     .context = tensor});
}

static char *tensor_label(const Call *call, size_t place, size_t member) {
    const Slot *slot = &call->slots[place];
    const char *name = member < slot->count ? slot->tensors[member].name : NULL;
    bool is_input = place < call->input_count;
    Text label = {0};
    if (name && *name)
        text_add(&label, name);
    else
        text_format(&label, "%s %zu", is_input ? "input" : "output",
                    is_input ? place : place - call->input_count);
    if (slot->is_list)
        text_format(&label, "[%zu]", member);
    return text_release(&label);
}

static void compare_slots(Difference *difference, Span before, Span after, size_t place) {
    const Slot *slot = &difference->call->slots[place];
    for (size_t member = 0; before.bytes || after.bytes; member++) {
        char *label = difference->details ? tensor_label(difference->call, place, member) : NULL;
        Span old = span_next(&before, ';'), new = span_next(&after, ';');
        difference->subject = label;
        if (!spans_equal(old, new))
            compare_tensors(difference, old, new,
                            member < slot->count ? &slot->tensors[member] : NULL);
        difference->subject = "";
        free(label);
    }
}

// The digit after `label` in a key's modes, as a word.
static Span mode_word(Span modes, const char *label, const char *const words[3]) {
    const char *at = modes.size > 0 ? memmem(modes.bytes, modes.size, label, 2) : NULL;
    bool known = at && at + 2 < modes.bytes + modes.size && at[2] >= '0' && at[2] <= '2';
    return span_of(words[known ? at[2] - '0' : 0]);
}

static void compare_modes(Difference *difference, Span before, Span after, bool serves_twin) {
    static const char *const truths[] = {"false", "true", "true"};
    static const char *const modes[] = {"default", "high_performance", "high_precision"};
    if (!serves_twin)
        compare(difference, mode_word(before, "d=", truths), mode_word(after, "d=", truths),
                (Aspect){"deterministic", COST_MODE, false, as_text});
    compare(difference, mode_word(before, "p=", modes), mode_word(after, "p=", modes),
            (Aspect){"impl_mode", COST_MODE, false, as_text});
}

static void compare_platforms(Difference *difference, const char *suffix) {
    KeyPlatform old = key_platform_parse(suffix), new = key_platform_of(difference->call);
    const char *names[] = {"deterministic_level", "cube cores", "vector cores"};
    const int64_t numbers[][2] = {{old.level, new.level},
                                  {old.cube_cores, new.cube_cores},
                                  {old.vector_cores, new.vector_cores}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i][0] < 0 || numbers[i][1] < 0 || numbers[i][0] == numbers[i][1])
            continue;
        char *before = string_format("%" PRId64, numbers[i][0]),
             *after = string_format("%" PRId64, numbers[i][1]);
        compare(difference, span_of(before), span_of(after),
                (Aspect){names[i], COST_MODE, false, as_text});
        free(after);
        free(before);
    }
}

static void compare_keys(Difference *difference, const char *key, const BaselineEntry *kernel,
                         double bound) {
    const Call *call = difference->call;
    KeyFields built = key_fields(kernel->key), wanted = key_fields(key);
    if (!spans_equal(built.modes, wanted.modes))
        compare_modes(difference, built.modes, wanted.modes, kernel->serves_twin);

    Span before = built.parameters, after = wanted.parameters;
    for (size_t i = 0; (before.bytes || after.bytes) && difference->distance < bound; i++) {
        Span old = span_next(&before, '/'), new = span_next(&after, '/');
        size_t number = i - call_slot_count(call);
        const Attribute *attribute =
            number < call->attribute_count ? &call->attributes[number] : NULL;
        if (spans_equal(old, new))
            continue;
        if (i < call_slot_count(call))
            compare_slots(difference, old, new, i);
        else if (attribute)
            compare(difference, old, new,
                    (Aspect){.what = *attribute->name ? attribute->name : "attribute",
                             .cost = COST_VALUE,
                             .vague_cause = false,
                             .describe = operator_expression_role(call, number) ? as_expression
                                                                                : as_attribute,
                             .context = attribute});
        else
            compare(difference, old, new, (Aspect){"parameters", COST_STRUCTURE, true, as_text});
    }
    if (kernel->matching == MATCH_KEY_BYTES && difference->distance < bound)
        compare_platforms(difference, kernel->platform);
}

double difference_measure(const Call *call, const char *key, const BaselineEntry *kernel,
                          double bound) {
    Difference difference = {call, .subject = ""};
    compare_keys(&difference, key, kernel, bound);
    return difference.distance;
}

DimChange difference_describe(const Call *call, const char *key, const BaselineEntry *kernel,
                              Text *details, Text *cause) {
    Difference difference = {call, .details = details, .subject = ""};
    compare_keys(&difference, key, kernel, INFINITY);
    for (size_t i = 0; i < difference.dim_count; i++)
        strings_format(&difference.cause_texts, "dim %" PRIu64 " -> %" PRIu64,
                       difference.dims[i].before, difference.dims[i].after);
    strings_sort(&difference.cause_texts);
    strings_join(&difference.cause_texts, ", ", cause);
    if (cause->size == 0)
        text_add(cause, "another spelling of the key");
    if (details->size == 0)
        text_format(details, "key %s -> %s", kernel->key, key);
    bool is_one_dim = difference.dim_count == 1 && difference.cause_texts.count == 1;
    strings_free(&difference.cause_texts);
    return is_one_dim ? difference.dims[0] : (DimChange){0};
}
