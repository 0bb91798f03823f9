#include "backend/host/emit.h"

#include "backend/host/emit_expressions.h"
#include "base/hash.h"

#include <ctype.h>
#include <inttypes.h>

// Each part that is folded costs a copy of its family's code. Beyond this many they share one.
enum { MOST_FOLDED_PARTS = 4 };

// The number of parts from `first` on that share one copy of the code.
static size_t run_length(const Lowering *lowering, size_t first) {
    const Part *parts = lowering->parts.items;
    size_t end = first + 1;
    while (lowering->parts.count > MOST_FOLDED_PARTS && end < lowering->parts.count &&
           string_equal(parts[end].family, parts[first].family))
        end++;
    return end - first;
}

static void emit_preamble(const Lowering *lowering, Text *source) {
    text_format(source, "#define KERNEL_ELEMENTS 0x%" PRIx32 "U\n", lowering->elements);
    for (size_t i = 0; i < lowering->macros.count; i++)
        text_format(source, "#define %s %" PRId64 "\n", lowering->macros.items[i].name,
                    lowering->macros.items[i].value);
    if (lowering->expressions.count > 0)
        text_format(source, "#define KERNEL_EXPRESSIONS %zu\n", lowering->expressions.count);
    text_add(source, "#include \"kernels/operand.h\"\n");
    const Part *parts = lowering->parts.items;
    for (size_t i = 0; i < lowering->parts.count; i++)
        if (i == 0 || !string_equal(parts[i].family, parts[i - 1].family))
            text_format(source, "#include \"kernels/%s/kernel.h\"\n", parts[i].family);
}

// "strided_copy" has a StridedCopyTiling.
static void emit_tiling_type(const char *family, Text *source) {
    for (const char *at = family; *at; at++)
        if (*at != '_')
            text_format(source, "%c", at == family || at[-1] == '_' ? toupper(*at) : *at);
    text_add(source, "Tiling");
}

static void emit_words(const Part *part, Text *source) {
    // C fills in the zeros at the end.
    size_t count = part->tiling_words;
    while (count > 1 && part->tiling[count - 1] == 0)
        count--;

    text_add(source, "{");
    for (size_t i = 0; i < count; i++) {
        if (part->tiling[i] == 0)
            text_add(source, "0,");
        else if (part->tiling[i] == INT64_MIN)
            text_add(source, "INT64_MIN,");
        else
            text_format(source, "%" PRId64 ",", part->tiling[i]);
    }
    text_add(source, "}");
}

static void emit_folded(const Part *part, int64_t start, Text *body) {
    text_add(body, "        static const ");
    emit_tiling_type(part->family, body);
    text_add(body, " tiling = ");
    emit_words(part, body);
    text_format(body, ";\n        return %s_kernel(&tiling, args, scratch, ", part->family);
    if (part->blocks == 1)
        text_add(body, "0);\n");
    else
        text_format(body, "block - %" PRId64 ");\n", start);
}

static void emit_table(const Part *parts, size_t count, int64_t start, Text *body) {
    text_add(body, "        static const ");
    emit_tiling_type(parts->family, body);
    text_add(body, " tilings[] = {\n");
    for (size_t i = 0; i < count; i++) {
        emit_words(&parts[i], body);
        text_add(body, ",\n");
    }
    text_format(body, "        };\n        static const uint32_t starts[] = {%" PRId64, start);
    for (size_t i = 0; i < count; i++)
        text_format(body, ",%" PRId64, start += parts[i].blocks);
    text_format(body,
                "};\n"
                "        int part = 0;\n"
                "        while (block >= starts[part + 1])\n"
                "            part++;\n"
                "        return %s_kernel(&tilings[part], args, scratch, block - starts[part]);\n",
                parts->family);
}

static void emit_body(const Lowering *lowering, Text *body) {
    int64_t start = 0;
    for (size_t first = 0; first < lowering->parts.count;) {
        const Part *parts = &lowering->parts.items[first];
        size_t count = run_length(lowering, first);
        int64_t end = start;
        for (size_t i = 0; i < count; i++)
            end += parts[i].blocks;
        text_format(body, "    if (block < %" PRId64 ") {\n", end);
        if (count == 1)
            emit_folded(parts, start, body);
        else
            emit_table(parts, count, start, body);
        text_add(body, "    }\n");
        first += count;
        start = end;
    }
    text_add(body, "    return 0;\n");
}

char *emit_kernel(const Lowering *lowering, Text *source) {
    Text body = {0};
    emit_preamble(lowering, source);
    emit_expressions(lowering, source);
    emit_body(lowering, &body);

    Hasher hasher = hasher_start();
    hasher_add_string(&hasher, text_string(source));
    hasher_add_string(&hasher, text_string(&body));
    Digest digest = hasher_finish(&hasher);
    char *name =
        string_format("static_kernel_%s_%.32s_d0", lowering->call->type, digest_hex(&digest).text);

    text_format(
        source,
        "\nKERNEL_ENTRY\nint %s(void *const args[], void *scratch, uint32_t block) {\n%s}\n", name,
        text_string(&body));
    text_free(&body);
    return name;
}
