#include "bench/kernels/logits.h"

#include <cmath>

#include "bench/kernels/operators.h"
#include "bench/kernels/resizes.h"
#include "halokern/logits.h"
#include "runtime/core/numbers.h"
#include "runtime/core/overrides.h"
#include "tests/support/tensor.h"

namespace halokern::bench {
namespace {

using reference::Values;

// The reference would store the enlarged logits, so the general CPU kernels stand in for it.
Values in_general_kernels(const Recipe& recipe, const Reader& read) {
  std::vector<support::Tensor> tensors;
  for (const Operand& operand : recipe.operands) {
    const size_t index = tensors.size();
    tensors.emplace_back(Device::cpu(), operand.type, operand.shape);
    if (!operand.is_output) tensors.back().write(read(index, 0, tensors.back().element_count()));
  }
  const std::vector<TensorView> views(tensors.begin(), tensors.end());
  detail::Overrides overrides;
  overrides.best_cpu_target = detail::Target::baseline;
  const detail::ScopedOverrides scope(overrides);
  if (recipe.prepare) recipe.prepare(views);
  recipe.call(views, {});
  return tensors.back().read();
}

void check_against_general_kernels(Recipe& recipe) {
  recipe.check = [recipe, wanted = std::make_shared<Values>()](
                     const Reader& read) -> std::optional<std::string> {
    if (wanted->empty()) *wanted = in_general_kernels(recipe, read);
    const Values found = read(recipe.operands.size() - 1, 0, std::ssize(*wanted));
    const DType type = recipe.operands.back().type;
    const bool is_float = detail::is_float(type);
    double largest = 0;
    for (const double value : *wanted) largest = std::max(largest, std::abs(value));
    size_t misses = 0;
    for (size_t i = 0; i < found.size(); ++i) {
      const double slack = is_float ? 1e-4 * largest + reference::ulp(type, (*wanted)[i]) : 0;
      misses += std::abs(found[i] - (*wanted)[i]) <= slack ? 0 : 1;
    }
    // Rounding may tip a few near ties.
    if (misses <= (is_float ? 0 : found.size() / 10'000)) return std::nullopt;
    return std::to_string(misses) + " elements differ from those of the general kernels";
  };
}

// Between two random corners of each plane.
class Boxes {
 public:
  explicit Boxes(const Dims& masks) : shape_{masks[0], masks[1], 4} {
    std::mt19937_64 random(1);
    edges_ = support::random_values(random, DType::F32, support::element_count(shape_), 0, 1);
    for (size_t i = 0; i < edges_.size(); ++i) {
      edges_[i] *= static_cast<double>(masks[masks.size() - 1 - static_cast<int>(i % 2)]);
      if (i % 4 >= 2 && edges_[i] < edges_[i - 2]) std::swap(edges_[i], edges_[i - 2]);
    }
  }

  ConstTensorView on(Device device, const Context& context) {
    if (context.dry_run != nullptr) return {nullptr, DType::F32, shape_, device};
    return tensors_.try_emplace(device.type, device, DType::F32, shape_, edges_).first->second;
  }

 private:
  Dims shape_;
  Values edges_;
  std::map<DeviceType, support::Tensor> tensors_;
};

// Operands: the logits, then any target, the loss's gradient and its record, and the result.
class LogitsCase {
 public:
  explicit LogitsCase(const Case& c) : c_(c), is_forward_(c.direction == Direction::Forward) {
    require_known_keys(c.args,
                       {"size", "mode", "align_corners", "window", "target_dtype", "reduction",
                        "focal_gamma", "labels", "via", "crop", "boxes", "packed", "scores"});
    const InterpolateOptions o = interpolate_options_of(c, "linear");
    resize_ = {o.mode, o.align_corners, o.modes, o.window};
    large_ = c.op == "cross_entropy"
                 ? c.shape
                 : interpolate_shape(c.shape, one_or_more<int64_t>(c.args, "size"), o);
    pixels_ = {large_[0]};
    for (int axis = 2; axis < large_.size(); ++axis) pixels_.push_back(large_[axis]);
    recipe.operands = {input(c, c.dtype.value(), c.shape, -4, 4)};
  }

  void argmax() {
    if (field(c_.args, "scores", false))
      recipe.operands.push_back({wide_type(), {large_[0], large_[1]}, {large_[1], 1}, 0, 1});
    recipe.operands.push_back(output(c_, target_type("int64"), pixels_));
    const InterpolateArgmaxOptions given{resize_, lengths("via"), lengths("crop")};
    recipe.call = [given](Views v, const Context& context) {
      InterpolateArgmaxOptions options = given;
      if (v.size() == 3) options.scores = v[1];
      interpolate_argmax(v[0], v.back(), {}, options, context);
    };
  }

  void threshold() {
    InterpolateThresholdOptions given{resize_, 0, lengths("via"), lengths("crop")};
    Dims stored = large_;
    if (int64_t& width = stored[stored.size() - 1]; field(c_.args, "packed", false))
      given.packed_width = std::exchange(width, (width + 7) / 8);
    recipe.operands.push_back(output(c_, given.packed_width > 0 ? DType::U8 : DType::Bool, stored));
    auto boxes = field(c_.args, "boxes", false) ? std::make_shared<Boxes>(large_) : nullptr;
    recipe.call = [given, boxes](Views v, const Context& context) {
      InterpolateThresholdOptions options = given;
      if (boxes) options.boxes = boxes->on(v[0].device(), context);
      interpolate_threshold(v[0], v[1], options, context);
    };
  }

  void full_size_cross_entropy() {
    const CrossEntropyOptions o{reduction_of(c_)};
    add_loss(/*has_labels=*/true, o.reduction == Reduction::None ? pixels_ : Dims());
    recipe.call = [o](Views v, const Context& context) {
      v.size() == 3 ? cross_entropy(v[0], v[1], v[2], {}, o, context)
                    : cross_entropy_backward(v[2], v[0], v[1], v[3], v[4], o, context);
    };
    add_record({2}, [o](Views v) { cross_entropy(v[0], v[1], v[2], v[3], o); });
  }

  void enlarged_cross_entropy() {
    const InterpolateCrossEntropyOptions o{resize_, reduction_of(c_)};
    add_loss(/*has_labels=*/true, o.reduction == Reduction::None ? pixels_ : Dims());
    recipe.call = [o](Views v, const Context& context) {
      v.size() == 3 ? interpolate_cross_entropy(v[0], v[1], v[2], {}, o, context)
                    : interpolate_cross_entropy_backward(v[2], v[0], v[1], v[3], v[4], o, context);
    };
    add_record(interpolate_cross_entropy_record_shape(pixels_),
               [o](Views v) { interpolate_cross_entropy(v[0], v[1], v[2], v[3], o); });
  }

  void binary_loss() {
    const InterpolateBceWithLogitsOptions o{.resize = resize_,
                                            .reduction = reduction_of(c_),
                                            .focal_gamma = field(c_.args, "focal_gamma", 0.0)};
    add_loss(/*has_labels=*/false, o.reduction == Reduction::None ? large_ : Dims());
    recipe.call = [o](Views v, const Context& context) {
      v.size() == 3 ? interpolate_binary_cross_entropy_with_logits(v[0], v[1], v[2], o, context)
                    : interpolate_binary_cross_entropy_with_logits_backward(v[2], v[0], v[1], v[3],
                                                                            o, context);
    };
  }

  void overlap() {
    add_loss(field(c_.args, "labels", true), {large_[0], large_[1], 3});
    recipe.call = [resize = resize_](Views v, const Context& context) {
      v.size() == 3 ? interpolate_overlap(v[0], v[1], v[2], {resize}, context)
                    : interpolate_overlap_backward(v[2], v[0], v[1], v[3], {resize}, context);
    };
  }

  Recipe recipe;

 private:
  Dims lengths(const char* key) const { return one_or_more<int64_t>(c_.args, key); }
  DType wide_type() const { return detail::compute_type(c_.dtype.value()); }
  DType target_type(const char* fallback) const {
    return parse_dtype(field<std::string>(c_.args, "target_dtype", fallback));
  }

  void add_loss(bool has_labels, const Dims& shape) {
    auto& operands = recipe.operands;
    operands.push_back(
        has_labels ? input(c_, target_type("int64"), pixels_, 0, static_cast<double>(large_[1] - 1))
                   : input(c_, target_type("float32"), large_, 0, 1));
    if (!is_forward_) operands.push_back(input(c_, wide_type(), shape, 1, 2));
    operands.push_back(is_forward_ ? output(c_, wide_type(), shape)
                                   : output(c_, c_.dtype.value(), c_.shape));
  }

  void add_record(const Dims& shape, const std::function<void(Views)>& forward) {
    if (is_forward_) return;
    recipe.operands.insert(recipe.operands.begin() + 3, input(c_, wide_type(), shape, 0, 0));
    recipe.prepare = forward;
  }

  const Case& c_;
  bool is_forward_;
  LogitsResize resize_;
  Dims large_, pixels_;
};

}  // namespace

Recipe logits_recipe(const Case& c) {
  LogitsCase built(c);
  if (c.op == "interpolate_argmax") built.argmax();
  if (c.op == "interpolate_threshold") built.threshold();
  if (c.op == "interpolate_cross_entropy") built.enlarged_cross_entropy();
  if (c.op == "cross_entropy") built.full_size_cross_entropy();
  if (c.op == "interpolate_binary_cross_entropy_with_logits") built.binary_loss();
  if (c.op == "interpolate_overlap") built.overlap();
  check_against_general_kernels(built.recipe);
  return built.recipe;
}

}  // namespace halokern::bench
