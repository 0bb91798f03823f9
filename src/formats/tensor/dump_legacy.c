#include "formats/tensor/dump_legacy.h"

#include <inttypes.h>
#include <tensor_dump.pb-c.h>

enum { LONGEST_VARINT = 10 };

typedef struct {
    int descriptor;
    uint64_t position, end;
} Cursor;

// One field on the wire. Its body ends where the cursor then is.
typedef struct {
    uint64_t tag, start, body;
} Field;

static bool refuse(const Cursor *cursor, Error *error) {
    return error_set(error, ERROR_INVALID,
                     "truncated, or not a tensor dump: no sound field at byte %" PRIu64,
                     cursor->position);
}

static bool read_varint(Cursor *cursor, uint64_t *value, Error *error) {
    uint8_t bytes[LONGEST_VARINT];
    size_t size = MIN(sizeof bytes, cursor->end - cursor->position);
    if (!stored_bytes_read(cursor->descriptor, cursor->position, bytes, size, error))
        return false;
    *value = 0;
    for (size_t i = 0; i < size; i++) {
        *value |= (uint64_t)(bytes[i] & 0x7f) << (7 * i);
        if (bytes[i] < 0x80) {
            cursor->position += i + 1;
            return true;
        }
    }
    return refuse(cursor, error);
}

static void add_varint(Text *text, uint64_t value) {
    do {
        uint8_t byte = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);
        text_append(text, &byte, 1);
    } while (value >>= 7);
}

static bool read_field(Cursor *cursor, Field *field, Error *error) {
    field->start = cursor->position;
    uint64_t size;
    if (!read_varint(cursor, &field->tag, error))
        return false;
    // Fields count from 1. Without this, a run of zeros would be read two bytes at a time.
    if (field->tag >> 3 == 0)
        return refuse(cursor, error);
    switch (field->tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        field->body = cursor->position;
        return read_varint(cursor, &size, error);
    case PROTOBUF_C_WIRE_TYPE_32BIT: size = 4; break;
    case PROTOBUF_C_WIRE_TYPE_64BIT: size = 8; break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!read_varint(cursor, &size, error))
            return false;
        break;
    default: return refuse(cursor, error);
    }
    if (size > cursor->end - cursor->position)
        return refuse(cursor, error);
    field->body = cursor->position;
    cursor->position += size;
    return true;
}

static bool check_room(const Text *text, uint64_t more, Error *error) {
    return text->size + more <= TENSOR_DUMP_LARGEST_HEADER ||
           error_set(error, ERROR_INVALID, "not a tensor dump, or its header is above %d MiB",
                     TENSOR_DUMP_LARGEST_HEADER >> 20);
}

static bool copy_field(const Cursor *cursor, const Field *field, Text *text, Error *error) {
    uint64_t size = cursor->position - field->start;
    if (!check_room(text, size, error) ||
        !stored_bytes_read(cursor->descriptor, field->start, text_reserve(text, size), size, error))
        return false;
    text->size += size;
    text->bytes[text->size] = '\0';
    return true;
}

static uint64_t tag_of(const ProtobufCMessageDescriptor *message, const char *name) {
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(message, name);
    return field->id << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
}

// Copies a message to the header, but for its `data`.
static bool split_message(const Cursor *outer, const Field *whole,
                          const ProtobufCMessageDescriptor *message, Text *header, Payload *payload,
                          Error *error) {
    Cursor cursor = {outer->descriptor, whole->body, outer->position};
    Text rest = {0};
    bool ok = true;
    for (Field field; ok && cursor.position < cursor.end;) {
        ok = read_field(&cursor, &field, error);
        if (ok && field.tag == tag_of(message, "data"))
            *payload = (Payload){field.body, cursor.position - field.body};
        else
            ok = ok && copy_field(&cursor, &field, &rest, error);
    }
    add_varint(header, whole->tag);
    add_varint(header, rest.size);
    text_append(header, text_string(&rest), rest.size);
    text_free(&rest);
    return ok && check_room(header, 0, error);
}

static bool split_field(const Cursor *cursor, const Field *field, LegacyDump *dump, Error *error) {
    const ProtobufCMessageDescriptor *top = &wire__header__descriptor;
    bool is_input = field->tag == tag_of(top, "inputs");
    if (field->tag == tag_of(top, "buffers") || field->tag == tag_of(top, "workspaces"))
        return true;
    if (!is_input && field->tag != tag_of(top, "outputs"))
        return copy_field(cursor, field, &dump->header, error);

    __typeof__(dump->inputs) *payloads = is_input ? &dump->inputs : &dump->outputs;
    if (payloads->count > CALL_MOST_TENSORS)
        return error_set(error, ERROR_UNSUPPORTED, "more tensors than the limit of %d",
                         CALL_MOST_TENSORS);
    ARRAY_PUSH(payloads, (Payload){0});
    return split_message(cursor, field,
                         is_input ? &wire__input__descriptor : &wire__output__descriptor,
                         &dump->header, &payloads->items[payloads->count - 1], error);
}

bool legacy_dump_split(int descriptor, uint64_t file_size, LegacyDump *dump, Error *error) {
    Cursor cursor = {descriptor, 0, file_size};
    for (Field field; cursor.position < cursor.end;)
        if (!read_field(&cursor, &field, error) || !split_field(&cursor, &field, dump, error))
            return false;
    return dump->inputs.count + dump->outputs.count > 0 ||
           error_set(error, ERROR_INVALID, "truncated, or not a tensor dump: it has no tensors");
}

void legacy_dump_free(LegacyDump *dump) {
    text_free(&dump->header);
    free(dump->inputs.items);
    free(dump->outputs.items);
}
