#include "formats/junit.h"

#include <string.h>

void xml_add_text(Text *text, const char *string) {
    Text printable = {0};
    text_add_printable(&printable, string);
    for (const char *at = text_string(&printable); *at; at++) {
        // XML has no way to write U+FFFE and U+FFFF.
        if (string_starts_with(at, "\xef\xbf\xbe") || string_starts_with(at, "\xef\xbf\xbf")) {
            text_add(text, "&#xfffd;");
            at += 2;
        } else if (strchr("<>&\"'", *at)) {
            text_format(text, "&#%d;", *at);
        } else {
            text_append(text, at, 1);
        }
    }
    text_free(&printable);
}

static void add_between(Text *text, const char *before, const char *string, const char *after) {
    text_add(text, before);
    xml_add_text(text, string);
    text_add(text, after);
}

void junit_add(Junit *junit, const JunitCase *test) {
    Text *text = &junit->cases;
    junit->counts[test->verdict]++;
    add_between(text, "    <testcase classname=\"", test->group, "\"");
    add_between(text, " name=\"", test->name, "\"");
    text_format(text, " time=\"%.3f\">", test->seconds);
    if (test->verdict == JUNIT_SKIPPED)
        add_between(text, "<skipped message=\"", test->message, "\"/>");
    if (test->verdict == JUNIT_FAILED) {
        // Some CI systems show only the attribute, and others only the text.
        add_between(text, "<failure message=\"", test->message, "\">");
        add_between(text, "", test->message, "</failure>");
    }
    if (test->output)
        add_between(text, "<system-out>", test->output, "</system-out>");
    text_add(text, "</testcase>\n");
}

void junit_finish(Junit *junit, const char *suite, Text *text) {
    const size_t *counts = junit->counts;
    text_add(text, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    add_between(text, "  <testsuite name=\"", suite, "\"");
    text_format(text, " tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
                counts[JUNIT_PASSED] + counts[JUNIT_FAILED] + counts[JUNIT_SKIPPED],
                counts[JUNIT_FAILED], counts[JUNIT_SKIPPED]);
    text_append(text, junit->cases.bytes, junit->cases.size);
    text_add(text, "  </testsuite>\n</testsuites>\n");
    text_free(&junit->cases);
}
