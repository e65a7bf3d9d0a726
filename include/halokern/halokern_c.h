/* The C API, in C99. Each function is its namesake in <halokern/halokern.h>, on the same kernels;
 * docs/c-api.md is the guide.
 *
 * An operator takes its inputs, its outputs, its options and how to execute. Null means the
 * defaults for the last two. It returns HALOKERN_OK, or else says why not before it writes
 * anything, and never keeps a pointer to a struct.
 *
 * A struct that starts with `struct_size` may gain fields in later releases. Start from its
 * DEFAULTS macro: the size tells the library which fields your program knows. */
#ifndef HALOKERN_HALOKERN_C_H
#define HALOKERN_HALOKERN_C_H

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

/* ---- Resizing, of tensors of the shape (N, C, then 1 to 3 spatial axes) ---- */

enum {
  HALOKERN_NEAREST = 0,
  HALOKERN_NEAREST_EXACT = 1,
  HALOKERN_AREA = 2,
  HALOKERN_LINEAR = 3,
  HALOKERN_BILINEAR = 4,
  HALOKERN_TRILINEAR = 5,
  HALOKERN_CUBIC = 6,
  HALOKERN_BICUBIC = 7,
  HALOKERN_TRICUBIC = 8,
  HALOKERN_LANCZOS = 9
};
/* As PyTorch spells it, or null past the last mode. */
const char* halokern_mode_name(int32_t mode);

typedef struct halokern_interpolate_options {
  size_t struct_size;
  int32_t mode;
  int32_t align_corners;
  int32_t antialias;
  int32_t recompute_scale_factor;
  /* None, one for all spatial axes, or one each. */
  const double* scale_factor;
  size_t scale_factor_count;
  /* None, or in place of `mode` one for each spatial axis. */
  const int32_t* modes;
  size_t modes_count;
  /* None, or the part of the input to resize: a start and a stop for each spatial axis in turn. */
  const double* window;
  size_t window_count; /* of numbers */
} halokern_interpolate_options;
#define HALOKERN_INTERPOLATE_DEFAULTS \
  {sizeof(halokern_interpolate_options), HALOKERN_NEAREST, 0, 0, 0, NULL, 0, NULL, 0, NULL, 0}

/* These write `rank` sizes. Give either `size_count` sizes, or a scale factor. */
halokern_status halokern_interpolate_shape(int32_t rank, const int64_t* input_shape,
                                           int32_t size_count, const int64_t* size,
                                           const halokern_interpolate_options* options,
                                           int64_t* output_shape);
halokern_status halokern_interpolate_like_shape(int32_t rank, const int64_t* input_shape,
                                                const int64_t* like_shape, int64_t* output_shape);

halokern_status halokern_interpolate(const halokern_tensor* input, const halokern_tensor* output,
                                     const halokern_interpolate_options* options,
                                     const halokern_execution* execution);
halokern_status halokern_interpolate_backward(const halokern_tensor* grad_output,
                                              const halokern_tensor* grad_input,
                                              const halokern_interpolate_options* options,
                                              const halokern_execution* execution);
halokern_status halokern_interpolate_like(const halokern_tensor* input, const halokern_tensor* like,
                                          const halokern_tensor* output,
                                          const halokern_interpolate_options* options,
                                          const halokern_execution* execution);
halokern_status halokern_interpolate_like_backward(const halokern_tensor* grad_output,
                                                   const halokern_tensor* like,
                                                   const halokern_tensor* grad_input,
                                                   const halokern_interpolate_options* options,
                                                   const halokern_execution* execution);

/* ---- ONNX's Resize, on any 1 to 3 axes of a tensor of any rank ---- */

