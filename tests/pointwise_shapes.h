#pragma once

#include <vector>

#include "halokern/tensor.h"

namespace halokern::test {

// Sizes around every vector, segment and block, and shapes that need each rank of kernel loop.
inline std::vector<Dims> pointwise_shapes() {
  std::vector<Dims> shapes = {{},        {0},           {3, 0, 2},     {5, 8},
                              {3, 5, 7}, {2, 3, 4, 24}, {2, 16, 3, 5}, {2, 3, 2, 3, 2, 5},
                              {37, 130}};
  for (const int64_t width : {2, 4, 8, 16, 32, 64, 256, 1024, 2048, 4096}) {
    for (const int64_t size : {width - 1, width, width + 1}) shapes.push_back({size});
  }
  return shapes;
}

}  // namespace halokern::test
