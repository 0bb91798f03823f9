#include "formats/tensor/npy.h"

#include "base/file.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = sizeof MAGIC - 1, LARGEST_HEADER = 1 << 20, LONGEST_WORD = 32, ALIGNMENT = 64 };

typedef struct {
    const char *at;
    char type[LONGEST_WORD];
    bool has_order, has_shape, column_major;
    int64_t dimensions[CALL_HIGHEST_RANK + 1]; // one more, for the check of the rank to refuse
    size_t rank;
} Header;

static bool accept(Header *header, const char *token) {
    header->at += strspn(header->at, " \t\r\n");
    bool found = string_starts_with(header->at, token);
    header->at += found ? strlen(token) : 0;
    return found;
}

static bool parse_word(Header *header, char word[LONGEST_WORD]) {
    if (!accept(header, "'") && !accept(header, "\""))
        return false;
    const char *end = strchr(header->at, header->at[-1]);
    if (!end || end - header->at >= LONGEST_WORD)
        return false;
    *(char *)mempcpy(word, header->at, (size_t)(end - header->at)) = '\0';
    header->at = end + 1;
    return true;
}

static bool parse_shape(Header *header) {
    header->rank = 0;
    if (!accept(header, "("))
        return false;
    while (!accept(header, ")")) {
        if (!isdigit((unsigned char)*header->at))
            return false;
        char *end;
        errno = 0;
        header->rank = MIN(header->rank + 1, COUNT_OF(header->dimensions));
        header->dimensions[header->rank - 1] = strtoll(header->at, &end, 10);
        header->at = end;
        if (errno || (!accept(header, ",") && *header->at != ')'))
            return false;
    }
    return true;
}

static bool parse_member(Header *header) {
    char key[LONGEST_WORD];
    if (!parse_word(header, key) || !accept(header, ":"))
        return false;
    if (string_equal(key, "descr"))
        return parse_word(header, header->type);
    if (string_equal(key, "shape"))
        return header->has_shape = parse_shape(header);
    header->column_major = accept(header, "True");
    header->has_order = header->column_major || accept(header, "False");
    return header->has_order && string_equal(key, "fortran_order");
}

static bool parse_header(Header *header, Error *error) {
    bool ok = accept(header, "{");
    while (ok && !accept(header, "}"))
        ok = parse_member(header) && (accept(header, ",") || *header->at == '}');
    if (ok && *header->type && header->has_order && header->has_shape)
        return true;
    return *header->at == '[' && !*header->type
               ? error_set(error, ERROR_UNSUPPORTED, "arrays of records are not supported")
               : error_set(error, ERROR_INVALID, "the header is damaged");
}

static bool parse_numeric_type(char kind, uint64_t size, Dtype *dtype) {
    static const char kinds[] = "fiuc";
    static const char *const names[] = {"float", "int", "uint", "complex"};
    const char *found = kind ? strchr(kinds, kind) : NULL;
    if (!found)
        return kind == 'b' && size == 1 && dtype_parse("bool", dtype);
    char *name = string_format("%s%" PRIu64, names[found - kinds], 8 * size);
    bool known = dtype_parse(name, dtype);
    free(name);
    return known;
}

// A type reads `<f4`: the byte order, the kind, and the size in bytes or characters.
static bool parse_type(const char *type, StoredTensor *tensor, uint64_t *size, Error *error) {
    const char *kind = type + (strchr("<>|=", *type) != NULL);
    char *end = NULL;
    *size = *kind ? strtoull(kind + 1, &end, 10) : 0;
    tensor->big_endian = *type == '>';
    tensor->type_number = (unsigned char)*kind;
    tensor->dtype = *kind == 'O' ? DTYPE_VARIANT : DTYPE_STRING;
    if (!end || *end || *size > UINT32_MAX ||
        !(strchr("OSU", *kind) || parse_numeric_type(*kind, *size, &tensor->dtype)))
        return error_set(error, ERROR_UNSUPPORTED, "the type '%s' is not supported", type);
    *size *= *kind == 'U' ? 4 : 1;
    return true;
}

static bool read_text(int descriptor, Arena *scratch, const char **text, uint64_t *end,
                      Error *error) {
    uint8_t start[MAGIC_SIZE + 2], length[4] = {0};
    if (!stored_bytes_read(descriptor, 0, start, sizeof start, error))
        return false;
    if (memcmp(start, MAGIC, MAGIC_SIZE) != 0)
        return error_set(error, ERROR_INVALID, "not a .npy file");
    int version = start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return error_set(error, ERROR_UNSUPPORTED, "version %d of .npy is not supported", version);
    size_t width = version == 1 ? 2 : 4;
    if (!stored_bytes_read(descriptor, sizeof start, length, width, error))
        return false;
    size_t size = length[0] | length[1] << 8 | length[2] << 16 | (size_t)length[3] << 24;
    if (size > LARGEST_HEADER)
        return error_set(error, ERROR_INVALID, "the header is above %d MiB", LARGEST_HEADER >> 20);
    char *bytes = arena_allocate(scratch, size + 1, 1);
    *text = bytes;
    *end = sizeof start + width + size;
    return stored_bytes_read(descriptor, sizeof start + width, bytes, size, error);
}