/* The node's inputs after X, and its attributes. A null string is the attribute's default. */
typedef struct halokern_onnx_resize_options {
  size_t struct_size;
  const double* roi;
  size_t roi_count;
  const float* scales;
  size_t scales_count;
  const int64_t* sizes;
  size_t sizes_count;
  const int64_t* axes;
  size_t axes_count;
  const char* mode;
  const char* coordinate_transformation_mode;
  const char* nearest_mode;
  const char* keep_aspect_ratio_policy;
  int32_t antialias;
  int32_t exclude_outside;
  float cubic_coeff_a;
  float extrapolation_value;
} halokern_onnx_resize_options;
#define HALOKERN_ONNX_RESIZE_DEFAULTS    \
  {sizeof(halokern_onnx_resize_options), \
   NULL,                                 \
   0,                                    \
   NULL,                                 \
   0,                                    \
   NULL,                                 \
   0,                                    \
   NULL,                                 \
   0,                                    \
   NULL,                                 \
   NULL,                                 \
   NULL,                                 \
   NULL,                                 \
   0,                                    \
   0,                                    \
   -0.75F,                               \
   0}

halokern_status halokern_onnx_resize_shape(int32_t rank, const int64_t* input_shape,
                                           const halokern_onnx_resize_options* options,
                                           int64_t* output_shape);
halokern_status halokern_onnx_resize(const halokern_tensor* input, const halokern_tensor* output,
                                     const halokern_onnx_resize_options* options,
                                     const halokern_execution* execution);
halokern_status halokern_onnx_resize_backward(const halokern_tensor* grad_output,
                                              const halokern_tensor* grad_input,
                                              const halokern_onnx_resize_options* options,
                                              const halokern_execution* execution);

/* ---- Losses. The weights may be null. ---- */

enum { HALOKERN_REDUCTION_NONE = 0, HALOKERN_REDUCTION_SUM = 1, HALOKERN_REDUCTION_MEAN = 2 };

typedef struct halokern_bce_options {
  size_t struct_size;
  const halokern_tensor* weight;
  int32_t reduction;
  int32_t check_range;
} halokern_bce_options;
#define HALOKERN_BCE_DEFAULTS {sizeof(halokern_bce_options), NULL, HALOKERN_REDUCTION_MEAN, 0}
halokern_status halokern_binary_cross_entropy(const halokern_tensor* input,
                                              const halokern_tensor* target,
                                              const halokern_tensor* loss,
                                              const halokern_bce_options* options,
                                              const halokern_execution* execution);
halokern_status halokern_binary_cross_entropy_backward(const halokern_tensor* grad_output,
                                                       const halokern_tensor* input,
                                                       const halokern_tensor* target,
                                                       const halokern_tensor* grad_input,
                                                       const halokern_bce_options* options,
                                                       const halokern_execution* execution);
halokern_status halokern_binary_cross_entropy_target_backward(const halokern_tensor* grad_output,
                                                              const halokern_tensor* input,
                                                              const halokern_tensor* target,
                                                              const halokern_tensor* grad_target,
                                                              const halokern_bce_options* options,
                                                              const halokern_execution* execution);

typedef struct halokern_bce_with_logits_options {
  size_t struct_size;
  const halokern_tensor* weight;
  const halokern_tensor* pos_weight;
  int32_t reduction;
  int32_t reserved;
} halokern_bce_with_logits_options;
#define HALOKERN_BCE_WITH_LOGITS_DEFAULTS \
  {sizeof(halokern_bce_with_logits_options), NULL, NULL, HALOKERN_REDUCTION_MEAN, 0}
halokern_status halokern_binary_cross_entropy_with_logits(
    const halokern_tensor* input, const halokern_tensor* target, const halokern_tensor* loss,
    const halokern_bce_with_logits_options* options, const halokern_execution* execution);
halokern_status halokern_binary_cross_entropy_with_logits_backward(
    const halokern_tensor* grad_output, const halokern_tensor* input, const halokern_tensor* target,
    const halokern_tensor* grad_input, const halokern_bce_with_logits_options* options,
    const halokern_execution* execution);
