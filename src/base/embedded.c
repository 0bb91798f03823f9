#include "base/embedded.h"

#include "base/text.h"

const EmbeddedFile *embedded_find(const EmbeddedFile *table, const char *name) {
    for (; table->name; table++)
        if (string_equal(table->name, name))
            return table;
    return NULL;
}
