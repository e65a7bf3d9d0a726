// The libraries' resizes of one channel, a pixel at a time.
// python/tests/arrays/test_pictures.py has the libraries themselves.
#pragma once

#include "halokern/pictures.h"
#include "tests/reference/numbers.h"

namespace halokern::reference {

// The levels of each picture are (H, W, C), and the result is (N, C, height, width).
Values prepare_pictures(const std::vector<Picture>& pictures, const std::vector<Values>& levels,
                        DType type, const Dims& shape, const PreparePicturesOptions& options);
// The result is (P, C, T, height, width).
Values prepare_patches(const std::vector<Picture>& pictures, const std::vector<Values>& levels,
                       DType type, const Dims& shape, const PatchOrder& order,
                       const PreparePicturesOptions& options);

// Those of the fraction of torchvision's weights, from all of them.
int torchvision_bits(InterpolationMode mode, int64_t inputs, int64_t outputs);

}  // namespace halokern::reference
