// Labels and losses at full resolution, from logits of the shape (N, C, then 1 to 3 spatial axes).
//
// Each operator resizes the logits as interpolate does, in float32 or float64, and never rounds or
// stores them. Labels have the shape (N, spatial...), and the type uint8, int16, int32 or int64.
#pragma once

#include <optional>

#include "halokern/interpolate.h"
#include "halokern/losses.h"

namespace halokern {

// As in InterpolateOptions, for the linear and the nearest modes.
struct LogitsResize {
  InterpolationMode mode = InterpolationMode::Linear;
  bool align_corners = false;
  std::vector<InterpolationMode> modes = {};
  std::vector<Interval> window = {};
};

struct InterpolateArgmaxOptions {
  LogitsResize resize = {};
};

// Ties go to the lowest class, and the first NaN wins. `maxima` has the input's type.
void interpolate_argmax(const ConstTensorView& input, const TensorView& labels,
                        const std::optional<TensorView>& maxima = {},
                        const InterpolateArgmaxOptions& options = {}, const Context& context = {});

struct InterpolateThresholdOptions {
  LogitsResize resize = {};
  double threshold = 0;
};

// `mask` is bool, with the input's N and C: whether each logit is above the threshold.
void interpolate_threshold(const ConstTensorView& input, const TensorView& mask,
                           const InterpolateThresholdOptions& options = {},
                           const Context& context = {});

struct InterpolateCrossEntropyOptions {
  LogitsResize resize = {};
  Reduction reduction = Reduction::Mean;
  std::optional<ConstTensorView> weight = {};  // of each class, in the loss's type
  std::int64_t ignore_index = -100;
  double label_smoothing = 0;
  // Any other label outside [0, C) makes the loss and the gradient NaN. With this set it throws
  // instead, at the price of a second pass and, on CUDA, of waiting for the stream.
  bool check_range = false;
};

// Of what the forward keeps for the gradient. It is contiguous, and has the loss's type.
Dims interpolate_cross_entropy_record_shape(const Dims& target_shape);

// The loss is float32, or float64 for float64. It has the target's shape, or rank 0 when reduced.
void interpolate_cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                               const TensorView& loss, const std::optional<TensorView>& record = {},
                               const InterpolateCrossEntropyOptions& options = {},
                               const Context& context = {});

// It has the same bits on every run. Pixels that are ignored add nothing.
void interpolate_cross_entropy_backward(const ConstTensorView& grad_output,
                                        const ConstTensorView& input, const ConstTensorView& target,
                                        const ConstTensorView& record, const TensorView& grad_input,
                                        const InterpolateCrossEntropyOptions& options = {},
                                        const Context& context = {});

struct InterpolateBceWithLogitsOptions {
  LogitsResize resize = {};
  Reduction reduction = Reduction::Mean;
  // These broadcast to the target from the right, so one for each class is (C, 1, 1) in 2-D.
  std::optional<ConstTensorView> weight = {};
  std::optional<ConstTensorView> pos_weight = {};
  // Each term is multiplied by (1 - q)^gamma, where q = t sigmoid(z) + (1 - t) sigmoid(-z).
  double focal_gamma = 0;
};

// The target has the input's N and C. It and the weights may each have any float type, bool or
// uint8. The loss is as for cross entropy.
void interpolate_binary_cross_entropy_with_logits(
    const ConstTensorView& input, const ConstTensorView& target, const TensorView& loss,
    const InterpolateBceWithLogitsOptions& options = {}, const Context& context = {});

void interpolate_binary_cross_entropy_with_logits_backward(
    const ConstTensorView& grad_output, const ConstTensorView& input, const ConstTensorView& target,
    const TensorView& grad_input, const InterpolateBceWithLogitsOptions& options = {},
    const Context& context = {});

struct InterpolateOverlapOptions {
  LogitsResize resize = {};
  std::int64_t ignore_index = -100;  // a label, or a value of a binary target
  bool check_range = false;          // of labels, as for cross entropy
};

// `sums` is (N, C, 3), in the type of a loss: the sums over pixels of p, p t and t. For labels, p
// is the softmax and t is one-hot. For a target as the binary loss takes it, p is the sigmoid.
void interpolate_overlap(const ConstTensorView& input, const ConstTensorView& target,
                         const TensorView& sums, const InterpolateOverlapOptions& options = {},
                         const Context& context = {});

void interpolate_overlap_backward(const ConstTensorView& grad_sums, const ConstTensorView& input,
                                  const ConstTensorView& target, const TensorView& grad_input,
                                  const InterpolateOverlapOptions& options = {},
                                  const Context& context = {});

}  // namespace halokern
