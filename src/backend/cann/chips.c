#include "backend/cann/chips.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

const char *chip_soc(const char *chip) {
    // Of two names that start alike, the longer is first.
    static const char *const socs[] = {"ascend910_93", "ascend910_95", "ascend910b", "ascend910",
                                       "ascend310p",   "ascend310b",   "ascend950",  "ascend350"};
    for (size_t i = 0; i < COUNT_OF(socs); i++)
        if (strncasecmp(chip, socs[i], strlen(socs[i])) == 0)
            return socs[i];
    return chip;
}