halokern_status halokern_binary_cross_entropy_with_logits_target_backward(
    const halokern_tensor* grad_output, const halokern_tensor* input, const halokern_tensor* target,
    const halokern_tensor* grad_target, const halokern_bce_with_logits_options* options,
    const halokern_execution* execution);

/* ---- Labels and losses at full resolution, from logits that are never stored enlarged ---- */

/* Their options share these fields with halokern_interpolate_options. */
#define HALOKERN_LOGITS_RESIZE_FIELDS \
  int32_t mode;                       \
  int32_t align_corners;              \
  const int32_t* modes;               \
  size_t modes_count;                 \
  const double* window;               \
  size_t window_count
#define HALOKERN_LOGITS_RESIZE_DEFAULTS HALOKERN_LINEAR, 0, NULL, 0, NULL, 0

typedef struct halokern_interpolate_argmax_options {
  size_t struct_size;
  HALOKERN_LOGITS_RESIZE_FIELDS;
} halokern_interpolate_argmax_options;
#define HALOKERN_INTERPOLATE_ARGMAX_DEFAULTS \
  {sizeof(halokern_interpolate_argmax_options), HALOKERN_LOGITS_RESIZE_DEFAULTS}

/* `maxima` may be null. */
halokern_status halokern_interpolate_argmax(const halokern_tensor* input,
                                            const halokern_tensor* labels,
                                            const halokern_tensor* maxima,
                                            const halokern_interpolate_argmax_options* options,
                                            const halokern_execution* execution);

typedef struct halokern_interpolate_threshold_options {
  size_t struct_size;
  HALOKERN_LOGITS_RESIZE_FIELDS;
  double threshold;
} halokern_interpolate_threshold_options;
#define HALOKERN_INTERPOLATE_THRESHOLD_DEFAULTS \
  {sizeof(halokern_interpolate_threshold_options), HALOKERN_LOGITS_RESIZE_DEFAULTS, 0}

halokern_status halokern_interpolate_threshold(
    const halokern_tensor* input, const halokern_tensor* mask,
    const halokern_interpolate_threshold_options* options, const halokern_execution* execution);

typedef struct halokern_interpolate_cross_entropy_options {
  size_t struct_size;
  HALOKERN_LOGITS_RESIZE_FIELDS;
  const halokern_tensor* weight;
  int64_t ignore_index;
  double label_smoothing;
  int32_t reduction;
  int32_t check_range;
} halokern_interpolate_cross_entropy_options;
#define HALOKERN_INTERPOLATE_CROSS_ENTROPY_DEFAULTS    \
  {sizeof(halokern_interpolate_cross_entropy_options), \
   HALOKERN_LOGITS_RESIZE_DEFAULTS,                    \
   NULL,                                               \
   -100,                                               \
   0,                                                  \
   HALOKERN_REDUCTION_MEAN,                            \
   0}

/* It writes one size. */
halokern_status halokern_interpolate_cross_entropy_record_shape(int32_t rank,
                                                                const int64_t* target_shape,
                                                                int64_t* record_shape);
/* `record` may be null if no gradient follows. */
halokern_status halokern_interpolate_cross_entropy(
    const halokern_tensor* input, const halokern_tensor* target, const halokern_tensor* loss,
    const halokern_tensor* record, const halokern_interpolate_cross_entropy_options* options,
    const halokern_execution* execution);
halokern_status halokern_interpolate_cross_entropy_backward(
    const halokern_tensor* grad_output, const halokern_tensor* input, const halokern_tensor* target,
    const halokern_tensor* record, const halokern_tensor* grad_input,
    const halokern_interpolate_cross_entropy_options* options, const halokern_execution* execution);

