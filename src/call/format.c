#include "call/format.h"

#include "base/text.h"

#include <string.h>

static const struct {
    const char *name;
    const char *alias; // the spelling of the vendor's tool
    FormatBlocks blocks;
} formats[FORMAT_LAST + 1] = {
    [0] = {"NCHW"},
    [1] = {"NHWC"},
    [2] = {"ND"},
    [3] = {"NC1HWC0", .blocks = {"N C H W c", .has_kernels = true, {"NCHW", "NHWC", "C"}}},
    [4] = {"FRACTAL_Z", .blocks = {"CHW N n c", 16, .has_kernels = true, {"NCHW", "HWCN", "NHWC"}}},
    [5] = {"NC1C0HWPAD"},
    [6] = {"NHWC1C0"},
    [7] = {"FSR_NCHW"},
    [8] = {"FRACTAL_DECONV"},
    [9] = {"C1HWNC0"},
    [10] = {"FRACTAL_DECONV_TRANSPOSE"},
    [11] = {"FRACTAL_DECONV_SP_STRIDE_TRANS"},
    [12] = {"NC1HWC0_C04"},
    [13] = {"FRACTAL_Z_C04"},
    [14] = {"CHWN"},
    [15] = {"DECONV_SP_STRIDE8_TRANS", "FRACTAL_DECONV_SP_STRIDE8_TRANS"},
    [16] = {"HWCN"},
    [17] = {"NC1KHKWHWC0"},
    [18] = {"BN_WEIGHT"},
    [19] = {"FILTER_HWCK"},
    [20] = {"LOOKUP_LOOKUPS", "HASHTABLE_LOOKUP_LOOKUPS"},
    [21] = {"LOOKUP_KEYS", "HASHTABLE_LOOKUP_KEYS"},
    [22] = {"LOOKUP_VALUE", "HASHTABLE_LOOKUP_VALUE"},
    [23] = {"LOOKUP_OUTPUT", "HASHTABLE_LOOKUP_OUTPUT"},
    [24] = {"LOOKUP_HITS", "HASHTABLE_LOOKUP_HITS"},
    [25] = {"C1HWNCoC0"},
    [26] = {"MD"},
    [27] = {"NDHWC"},
    [28] = {"FRACTAL_ZZ"},
    [29] = {"FRACTAL_NZ", .blocks = {"N M m n", 16, .has_kernels = true}},
    [30] = {"NCDHW"},
    [31] = {"DHWCN"},
    [32] = {"NDC1HWC0", .blocks = {"N D C H W c", .orders = {"NCDHW", "NDHWC"}}},
    [33] = {"FRACTAL_Z_3D", .blocks = {"DCHW N n c", 16, .orders = {"NCDHW", "DHWCN", "NDHWC"}}},
    [34] = {"CN"},
    [35] = {"NC"},
    [36] = {"DHWNC"},
    [37] = {"FRACTAL_Z_3D_TRANSPOSE"},
    [38] = {"FRACTAL_ZN_LSTM"},
    [39] = {"FRACTAL_Z_G"},
    [40] = {"FORMAT_RESERVED", "RESERVED"},
    [41] = {"ALL"},
    [42] = {"NULL"},
    [43] = {"ND_RNN_BIAS"},
    [44] = {"FRACTAL_ZN_RNN"},
    [45] = {"NYUV"},
    [46] = {"NYUV_A"},
    [47] = {"NCL"},
    [48] = {"FRACTAL_Z_WINO"},
    [49] = {"C1HWC0"},
    [50] = {"FRACTAL_NZ_C0_16", .blocks = {"N M m n", 16}},
    [51] = {"FRACTAL_NZ_C0_32", .blocks = {"N M m n", 16}},
    [52] = {"FRACTAL_NZ_C0_2", .blocks = {"N M m n", 16}},
    [53] = {"FRACTAL_NZ_C0_4", .blocks = {"N M m n", 16}},
    [54] = {"FRACTAL_NZ_C0_8", .blocks = {"N M m n", 16}},
    [FORMAT_PANELS] = {"PANELS_16", .blocks = {"N M n", .width = 16, .has_kernels = true}},
};

bool format_parse(const char *name, Format *format) {
    for (int i = 0; i <= FORMAT_LAST; i++) {
        if (formats[i].name && string_equal(name, formats[i].name))
            return format_from_number(i, format);
        if (formats[i].alias && string_equal(name, formats[i].alias))
            return format_from_number(i, format);
    }
    return false;
}

bool format_from_number(int64_t number, Format *format) {
    if (number < 0 || number > FORMAT_LAST || !formats[number].name)
        return false;
    *format = (Format)number;
    return true;
}

const char *format_name(Format format) {
    return formats[format].name;
}

const FormatBlocks *format_blocks(Format format) {
    return formats[format].blocks.storage ? &formats[format].blocks : NULL;
}

bool format_is_plain(Format format) {
    // Such a name only labels the axes, one letter each; blocked ones have a digit or more words.
    const char *name = format_name(format);
    return name[strspn(name, "NCHWDLM")] == '\0';
}
