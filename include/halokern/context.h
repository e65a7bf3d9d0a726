// Where and how a call runs. Every operator takes a Context last, and the default is fine.
#pragma once

#include <cstddef>
#include <functional>

namespace halokern {

// Memory on the tensors' device that a call may overwrite. It must be aligned to 16 bytes.
struct Scratch {
  void* data = nullptr;
  std::size_t bytes = 0;
};

// Runs task(0) to task(count - 1) in any order, on any threads, and returns when all are done.
using ParallelFor = std::function<void(int count, const std::function<void(int)>& task)>;

// Turns calls into rehearsals. They check their arguments and fill this in, but read and write no
// tensor, so the views' pointers may be null.
struct DryRun {
  // Load the calls' CUDA kernels now, so that their first real use does not wait for the driver.
  bool load_kernels = false;
  // Raised to the most scratch memory that any of the calls needs, however its data is aligned.
  std::size_t scratch_bytes = 0;
};

struct Context {
  // A cudaStream_t or CUstream. A CUDA call enqueues its work there and returns. Null is the
  // legacy default stream, however your program was compiled.
  void* stream = nullptr;
  // Without it, a call that needs scratch memory asks `allocate`, or else allocates in stream
  // order.
  Scratch scratch = {};
  // Returns memory as `scratch` describes, which stays valid until the call's work is done.
  std::function<void*(std::size_t bytes)> allocate = {};
  // The most CPU threads to use. 0 means every core that the process may run on.
  int threads = 0;
  // Your thread pool, in place of the library's.
  ParallelFor parallel_for = {};
  DryRun* dry_run = nullptr;
};

// 0 when there is no driver, or when the build left CUDA out.
int cuda_device_count();

}  // namespace halokern