typedef struct halokern_interpolate_bce_with_logits_options {
  size_t struct_size;
  HALOKERN_LOGITS_RESIZE_FIELDS;
  int32_t reduction;
  const halokern_tensor* weight;
  const halokern_tensor* pos_weight;
  double focal_gamma;
} halokern_interpolate_bce_with_logits_options;
#define HALOKERN_INTERPOLATE_BCE_WITH_LOGITS_DEFAULTS    \
  {sizeof(halokern_interpolate_bce_with_logits_options), \
   HALOKERN_LOGITS_RESIZE_DEFAULTS,                      \
   HALOKERN_REDUCTION_MEAN,                              \
   NULL,                                                 \
   NULL,                                                 \
   0}

halokern_status halokern_interpolate_binary_cross_entropy_with_logits(
    const halokern_tensor* input, const halokern_tensor* target, const halokern_tensor* loss,
    const halokern_interpolate_bce_with_logits_options* options,
    const halokern_execution* execution);
halokern_status halokern_interpolate_binary_cross_entropy_with_logits_backward(
    const halokern_tensor* grad_output, const halokern_tensor* input, const halokern_tensor* target,
    const halokern_tensor* grad_input, const halokern_interpolate_bce_with_logits_options* options,
    const halokern_execution* execution);

typedef struct halokern_interpolate_overlap_options {
  size_t struct_size;
  HALOKERN_LOGITS_RESIZE_FIELDS;
  int32_t check_range;
  int64_t ignore_index;
} halokern_interpolate_overlap_options;
#define HALOKERN_INTERPOLATE_OVERLAP_DEFAULTS \
  {sizeof(halokern_interpolate_overlap_options), HALOKERN_LOGITS_RESIZE_DEFAULTS, 0, -100}

halokern_status halokern_interpolate_overlap(const halokern_tensor* input,
                                             const halokern_tensor* target,
                                             const halokern_tensor* sums,
                                             const halokern_interpolate_overlap_options* options,
                                             const halokern_execution* execution);
halokern_status halokern_interpolate_overlap_backward(
    const halokern_tensor* grad_sums, const halokern_tensor* input, const halokern_tensor* target,
    const halokern_tensor* grad_input, const halokern_interpolate_overlap_options* options,
    const halokern_execution* execution);

/* ---- Pictures, resized to the very bytes of Pillow or OpenCV ---- */

/* The size that a picture is resized to, and where its top left corner then lies on the batch. */
typedef struct halokern_placement {
  int64_t height, width; /* both 0 for the batch's */
  int64_t top, left;
} halokern_placement;

typedef struct halokern_picture {
  const uint8_t* data;
  int64_t shape[3];   /* height, width, and 1 to 4 channels */
  int64_t strides[3]; /* all 0 for row-major */
  int32_t device_type;
  int32_t device_index;
  halokern_placement placement;
  int32_t flip; /* left to right */
} halokern_picture;

enum {
  HALOKERN_LIKE_PILLOW = 0,
  HALOKERN_LIKE_PILLOW12 = 1,
  HALOKERN_LIKE_OPENCV = 2,
  HALOKERN_LIKE_PILLOW11 = 3
};

typedef struct halokern_prepare_pictures_options {
  size_t struct_size;
  int32_t mode;
  int32_t like;
  /* None, or for each channel of the batch that of the pictures. */
  const int32_t* channels;
  size_t channels_count;
  /* Each of these has no value, one for all channels of the batch, or one for each. */
  const int32_t* fill;
  size_t fill_count;
  const double* mean;
  size_t mean_count;
  const double* stddev;
  size_t stddev_count;
  /* Whether the last channel is alpha: no flag, one for all pictures, or one for each. */
  const int32_t* has_alpha;
  size_t has_alpha_count;
} halokern_prepare_pictures_options;
#define HALOKERN_PREPARE_PICTURES_DEFAULTS    \
  {sizeof(halokern_prepare_pictures_options), \
   HALOKERN_BICUBIC,                          \
   HALOKERN_LIKE_PILLOW,                      \
   NULL,                                      \
   0,                                         \
   NULL,                                      \
   0,                                         \
   NULL,                                      \
   0,                                         \
   NULL,                                      \
   0,                                         \
   NULL,                                      \
   0}

