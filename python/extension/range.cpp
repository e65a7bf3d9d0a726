#include "range.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <mutex>
#include <sstream>

#include "cuda.h"
#include "exported.h"
#include "glue/logits.h"
#include "glue/losses.h"
#include "runtime/cuda/device.h"
#include "runtime/planning/core/repack.h"

namespace halokern::torch {
namespace {

using detail::concat;
using std::int64_t;

template <class T>
T load(const void* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

long double value_at(DType type, const void* element) {
  switch (type) {
    case DType::F16: {
      const int bits = load<std::uint16_t>(element), exponent = bits >> 10 & 31, rest = bits & 1023;
      const double size = exponent == 31  ? (rest == 0 ? INFINITY : NAN)
                          : exponent == 0 ? std::ldexp(rest, -24)
                                          : std::ldexp(1024 + rest, exponent - 25);
      return bits >> 15 == 0 ? size : -size;
    }
    case DType::BF16: {
      const std::uint32_t bits = std::uint32_t{load<std::uint16_t>(element)} << 16;
      return load<float>(&bits);
    }
    case DType::F32:
      return load<float>(element);
    case DType::F64:
      return load<double>(element);
    case DType::I16:
      return load<std::int16_t>(element);
    case DType::I32:
      return load<std::int32_t>(element);
    case DType::I64:
      return static_cast<long double>(load<int64_t>(element));
    default:
      return load<std::uint8_t>(element);
  }
}

// Throws at the first element on the CPU that breaks the rule.
template <class Predicate>
void check_each(const ConstTensorView& view, const std::string& rule, Predicate holds, int axis = 0,
                int64_t offset = 0) {
  if (axis < view.rank()) {
    for (int64_t i = 0; i < view.shape()[axis]; ++i)
      check_each(view, rule, holds, axis + 1, offset + i * view.strides()[axis]);
    return;
  }
  const long double value = value_at(view.dtype(), detail::element_at(view, offset));
  if (holds(value)) return;
  std::ostringstream message;
  message.precision(size_of(view.dtype()) == 8 ? 19 : 9);
  message << rule << ", got " << value;
  throw Error(ErrorCode::OutOfRange, message.str());
}

// The witnesses of one type, for one kind of value. The host is never this many calls ahead.
class Ring {
 public:
  Ring(DType type, int device) : type_(type), slots_(allocate_pinned(device, kBytes)) {}

  void* next() { return slots_ + (used_++ * size_of(type_)) % kBytes; }
  // Forgets what it finds.
  bool take_nan() {
    const bool found = size_of(type_) == 2   ? has_nan<std::int16_t>()
                       : size_of(type_) == 4 ? has_nan<std::int32_t>()
                                             : has_nan<int64_t>();
    if (found) std::memset(slots_, 0, kBytes);
    return found;
  }

 private:
  static constexpr size_t kBytes = 4096;

  template <class Bits>
  bool has_nan() const {
    const auto* slots = reinterpret_cast<const Bits*>(slots_);
    Bits largest = 0;
    for (size_t i = 0; i < kBytes / sizeof(Bits); ++i)
      largest = std::max<Bits>(largest, slots[i] & std::numeric_limits<Bits>::max());
    return largest > static_cast<Bits>(detail::bits_of(type_, INFINITY));
  }

  DType type_;
  std::byte* slots_;
  size_t used_ = 0;
};

// Throws for an earlier call, or else gives the place for this one's witness.
void* next_on_cuda(std::string_view fault, DType type, int device) {
  static std::mutex mutex;
  static std::map<std::pair<std::string_view, DType>, Ring> rings;
  const detail::cuda::Scope scope(device, nullptr);  // a forked process has lost the rings
  const std::lock_guard lock(mutex);
  for (auto& [key, ring] : rings) {
    if (!ring.take_nan()) continue;
    throw Error(ErrorCode::OutOfRange,
                concat("an earlier loss on CUDA is NaN, as ", key.first,
                       "; on the CPU, the error comes at once and names the value"));
  }
  return rings.try_emplace({fault, type}, type, device).first->second.next();
}

class Witness {
 public:
  Witness(std::string_view fault, DType type, Device device)
      : view(device.type == DeviceType::Cuda ? next_on_cuda(fault, type, device.index) : &number_,
             type, {}, device) {}

  bool is_known_to_be_nan() const {
    return view.device() == Device::cpu() && std::isnan(value_at(view.dtype(), &number_));
  }

 private:
  double number_ = 0;

 public:
  const TensorView view;
};

// `loss` is the forward of one that takes these labels.
void with_checked_labels(const ConstTensorView& logits, const ConstTensorView& labels,
                         int64_t ignore_index, const Context& context,
                         const std::function<void()>& loss) {
  if (context.dry_run != nullptr) return loss();
  const Witness witness("a label was neither a class nor ignore_index, or its weight was NaN",
                        detail::compute_type(logits.dtype()), logits.device());
  const detail::Overrides* outer = detail::ScopedOverrides::current();
  detail::Overrides overrides = outer != nullptr ? *outer : detail::Overrides();
  overrides.range_witness = witness.view.data();
  const detail::ScopedOverrides scope(overrides);
  loss();
  if (!witness.is_known_to_be_nan()) return;
  const int64_t classes = logits.shape()[1];
  check_each(
      labels,
      concat("a label must be a class from 0 to ", classes - 1, " or the ignore_index ",
             ignore_index),
      [&](long double label) { return label == ignore_index || (label >= 0 && label < classes); });
}

}  // namespace

void checked::binary_cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                                   const TensorView& loss, const BceOptions& options,
                                   const Context& context) {
  if (context.dry_run != nullptr || input.element_count() == 0 || !detail::is_float(loss.dtype()))
    return halokern::binary_cross_entropy(input, target, loss, options, context);

  // A reduced loss is its own witness, unless a weight could have made it NaN.
  const bool is_witness = options.reduction != Reduction::None && !options.weight &&
                          loss.rank() == 0 && loss.device() == input.device();
  const Witness witness("its input or target was not between 0 and 1",
                        is_witness ? loss.dtype() : detail::compute_type(input.dtype()),
                        input.device());
  halokern::binary_cross_entropy(input, target, witness.view,
                                 {is_witness ? options.reduction : Reduction::Sum}, context);
  if (witness.is_known_to_be_nan()) {
    auto is_probability = [](long double value) { return value >= 0 && value <= 1; };
    check_each(input, "all elements of input should be between 0 and 1", is_probability);
    check_each(target, "all elements of target should be between 0 and 1", is_probability);
  }
  if (!is_witness) return halokern::binary_cross_entropy(input, target, loss, options, context);
  detail::Call call("binary_cross_entropy", context, loss.device());
  call.begin({}, {{"loss", loss}}, /*in_place=*/false);
  detail::repack(call, witness.view, loss);
}

void checked::cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                            const TensorView& loss, const std::optional<TensorView>& record,
                            const CrossEntropyOptions& options, const Context& context) {
  with_checked_labels(input, target, options.ignore_index, context, [&] {
    halokern::cross_entropy(input, target, loss, record, options, context);
  });
}

