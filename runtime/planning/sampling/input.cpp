#include "runtime/planning/sampling/input.h"

namespace halokern::detail {
namespace {

// A copy stays in a GPU's second-level cache until it is read.
constexpr int64_t kCopyBytes = 16 << 20;

ConstTensorView with_strides(const ConstTensorView& view, const Dims& strides) {
  return {nullptr, view.dtype(), view.shape(), strides, view.device()};
}

// In planes, a scattered point costs a sector for each row of each channel. A copy with the
// channels last is cheap beside that, and beside any points that far outnumber the pixels.
bool copy_pays(const Sampler& of) {
  constexpr int64_t kPixelsOfAScatteredPoint = 4, kPointsOfAPixel = 2;
  constexpr int64_t kFewestSamples = 1 << 20, kManyChannels = 16;
  if (of.sampling.is_affine || of.images * of.channels * of.points < kFewestSamples) return false;
  return of.lists_points()
             ? of.points * kPixelsOfAScatteredPoint >= of.pixels
             : of.points >= kPointsOfAPixel * of.pixels && of.channels >= kManyChannels;
}

}  // namespace

Input::Input(const Sampler& of, const Need& need, const Form& crossing,
             const ConstTensorView& points)
    : of_(of),
      need_(need),
      along_channels_(of.find(need, {Layout::Channels})),
      crossing_(of.find(need, crossing)),
      read_(of.sampling.input),
      images_at_once_(of.images) {
  const ConstTensorView placeless = with_strides(read_, read_.strides());
  const ConstTensorView copy = with_strides(read_, channels_last_strides(read_.shape()));
  wants_other_points_ = crossing_ == nullptr && suits(along_channels_, placeless) &&
                        !suits(along_channels_, with_strides(points, points.strides()));
  is_copied_ = !suits(crossing_, placeless) && suits(crossing_, copy) && copy_pays(of);
  if (!is_copied_) return;
  read_ = copy;
  const auto of_an_image = static_cast<int64_t>(of.channels * of.pixels * size_of(of.type));
  images_at_once_ = std::clamp<int64_t>(kCopyBytes / of_an_image, 1, of.images);
}

size_t Input::bytes() const {
  return is_copied_ ? images_at_once_ * of_.channels * of_.pixels * size_of(of_.type) : 0;
}

int Input::alignment(const Variant& variant) const {
  return of_.call.on_cuda() && variant.form.runs_along_channels() ? variant.knobs.lanes : 1;
}

bool Input::suits(const Variant* variant, const ConstTensorView& tensor) const {
  if (variant == nullptr) return false;
  const int unit = alignment(*variant);
  bool has_vectors = tensor.strides()[1] == 1 && tensor.shape()[1] % unit == 0;
  for (int axis = 0; axis < tensor.rank(); ++axis)
    has_vectors = has_vectors && (axis == 1 || stride_along(tensor, axis) % unit == 0);
  return has_vectors && starts_aligned(tensor, unit);
}

const Variant& Input::variant(const ConstTensorView& points) const {
  // A CPU reads an incoming gradient at any strides.
  const bool takes_any_points = !of_.call.on_cuda() && &need_.kernel == &kernels::sampling_slopes;
  if (suits(along_channels_, read_) && (takes_any_points || suits(along_channels_, points)))
    return *along_channels_;
  if (suits(crossing_, read_)) return *crossing_;
  const Variant* rows = of_.find(need_, {Layout::Rows});
  return rows != nullptr ? *rows : of_.most_general(need_);
}

Sampler::Windows Input::windows(const Variant& variant, Range points, Range images) const {
  return {of_, points, images, read_.strides(), alignment(variant)};
}

const Buffer& Input::lay_out(Buffer& buffer, Range images, std::byte* scratch) const {
  const ConstTensorView& input = of_.sampling.input;
  const void* first = element_at(input, images.first * stride_along(input, 0));
  if (is_copied_) {
    Dims shape = input.shape();
    shape[0] = images.count;
    repack(of_.call, {first, of_.type, shape, input.strides(), input.device()},
           {scratch, of_.type, shape, read_.strides(), input.device()});
  }
  return buffer.point_at(is_copied_ ? scratch : first)
      .then_always(1, 1)
      .then(of_.channels, read_.strides()[1])
      .then(images.count, read_.strides()[0]);
}

}  // namespace halokern::detail