halokern_status halokern_prepare_pictures(const halokern_picture* pictures, size_t count,
                                          const halokern_tensor* batch,
                                          const halokern_prepare_pictures_options* options,
                                          const halokern_execution* execution);

enum { HALOKERN_CROP_LIKE_TORCHVISION = 0, HALOKERN_CROP_LIKE_TRANSFORMERS = 1 };

halokern_status halokern_center_crop(int64_t height, int64_t width, int64_t batch_height,
                                     int64_t batch_width, int64_t shorter_side, int32_t like,
                                     halokern_placement* placement);
halokern_status halokern_letterbox(int64_t height, int64_t width, int64_t batch_height,
                                   int64_t batch_width, int32_t scale_up,
                                   halokern_placement* placement);

/* ---- Activations. One whose options are only declared has none yet, and takes null. ---- */

/* One bit an element, for tensors of the shape, type and device of `like`, whose data is not read.
 */
typedef struct halokern_mask {
  void* data;
  size_t bytes;
  const halokern_tensor* like;
} halokern_mask;
halokern_status halokern_mask_bytes(int32_t rank, const int64_t* shape, size_t* bytes);

/* x > 0 ? x : negative_slope * x. The gradient from the result needs a slope of at least 0. */
typedef struct halokern_leaky_relu_options {
  size_t struct_size;
  double negative_slope;
} halokern_leaky_relu_options;
#define HALOKERN_LEAKY_RELU_DEFAULTS {sizeof(halokern_leaky_relu_options), 0.01}
halokern_status halokern_leaky_relu(const halokern_tensor* input, const halokern_tensor* output,
                                    const halokern_leaky_relu_options* options,
                                    const halokern_execution* execution);
halokern_status halokern_leaky_relu_backward(const halokern_tensor* grad_output,
                                             const halokern_tensor* input,
                                             const halokern_tensor* grad_input,
                                             const halokern_leaky_relu_options* options,
                                             const halokern_execution* execution);
halokern_status halokern_leaky_relu_backward_from_result(const halokern_tensor* grad_output,
                                                         const halokern_tensor* result,
                                                         const halokern_tensor* grad_input,
                                                         const halokern_leaky_relu_options* options,
                                                         const halokern_execution* execution);
halokern_status halokern_leaky_relu_with_mask(const halokern_tensor* input,
                                              const halokern_tensor* output,
                                              const halokern_mask* mask,
                                              const halokern_leaky_relu_options* options,
                                              const halokern_execution* execution);
halokern_status halokern_leaky_relu_backward_from_mask(const halokern_tensor* grad_output,
                                                       const halokern_mask* mask,
                                                       const halokern_tensor* grad_input,
                                                       const halokern_leaky_relu_options* options,
                                                       const halokern_execution* execution);

/* Clamps to [min_val, max_val]. The gradient is 0 at and beyond the bounds; from the result, it
 * compares with the bounds as the tensor's type stores them. */
typedef struct halokern_hardtanh_options {
  size_t struct_size;
  double min_val;
  double max_val;
} halokern_hardtanh_options;
#define HALOKERN_HARDTANH_DEFAULTS {sizeof(halokern_hardtanh_options), -1, 1}
halokern_status halokern_hardtanh(const halokern_tensor* input, const halokern_tensor* output,
                                  const halokern_hardtanh_options* options,
                                  const halokern_execution* execution);
halokern_status halokern_hardtanh_backward(const halokern_tensor* grad_output,
                                           const halokern_tensor* input,
                                           const halokern_tensor* grad_input,
                                           const halokern_hardtanh_options* options,
                                           const halokern_execution* execution);
