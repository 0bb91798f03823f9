#include "formats/tensor/name.h"

#include <string.h>

#define DIGITS "0123456789"
enum { SHORTEST_TIME = 13, MICROSECOND_DIGITS = 6 };

static bool is_number(const char *word) {
    return *word && !word[strspn(word, DIGITS)];
}

static bool is_time(const char *word) {
    return is_number(word) && strlen(word) >= SHORTEST_TIME;
}

static int64_t small_number(const char *word) {
    return is_number(word) && !is_time(word) ? strtoll(word, NULL, 10) : PLACE_UNKNOWN;
}

// In two parts, since the 20 digits of an FX time do not fit in 64 bits. Consumes the word.
static void take_time(char *word, TensorFile *file) {
    size_t length = strlen(word);
    char *fraction = word + length - MIN(length, MICROSECOND_DIGITS);
    file->microseconds = strtoull(fraction, NULL, 10);
    *fraction = '\0';
    file->seconds = strtoull(word, NULL, 10);
}

static const char *join_fields(const Strings *fields, size_t first, size_t end, Arena *arena) {
    Text text = {0};
    strings_join(&(Strings){fields->items + first, end - first}, ".", &text);
    const char *joined = arena_string(arena, text_string(&text));
    text_free(&text);
    return joined;
}

// type.name[.number].task[.stream].time[.kind.context.thread.device]
static bool parse_launch(const Strings *fields, size_t count, Arena *arena, TensorFile *file) {
    char **items = fields->items;
    bool sliced = count >= 7 && is_time(items[count - 5]) && is_number(items[count - 1]);
    if (count < 3)
        return false;
    size_t time = count - (sliced ? 5 : 1), numbers = time;
    while (numbers > 2 && is_number(items[numbers - 1]))
        numbers--;
    if (!is_number(items[time]) || (numbers == time && !is_time(items[time])))
        return false;
    file->type = arena_string(arena, items[0]);
    file->name = join_fields(fields, 1, numbers, arena);
    file->task = strtoull(items[time - MIN(time - numbers, 2)], NULL, 10);
    file->stream = time - numbers >= 2 ? strtoull(items[time - 1], NULL, 10) : 0;
    file->thread = sliced ? small_number(items[count - 2]) : 0;
    take_time(items[time], file);
    return true;
}

// node-target.INPUT.i[.j].time, where `role` is the place of INPUT or OUTPUT.
static bool parse_node(const Strings *fields, size_t role, size_t count, Arena *arena,
                       TensorFile *file) {
    size_t numbers = count - role - 1;
    if (numbers != 2 && numbers != 3)
        return false;
    char *node = (char *)join_fields(fields, 0, role, arena), *target = strchrnul(node, '-');
    file->name = node;
    file->type = target + (*target == '-');
    *target = '\0';
    file->slot.element = numbers == 3 ? small_number(fields->items[role + 2]) : PLACE_UNKNOWN;
    take_time(fields->items[count - 1], file);
    return true;
}

// From FX, or from the vendor's converter: <the dump's name>.input.i
static bool parse_array(const Strings *fields, size_t count, Arena *arena, TensorFile *file) {
    size_t first = count;
    while (first > 0 && is_number(fields->items[first - 1]))
        first--;
    if (first < 2 || first == count)
        return false;
    const char *role = fields->items[first - 1];
    file->slot.is_output = strcasecmp(role, "output") == 0;
    file->slot.index = small_number(fields->items[first]);
    if (string_equal(role, "INPUT") || string_equal(role, "OUTPUT"))
        return parse_node(fields, first - 1, count, arena, file);
    return (string_equal(role, "input") || string_equal(role, "output")) &&
           parse_launch(fields, first - 1, arena, file);
}

bool tensor_name_parse(const char *name, Arena *arena, TensorFile *file) {
    Strings fields = {0};
    strings_split(&fields, name, ".");
    TensorFile parsed = *file;
    bool known = file->is_array ? parse_array(&fields, fields.count - 1, arena, &parsed)
                                : parse_launch(&fields, fields.count, arena, &parsed);
    if (known)
        *file = parsed;
    strings_free(&fields);
    return known;
}

bool tensor_name_is_mapped(const char *name) {
    const char *rest = name + strspn(name, DIGITS);
    return rest > name && (!*rest || string_equal(rest, ".npy"));
}

static int64_t number_after(const char *folder, const char *prefix) {
    return string_starts_with(folder, prefix) ? small_number(folder + strlen(prefix))
                                              : PLACE_UNKNOWN;
}

static int64_t rank_of(const char *folder) {
    const char *global = strstr(folder, "_global_rank");
    return global ? number_after(global, "_global_rank") : number_after(folder, "rank");
}

static bool is_small(const char *folder) {
    return small_number(folder) != PLACE_UNKNOWN;
}

// Where the device is among the folders, or their count. It follows a time or a step, or comes
// before <model>/<id>/<step>.
static size_t find_device(char *const *items, size_t count) {
    if (count >= 4 && is_small(items[count - 4]) && !is_number(items[count - 3]) &&
        is_small(items[count - 2]) && is_small(items[count - 1]))
        return count - 4;
    for (size_t i = count; i-- > 1 && i + 3 >= count;)
        if (is_small(items[i]) &&
            (is_time(items[i - 1]) || number_after(items[i - 1], "step") != PLACE_UNKNOWN))
            return i;
    return count;
}

// For trees in which the step is a bare number.
static int64_t find_step(char *const *items, size_t count, size_t above, size_t device) {
    if (count == above || device == count - 1)
        return PLACE_UNKNOWN;
    const char *last = items[count - 1];
    if (string_starts_with(last, "gm_") && count - above >= 2 && small_number(items[count - 2]) > 0)
        return small_number(items[count - 2]) - 1;
    bool is_model_id = device + 3 == count && !is_number(items[count - 2]);
    return is_model_id ? PLACE_UNKNOWN : small_number(last);
}

Place place_of_folders(const Strings *folders, size_t above) {
    char *const *items = folders->items;
    size_t count = folders->count, device = find_device(items, count);
    Place place = {PLACE_UNKNOWN, PLACE_UNKNOWN, PLACE_UNKNOWN};
    for (size_t i = above; i < count; i++) {
        place.rank = MAX(place.rank, rank_of(items[i]));
        place.step = MAX(place.step, number_after(items[i], "step"));
    }
    if (device >= above && device < count)
        place.device = small_number(items[device]);
    if (place.step == PLACE_UNKNOWN)
        place.step = find_step(items, count, above, device);
    return place;
}
