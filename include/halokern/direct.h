/* What a caller of the generated kernels needs of halokern's runtime. This is C, and so are the
 * kernels' headers, <halokern/direct/KERNEL.h>. docs/linking.md is the guide.
 *
 * An entry point is halokern_KERNEL_TYPES_cpu or _cuda. It takes a context, the inputs, the scalars
 * and the outputs. The buffers have the same mins and extents, in at most 3 dimensions, and any
 * strides. A CPU kernel uses their `host` and a CUDA kernel their `device`; nothing is copied, and
 * no field is changed. It returns 0, or else nonzero before it has written anything. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Defined in your own HalideRuntime.h, or else in <halokern/direct/HalideRuntime.h>. */
struct halide_buffer_t;

/* Start from all zeros, which a null context also means: later releases may append fields. */
struct halokern_context {
  /* The CUDA device that holds the buffers, and the cudaStream_t or CUstream to enqueue on. */
  int device;
  void* stream;
  /* The most CPU threads to use. 0 means every core that the calling thread may run on. */
  int threads;
  /* Your thread pool, in place of the library's. It runs task(closure, 0) to
   * task(closure, count - 1) in any order, on any threads, and returns when all are done. */
  void (*parallel_for)(void* pool, int count, void (*task)(void* closure, int index),
                       void* closure);
  void* pool;
};

/* Why this thread's last failed call failed. The text is valid until its next failure. */
const char* halokern_last_error(void);

#ifdef __cplusplus
}
#endif
