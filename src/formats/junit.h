// JUnit XML, which CI systems show as a list of tests.
#pragma once

#include "base/text.h"

typedef enum { JUNIT_PASSED, JUNIT_FAILED, JUNIT_SKIPPED } JunitVerdict;

typedef struct {
    const char *group, *name;
    JunitVerdict verdict;
    const char *message; // for one that did not pass
    const char *output;  // may be NULL
    double seconds;
} JunitCase;

// Empty when zeroed.
typedef struct {
    Text cases;
    size_t counts[JUNIT_SKIPPED + 1];
} Junit;

void junit_add(Junit *junit, const JunitCase *test);
// Appends the document to `text`, and frees the cases.
void junit_finish(Junit *junit, const char *suite, Text *text);

// Adds any string so that it stays text in an XML element or attribute.
void xml_add_text(Text *text, const char *string);