halokern_status halokern_hardtanh_backward_from_result(const halokern_tensor* grad_output,
                                                       const halokern_tensor* result,
                                                       const halokern_tensor* grad_input,
                                                       const halokern_hardtanh_options* options,
                                                       const halokern_execution* execution);
halokern_status halokern_hardtanh_with_mask(const halokern_tensor* input,
                                            const halokern_tensor* output,
                                            const halokern_mask* mask,
                                            const halokern_hardtanh_options* options,
                                            const halokern_execution* execution);
halokern_status halokern_hardtanh_backward_from_mask(const halokern_tensor* grad_output,
                                                     const halokern_mask* mask,
                                                     const halokern_tensor* grad_input,
                                                     const halokern_hardtanh_options* options,
                                                     const halokern_execution* execution);

/* max(x, 0) */
typedef struct halokern_relu_options halokern_relu_options;
halokern_status halokern_relu(const halokern_tensor* input, const halokern_tensor* output,
                              const halokern_relu_options* options,
                              const halokern_execution* execution);
halokern_status halokern_relu_backward(const halokern_tensor* grad_output,
                                       const halokern_tensor* input,
                                       const halokern_tensor* grad_input,
                                       const halokern_relu_options* options,
                                       const halokern_execution* execution);
halokern_status halokern_relu_backward_from_result(const halokern_tensor* grad_output,
                                                   const halokern_tensor* result,
                                                   const halokern_tensor* grad_input,
                                                   const halokern_relu_options* options,
                                                   const halokern_execution* execution);
halokern_status halokern_relu_with_mask(const halokern_tensor* input, const halokern_tensor* output,
                                        const halokern_mask* mask,
                                        const halokern_relu_options* options,
                                        const halokern_execution* execution);
halokern_status halokern_relu_backward_from_mask(const halokern_tensor* grad_output,
                                                 const halokern_mask* mask,
                                                 const halokern_tensor* grad_input,
                                                 const halokern_relu_options* options,
                                                 const halokern_execution* execution);

/* Clamps to [0, 6]. */
typedef struct halokern_relu6_options halokern_relu6_options;
halokern_status halokern_relu6(const halokern_tensor* input, const halokern_tensor* output,
                               const halokern_relu6_options* options,
                               const halokern_execution* execution);
halokern_status halokern_relu6_backward(const halokern_tensor* grad_output,
                                        const halokern_tensor* input,
                                        const halokern_tensor* grad_input,
                                        const halokern_relu6_options* options,
                                        const halokern_execution* execution);
halokern_status halokern_relu6_backward_from_result(const halokern_tensor* grad_output,
                                                    const halokern_tensor* result,
                                                    const halokern_tensor* grad_input,
                                                    const halokern_relu6_options* options,
                                                    const halokern_execution* execution);
halokern_status halokern_relu6_with_mask(const halokern_tensor* input,
                                         const halokern_tensor* output, const halokern_mask* mask,
                                         const halokern_relu6_options* options,
                                         const halokern_execution* execution);
halokern_status halokern_relu6_backward_from_mask(const halokern_tensor* grad_output,
                                                  const halokern_mask* mask,
                                                  const halokern_tensor* grad_input,
                                                  const halokern_relu6_options* options,
                                                  const halokern_execution* execution);

/* relu6(x + 3) / 6 */
typedef struct halokern_hardsigmoid_options halokern_hardsigmoid_options;
halokern_status halokern_hardsigmoid(const halokern_tensor* input, const halokern_tensor* output,
                                     const halokern_hardsigmoid_options* options,
                                     const halokern_execution* execution);
halokern_status halokern_hardsigmoid_backward(const halokern_tensor* grad_output,
                                              const halokern_tensor* input,
                                              const halokern_tensor* grad_input,
                                              const halokern_hardsigmoid_options* options,
                                              const halokern_execution* execution);

/* x * hardsigmoid(x) */
typedef struct halokern_hardswish_options halokern_hardswish_options;
halokern_status halokern_hardswish(const halokern_tensor* input, const halokern_tensor* output,
                                   const halokern_hardswish_options* options,
                                   const halokern_execution* execution);
