#include "package/script.h"

#include "base/embedded.h"

#include <inttypes.h>
#include <string.h>

static const char *source_of(const char *name) {
    return embedded_find(embedded_installer, name)->bytes;
}

// Without its imports of other modules and of __future__, which a joined script cannot have.
static void add_module(Text *text, const char *name) {
    text_format(text, "\n\n# ---- %s ----\n", name);
    for (const char *line = source_of(name), *end; (end = strchr(line, '\n')); line = end + 1)
        if (!string_starts_with(line, "from .") && !string_starts_with(line, "from __future__"))
            text_append(text, line, (size_t)(end + 1 - line));
}

static void add_common_modules(Text *text) {
    static const char *const names[] = {"console.py", "files.py",   "records.py", "process.py",
                                        "lock.py",    "members.py", "index.py",   "shared.py",
                                        "tree.py",    "debug.py"};
    text_add(text, "#!/usr/bin/env python3\nfrom __future__ import annotations\n");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_module(text, names[i]);
}

void script_add_installer(Text *text) {
    add_common_modules(text);
    add_module(text, "payload.py");
    add_module(text, "install.py");
}

void script_add_uninstaller(Text *text) {
    add_common_modules(text);
    add_module(text, "uninstall.py");
}

// Replaces `blank`, which the text must hold.
PRINTF_LIKE(3) static void fill_in(Text *text, const char *blank, const char *format, ...) {
    const char *place = strstr(text->bytes, blank);
    Text filled = {0};
    text_append(&filled, text->bytes, (size_t)(place - text->bytes));
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&filled, format, arguments);
    va_end(arguments);
    text_add(&filled, place + strlen(blank));
    text_free(text);
    *text = filled;
}

// Covers every line but the one that holds the result.
static DigestHex header_digest(const Text *header) {
    const char *line = strstr(header->bytes, "header_sha256=");
    const char *rest = strchr(line, '\n') + 1;
    Hasher hasher = hasher_start();
    hasher_add(&hasher, header->bytes, (size_t)(line - header->bytes));
    hasher_add(&hasher, rest, strlen(rest));
    Digest digest = hasher_finish(&hasher);
    return digest_hex(&digest);
}

void script_add_header(Text *text, const PackageHeader *header) {
    Text script = {0};
    text_add(&script, source_of("header.sh"));
    fill_in(&script, "@bootstrap@", "%s", source_of("bootstrap.py"));
    fill_in(&script, "@format_version@", "%d", PACKAGE_FORMAT_VERSION);
    fill_in(&script, "@kind@", "%s", header->kind);
    fill_in(&script, "@name@", "%s", header->name);
    fill_in(&script, "@payload_size@", "%016" PRIu64, header->payload_size);
    fill_in(&script, "@payload_sha256@", "%s", digest_hex(&header->payload_digest).text);
    // The offset is as wide as its blank, and the last blank grows into a digest.
    size_t size = script.size - strlen("@header_sha256@") + 2 * (size_t)DIGEST_SIZE;
    fill_in(&script, "@payload_offset@", "%016zu", size);
    fill_in(&script, "@header_sha256@", "%s", header_digest(&script).text);
    text_append(text, script.bytes, script.size);
    text_free(&script);
}
