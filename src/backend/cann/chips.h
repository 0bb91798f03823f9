// The families of Ascend chips, for where there is no toolkit to ask.
#pragma once

// The folder of a chip's kernels: ascend910b for Ascend910B3. An unknown chip stands for itself.
const char *chip_soc(const char *chip);