halokern_status halokern_hardswish_backward(const halokern_tensor* grad_output,
                                            const halokern_tensor* input,
                                            const halokern_tensor* grad_input,
                                            const halokern_hardswish_options* options,
                                            const halokern_execution* execution);

/* x > 0 ? x : alpha * (exp(x) - 1). The gradient from the result needs an alpha of at least 0. */
typedef struct halokern_elu_options {
  size_t struct_size;
  double alpha;
} halokern_elu_options;
#define HALOKERN_ELU_DEFAULTS {sizeof(halokern_elu_options), 1}
halokern_status halokern_elu(const halokern_tensor* input, const halokern_tensor* output,
                             const halokern_elu_options* options,
                             const halokern_execution* execution);
halokern_status halokern_elu_backward(const halokern_tensor* grad_output,
                                      const halokern_tensor* input,
                                      const halokern_tensor* grad_input,
                                      const halokern_elu_options* options,
                                      const halokern_execution* execution);
halokern_status halokern_elu_backward_from_result(const halokern_tensor* grad_output,
                                                  const halokern_tensor* result,
                                                  const halokern_tensor* grad_input,
                                                  const halokern_elu_options* options,
                                                  const halokern_execution* execution);

/* 1 / (1 + exp(-x)) */
typedef struct halokern_sigmoid_options halokern_sigmoid_options;
halokern_status halokern_sigmoid(const halokern_tensor* input, const halokern_tensor* output,
                                 const halokern_sigmoid_options* options,
                                 const halokern_execution* execution);
halokern_status halokern_sigmoid_backward(const halokern_tensor* grad_output,
                                          const halokern_tensor* input,
                                          const halokern_tensor* grad_input,
                                          const halokern_sigmoid_options* options,
                                          const halokern_execution* execution);
halokern_status halokern_sigmoid_backward_from_result(const halokern_tensor* grad_output,
                                                      const halokern_tensor* result,
                                                      const halokern_tensor* grad_input,
                                                      const halokern_sigmoid_options* options,
                                                      const halokern_execution* execution);

/* The hyperbolic tangent. */
typedef struct halokern_tanh_options halokern_tanh_options;
halokern_status halokern_tanh(const halokern_tensor* input, const halokern_tensor* output,
                              const halokern_tanh_options* options,
                              const halokern_execution* execution);
halokern_status halokern_tanh_backward(const halokern_tensor* grad_output,
                                       const halokern_tensor* input,
                                       const halokern_tensor* grad_input,
                                       const halokern_tanh_options* options,
                                       const halokern_execution* execution);
halokern_status halokern_tanh_backward_from_result(const halokern_tensor* grad_output,
                                                   const halokern_tensor* result,
                                                   const halokern_tensor* grad_input,
                                                   const halokern_tanh_options* options,
                                                   const halokern_execution* execution);

/* beta * x > threshold ? x : log(1 + exp(beta * x)) / beta */
typedef struct halokern_softplus_options {
  size_t struct_size;
  double beta;
  double threshold;
} halokern_softplus_options;
#define HALOKERN_SOFTPLUS_DEFAULTS {sizeof(halokern_softplus_options), 1, 20}
halokern_status halokern_softplus(const halokern_tensor* input, const halokern_tensor* output,
                                  const halokern_softplus_options* options,
                                  const halokern_execution* execution);
halokern_status halokern_softplus_backward(const halokern_tensor* grad_output,
                                           const halokern_tensor* input,
                                           const halokern_tensor* grad_input,
                                           const halokern_softplus_options* options,
                                           const halokern_execution* execution);

/* x * sigmoid(x) */
typedef struct halokern_silu_options halokern_silu_options;
halokern_status halokern_silu(const halokern_tensor* input, const halokern_tensor* output,
                              const halokern_silu_options* options,
                              const halokern_execution* execution);