static bool check_size(const StoredTensor *tensor, uint64_t element_size, Error *error) {
    uint64_t needed;
    if (!shape_count_elements(tensor->shape, &needed) ||
        __builtin_mul_overflow(needed, element_size, &needed))
        return error_set(error, ERROR_INVALID, "the shape is too large for any file");
    if (needed == tensor->size || tensor->dtype == DTYPE_VARIANT)
        return stored_tensor_check(tensor, error);
    return error_set(error, ERROR_INVALID,
                     "%s: the shape needs %" PRIu64 " bytes, but %" PRIu64 " follow the header",
                     needed > tensor->size ? "truncated" : "inconsistent", needed, tensor->size);
}

static bool describe(const Header *header, uint64_t file_size, Arena *arena, StoredTensor *tensor,
                     Error *error) {
    tensor->shape.items = arena_copy(arena, header->dimensions, header->rank * sizeof(int64_t));
    tensor->shape.count = header->rank;
    tensor->column_major = header->column_major;
    tensor->size = file_size - MIN(tensor->position, file_size);
    uint64_t element_size;
    return parse_type(header->type, tensor, &element_size, error) &&
           check_size(tensor, element_size, error);
}

bool npy_read(const char *path, Arena *arena, StoredTensor *tensor, Error *error) {
    size_t size;
    int descriptor = file_open_regular(path, &size, error);
    if (descriptor < 0)
        return false;
    *tensor = (StoredTensor){.format = FORMAT_ND};
    Arena scratch = {0};
    Header header = {0};
    bool ok = read_text(descriptor, &scratch, &header.at, &tensor->position, error) &&
              parse_header(&header, error) && describe(&header, size, arena, tensor, error);
    arena_free(&scratch);
    close(descriptor);
    return ok || error_at(error, "%s", path);
}

bool npy_recognise(const char *path) {
    Error ignored;
    int descriptor = file_open_regular(path, NULL, &ignored);
    if (descriptor < 0)
        return false;
    char start[MAGIC_SIZE];
    bool whole = stored_bytes_read(descriptor, 0, start, MAGIC_SIZE, &ignored);
    close(descriptor);
    return whole && memcmp(start, MAGIC, MAGIC_SIZE) == 0;
}

// NumPy's pickle of an array ends with the list of its objects. The rest varies with its version.
bool npy_is_none(const char *path, const StoredTensor *tensor) {
    static const char *const endings[] = {
        "]q?Natq?b.", // protocols 2 and 3, where `?` numbers an object
        "]\x94Nat\x94"
        "b."}; // 4 and 5
    char tail[16] = {0};
    if (tensor->dtype != DTYPE_VARIANT || tensor->shape.count > 0 || tensor->size < sizeof tail)
        return false;

    Error ignored;
    int descriptor = file_open_regular(path, NULL, &ignored);
    if (descriptor < 0)
        return false;
    size_t size = sizeof tail - 1;
    bool whole =
        stored_bytes_read(descriptor, tensor->position + tensor->size - size, tail, size, &ignored);
    close(descriptor);

    for (size_t i = 0; whole && i < COUNT_OF(endings); i++)
        if (fnmatch(endings[i], tail + size - strlen(endings[i]), 0) == 0)
            return true;
    return false;
}

static char kind_of(Dtype dtype) {
    if (dtype == DTYPE_BOOL)
        return 'b';
    if (dtype == DTYPE_COMPLEX64 || dtype == DTYPE_COMPLEX128)
        return 'c';
    if (dtype_is_integer(dtype))
        return dtype_is_unsigned(dtype) ? 'u' : 'i';
    assert(dtype_is_float(dtype) && dtype != DTYPE_BFLOAT16);
    return 'f';
}

void npy_add_header(Text *text, Dtype dtype, Integers shape) {
    Text header = {0};
    text_format(&header, "{'descr': '<%c%d', 'fortran_order': False, 'shape': (", kind_of(dtype),
                dtype_size(dtype));
    for (size_t i = 0; i < shape.count; i++)
        text_format(&header, "%" PRId64 ",", shape.items[i]);
    text_add(&header, ")}");

    uint8_t version_and_length[4] = {1, 0};
    while ((MAGIC_SIZE + sizeof version_and_length + header.size + 1) % ALIGNMENT != 0)
        text_add(&header, " ");
    text_add(&header, "\n");
    version_and_length[2] = (uint8_t)header.size;
    version_and_length[3] = (uint8_t)(header.size >> 8);

    text_add(text, MAGIC);
    text_append(text, version_and_length, sizeof version_and_length);
    text_append(text, header.bytes, header.size);
    text_free(&header);
}
