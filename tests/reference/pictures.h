// Pillow's and OpenCV's resizes of one channel, a pixel at a time.
// python/tests/arrays/test_pictures.py has the libraries themselves.
#pragma once

#include "halokern/pictures.h"
#include "tests/reference/numbers.h"

namespace halokern::reference {

// The levels of each picture are (H, W, C), and the result is (N, C, height, width).
Values prepare_pictures(const std::vector<Picture>& pictures, const std::vector<Values>& levels,
                        DType type, const Dims& shape, const PreparePicturesOptions& options);

}  // namespace halokern::reference