halokern_status halokern_silu_backward(const halokern_tensor* grad_output,
                                       const halokern_tensor* input,
                                       const halokern_tensor* grad_input,
                                       const halokern_silu_options* options,
                                       const halokern_execution* execution);

/* x * (1 + erf(x / sqrt(2))) / 2 */
typedef struct halokern_gelu_options halokern_gelu_options;
halokern_status halokern_gelu(const halokern_tensor* input, const halokern_tensor* output,
                              const halokern_gelu_options* options,
                              const halokern_execution* execution);
halokern_status halokern_gelu_backward(const halokern_tensor* grad_output,
                                       const halokern_tensor* input,
                                       const halokern_tensor* grad_input,
                                       const halokern_gelu_options* options,
                                       const halokern_execution* execution);

/* x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2, PyTorch's gelu(approximate="tanh"). */
typedef struct halokern_gelu_tanh_options halokern_gelu_tanh_options;
halokern_status halokern_gelu_tanh(const halokern_tensor* input, const halokern_tensor* output,
                                   const halokern_gelu_tanh_options* options,
                                   const halokern_execution* execution);
halokern_status halokern_gelu_tanh_backward(const halokern_tensor* grad_output,
                                            const halokern_tensor* input,
                                            const halokern_tensor* grad_input,
                                            const halokern_gelu_tanh_options* options,
                                            const halokern_execution* execution);

/* x * tanh(log(1 + exp(x))) */
typedef struct halokern_mish_options halokern_mish_options;
halokern_status halokern_mish(const halokern_tensor* input, const halokern_tensor* output,
                              const halokern_mish_options* options,
                              const halokern_execution* execution);
halokern_status halokern_mish_backward(const halokern_tensor* grad_output,
                                       const halokern_tensor* input,
                                       const halokern_tensor* grad_input,
                                       const halokern_mish_options* options,
                                       const halokern_execution* execution);

/* The randomised leaky ReLU. `state` may be null, and so may `noise` in evaluation. */
typedef struct halokern_rrelu_options {
  size_t struct_size;
  double lower;
  double upper;
  uint64_t seed;
  uint64_t offset;
  uint64_t first_index;
  const halokern_tensor* state;
  int32_t training;
  int32_t reserved;
} halokern_rrelu_options;
#define HALOKERN_RRELU_DEFAULTS \
  {sizeof(halokern_rrelu_options), 1.0 / 8, 1.0 / 3, 0, 0, 0, NULL, 0, 0}
halokern_status halokern_rrelu(const halokern_tensor* input, const halokern_tensor* output,
                               const halokern_tensor* noise, const halokern_rrelu_options* options,
                               const halokern_execution* execution);
halokern_status halokern_rrelu_backward(const halokern_tensor* grad_output,
                                        const halokern_tensor* input, const halokern_tensor* noise,
                                        const halokern_tensor* grad_input,
                                        const halokern_rrelu_options* options,
                                        const halokern_execution* execution);
halokern_status halokern_rrelu_backward_from_result(const halokern_tensor* grad_output,
                                                    const halokern_tensor* result,
                                                    const halokern_tensor* noise,
                                                    const halokern_tensor* grad_input,
                                                    const halokern_rrelu_options* options,
                                                    const halokern_execution* execution);
halokern_status halokern_rrelu_with_mask(const halokern_tensor* input,
                                         const halokern_tensor* output, const halokern_mask* mask,
                                         const halokern_rrelu_options* options,
                                         const halokern_execution* execution);
halokern_status halokern_rrelu_backward_from_mask(const halokern_tensor* grad_output,
                                                  const halokern_mask* mask,
                                                  const halokern_tensor* grad_input,
                                                  const halokern_rrelu_options* options,
                                                  const halokern_execution* execution);

#ifdef __cplusplus
}
#endif

#endif
