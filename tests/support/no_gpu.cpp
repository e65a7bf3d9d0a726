// Stands in for gpu.cpp where the CUDA Toolkit is not installed.
#include <stdexcept>

#include "tests/support/memory.h"

namespace halokern::support {
namespace {

[[noreturn]] void unavailable() {
  throw std::runtime_error("this program was built without the CUDA Toolkit");
}

}  // namespace

bool have_gpu() { return false; }
std::shared_ptr<void> gpu::allocate(size_t /*bytes*/) { unavailable(); }
void gpu::copy(void* /*to*/, const void* /*from*/, size_t /*bytes*/) { unavailable(); }
void gpu::fill(void* /*to*/, int /*value*/, size_t /*bytes*/) { unavailable(); }
std::shared_ptr<void> gpu::stream() { unavailable(); }
size_t gpu::free_bytes() { unavailable(); }
void gpu::reset() { unavailable(); }
std::string gpu::name() { unavailable(); }
int gpu::compute_capability() { unavailable(); }
Graph::Graph(const std::function<void(void*)>& /*enqueue*/) { unavailable(); }
double Graph::replay() const { unavailable(); }

}  // namespace halokern::support
