/* What all functions of the C API share. Include <halokern/halokern_c.h>, which has those too. */
#ifndef HALOKERN_HALOKERN_C_CORE_H
#define HALOKERN_HALOKERN_C_CORE_H

#include <stddef.h>
#include <stdint.h>

#include "halokern/version.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add codes. */
typedef int32_t halokern_status;
enum {
  HALOKERN_OK = 0,
  HALOKERN_INVALID_ARGUMENT = 1,
  HALOKERN_SHAPE_MISMATCH = 2,
  HALOKERN_TYPE_MISMATCH = 3,
  HALOKERN_DEVICE_MISMATCH = 4,
  HALOKERN_OVERLAP = 5,
  HALOKERN_LIMIT_EXCEEDED = 6,
  HALOKERN_OUT_OF_RANGE = 7,
  HALOKERN_SCRATCH_TOO_SMALL = 8,
  HALOKERN_OUT_OF_MEMORY = 9,
  HALOKERN_DEVICE_UNAVAILABLE = 10,
  HALOKERN_NOT_BUILT = 11,
  HALOKERN_DRIVER_ERROR = 12,
  HALOKERN_UNEXPECTED_ERROR = -1 /* such as an exception from one of your callbacks */
};

/* Why this thread's last failed call failed. The text is valid until its next failure. */
const char* halokern_last_error(void);
/* Of the library that is running, such as "0.3.0". */
const char* halokern_version(void);
/* 0 when there is no driver, or when the build left CUDA out. */
int32_t halokern_cuda_device_count(void);

/* ---- Tensors ---- */

enum {
  HALOKERN_FLOAT16 = 0,
  HALOKERN_BFLOAT16 = 1,
  HALOKERN_FLOAT32 = 2,
  HALOKERN_FLOAT64 = 3,
  HALOKERN_UINT8 = 4,
  HALOKERN_INT8 = 5,
  HALOKERN_INT16 = 6,
  HALOKERN_INT32 = 7,
  HALOKERN_INT64 = 8,
  HALOKERN_BOOL = 9,
  HALOKERN_UINT16 = 10,
  HALOKERN_UINT32 = 11,
  HALOKERN_UINT64 = 12
};
enum { HALOKERN_CPU = 0, HALOKERN_CUDA = 1 };

/* A view of your memory. */
typedef struct halokern_tensor {
  void* data; /* the element whose indices are all 0 */
  int32_t dtype;
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides; /* in elements; null for row-major */
  int32_t device_type;
  int32_t device_index;
} halokern_tensor;

/* Views a DLPack DLTensor, whose shape and strides it goes on pointing to. */
halokern_status halokern_from_dlpack(const void* dl_tensor, halokern_tensor* tensor);
/* These write `rank` strides. Channels-last is for the shape (N, C, spatial...). */
halokern_status halokern_contiguous_strides(int32_t rank, const int64_t* shape, int64_t* strides);
halokern_status halokern_channels_last_strides(int32_t rank, const int64_t* shape,
                                               int64_t* strides);

/* One bit an element, for tensors of the shape, type and device of `like`, which is not read. */
typedef struct halokern_mask {
  void* data;
  size_t bytes;
  const halokern_tensor* like;
} halokern_mask;
halokern_status halokern_mask_bytes(int32_t rank, const int64_t* shape, size_t* bytes);

/* ---- Where and how a call runs ---- */

typedef struct halokern_execution {
  size_t struct_size;
  /* The cudaStream_t or CUstream to enqueue on. Null is the legacy default stream. */
  void* stream;
  /* Memory on the tensors' device, aligned to 16 bytes, that the call may overwrite. */
  void* scratch;
  size_t scratch_bytes;
  /* Without `scratch`, this is asked at most once for such memory. Else the library allocates. */
  void* (*allocate)(void* user_data, size_t bytes);
  /* Your thread pool, in place of the library's. It runs task(closure, 0) to
   * task(closure, count - 1) in any order, on any threads, and returns when all are done. */
  void (*parallel_for)(void* user_data, int count, void (*task)(void* closure, int index),
                       void* closure);
  void* user_data;
  /* Makes the call a dry run, which touches no tensor, and raises this to the scratch it needs. */
  size_t* dry_run_scratch_bytes;
  /* Whether a dry run also loads the call's CUDA kernels. */
  int32_t dry_run_loads_kernels;
  /* The most CPU threads to use. 0 means every core that the calling thread may run on. */
  int32_t threads;
} halokern_execution;
#define HALOKERN_EXECUTION_DEFAULTS \
  {sizeof(halokern_execution), NULL, NULL, 0, NULL, NULL, NULL, NULL, 0, 0}

#ifdef __cplusplus
}
#endif

#endif