void checked::interpolate_cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                                        const TensorView& loss, const TensorView& record,
                                        const InterpolateCrossEntropyOptions& options,
                                        const Context& context) {
  with_checked_labels(input, target, options.ignore_index, context, [&] {
    halokern::interpolate_cross_entropy(input, target, loss, record, options, context);
  });
}

void checked::interpolate_overlap(const ConstTensorView& input, const ConstTensorView& target,
                                  const TensorView& sums, const InterpolateOverlapOptions& options,
                                  const Context& context) {
  with_checked_labels(input, target, options.ignore_index, context, [&] {
    halokern::interpolate_overlap(input, target, sums, options, context);
  });
}

// For halokern.arrays.
HALOKERN_EXPORTED halokern_status halokern_checked_binary_cross_entropy(
    const halokern_tensor* input, const halokern_tensor* target, const halokern_tensor* loss,
    const halokern_bce_options* options, const halokern_execution* execution) {
  namespace c = detail::c;
  return c::guarded("binary_cross_entropy", [&] {
    checked::binary_cross_entropy(c::view("input", input), c::view("target", target),
                                  c::view("loss", loss), c::options_of(options),
                                  c::Execution(execution));
  });
}

HALOKERN_EXPORTED halokern_status halokern_checked_cross_entropy(
    const halokern_tensor* input, const halokern_tensor* target, const halokern_tensor* loss,
    const halokern_tensor* /*record*/, const halokern_cross_entropy_options* options,
    const halokern_execution* execution) {
  namespace c = detail::c;
  return c::guarded("cross_entropy", [&] {
    checked::cross_entropy(c::view("input", input), c::view("target", target),
                           c::view("loss", loss), {}, c::options_of(options),
                           c::Execution(execution));
  });
}

}  // namespace halokern::torch
