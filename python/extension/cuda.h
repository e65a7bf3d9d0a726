// What the package needs of the CUDA driver, beyond what the library does.
#pragma once

#include <cstddef>

namespace halokern::torch {

// Host memory that every device can write. It starts as zeros, and is never freed.
std::byte* allocate_pinned(int device, std::size_t bytes);

}  // namespace halokern::torch
