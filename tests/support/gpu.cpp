// The helpers' use of the CUDA runtime API, as a user's program would use it.
#include <cuda_runtime_api.h>

#include <stdexcept>

#include "halokern/context.h"
#include "tests/support/memory.h"

namespace halokern::support {
namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess)
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(result));
}

template <class Handle, class Create>
std::shared_ptr<void> owned(Create create, cudaError_t (*destroy)(Handle)) {
  Handle handle = nullptr;
  check(create(&handle));
  return {handle, [destroy](void* old) { destroy(static_cast<Handle>(old)); }};
}

cudaDeviceProp properties() {
  cudaDeviceProp result{};
  check(cudaGetDeviceProperties(&result, 0));
  return result;
}

}  // namespace

bool have_gpu() { return cuda_device_count() > 0; }

std::shared_ptr<void> gpu::allocate(size_t bytes) {
  return owned([&](void** memory) { return cudaMalloc(memory, bytes); }, cudaFree);
}

void gpu::copy(void* to, const void* from, size_t bytes) {
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
}

void gpu::fill(void* to, int value, size_t bytes) {
  check(cudaMemset(to, value, bytes));
  check(cudaDeviceSynchronize());
}

std::shared_ptr<void> gpu::stream() {
  return owned([](cudaStream_t* s) { return cudaStreamCreateWithFlags(s, cudaStreamNonBlocking); },
               cudaStreamDestroy);
}

size_t gpu::free_bytes() {
  size_t free = 0, total = 0;
  check(cudaDeviceSynchronize());
  check(cudaMemGetInfo(&free, &total));
  return free;
}

void gpu::reset() { check(cudaDeviceReset()); }

std::string gpu::name() { return properties().name; }

int gpu::compute_capability() { return 10 * properties().major + properties().minor; }

Graph::Graph(const std::function<void(void*)>& enqueue)
    : stream_(gpu::stream()),
      start_(owned([](cudaEvent_t* event) { return cudaEventCreate(event); }, cudaEventDestroy)),
      stop_(owned([](cudaEvent_t* event) { return cudaEventCreate(event); }, cudaEventDestroy)) {
  auto* stream = static_cast<cudaStream_t>(stream_.get());
  auto end_capture = [&] {
    return owned([&](cudaGraph_t* graph) { return cudaStreamEndCapture(stream, graph); },
                 cudaGraphDestroy);
  };
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  try {
    enqueue(stream);
  } catch (...) {
    end_capture();
    throw;
  }
  const std::shared_ptr<void> graph = end_capture();
  executable_ = owned(
      [&](cudaGraphExec_t* executable) {
        return cudaGraphInstantiateWithFlags(executable, static_cast<cudaGraph_t>(graph.get()), 0);
      },
      cudaGraphExecDestroy);
}

double Graph::replay() const {
  auto* stream = static_cast<cudaStream_t>(stream_.get());
  auto* start = static_cast<cudaEvent_t>(start_.get());
  auto* stop = static_cast<cudaEvent_t>(stop_.get());
  check(cudaEventRecord(start, stream));
  check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(executable_.get()), stream));
  check(cudaEventRecord(stop, stream));
  check(cudaEventSynchronize(stop));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  return milliseconds / 1e3;
}

}  // namespace halokern::support
