#include "runtime/planning/sampling/lists.h"

#include <numeric>

namespace halokern::detail {
namespace {

// As (image, channel, spatial...).
ConstTensorView channels_first(const ConstTensorView& tensor, List::Kind kind) {
  if (kind == List::Kind::Image) return tensor;
  const int last = tensor.rank() - 1;
  Dims shape, strides;
  for (int i = 0; i <= last; ++i) {
    const int axis = i == 0 ? 0 : i == 1 ? last : i - 1;
    shape.push_back(tensor.shape()[axis]);
    strides.push_back(tensor.strides()[axis]);
  }
  return {tensor.data(), tensor.dtype(), shape, strides, tensor.device()};
}

std::optional<ConstTensorView> flattened(const ConstTensorView& tensor) {
  int64_t length = 1, step = 0;
  for (int axis = tensor.rank() - 1; axis >= 2; length *= tensor.shape()[axis--]) {
    if (length == 1) step = stride_along(tensor, axis);
    if (tensor.shape()[axis] > 1 && tensor.strides()[axis] != step * length) return std::nullopt;
  }
  return ConstTensorView(tensor.data(), tensor.dtype(),
                         {tensor.shape()[0], tensor.shape()[1], length},
                         {stride_along(tensor, 0), stride_along(tensor, 1), step}, tensor.device());
}

// Of the spatial axes, from the innermost.
PerAxis<int> innermost_first(const Dims& dims, int64_t absent, int64_t unit = 1) {
  return per_axis([&](int axis) {
    return static_cast<int>(axis + 2 < dims.size() ? dims[dims.size() - 1 - axis] / unit : absent);
  });
}

int64_t product_from(const Dims& shape, int first) {
  return std::accumulate(shape.begin() + first, shape.end(), int64_t{1}, std::multiplies<>());
}

}  // namespace

List::List(const ConstTensorView& tensor, Kind kind)
    : view(flattened(channels_first(tensor, kind)).value()),
      images(view.shape()[0]),
      channels(view.shape()[1]),
      length(view.shape()[2]) {}

Packed List::packed(const ConstTensorView& tensor, Kind kind) {
  if (flattened(channels_first(tensor, kind))) return Packed(&tensor);
  const bool stays_last = kind == Kind::Image && stride_along(tensor, 1) == 1;
  return {tensor, (stays_last ? channels_last_strides : contiguous_strides)(tensor.shape())};
}

ConstTensorView List::part(Range places, Range images) const {
  const Dims& strides = view.strides();
  return {element_at(view, images.first * strides[0] + places.first * strides[2]),
          view.dtype(),
          {images.count, channels, places.count},
          strides,
          view.device()};
}

const Buffer& List::lay_out(Buffer& buffer, Range places, Range images) const {
  const Dims& strides = view.strides();
  return buffer.point_at(part(places, images).data())
      .then(channels, strides[1])
      .then(places.count, strides[2])
      .then(images.count, strides[0]);
}

const Buffer& List::lay_out_groups(Buffer& buffer, int lanes, Range channels, Range images) const {
  const Dims& strides = view.strides();
  return buffer.point_at(element_at(view, images.first * strides[0] + channels.first * strides[1]))
      .then(lanes, strides[1])
      .then(length, strides[2])
      .then(channels.count / lanes, lanes * strides[1])
      .then(images.count, strides[0]);
}

Sampler::Sampler(Call& call, const Sampling& sampling, const ConstTensorView& positions,
                 const Dims& shape)
    : call(call),
      sampling(sampling),
      type(sampling.input.dtype()),
      axes(sampling.axes()),
      taps(sampling.options.mode == SamplingMode::Nearest   ? 1
           : sampling.options.mode == SamplingMode::Bicubic ? 4
                                                            : 2),
      images(shape[0]),
      channels(shape[1]),
      points(product_from(shape, 2)),
      pixels(product_from(sampling.input.shape(), 2)),
      positions_(positions),
      shape_(shape) {}

LatticeGroup Sampler::lattice(int64_t first_point) const {
  return {.length = innermost_first(shape_, 1),
          .first_point = first_point,
          .align_corners = sampling.options.align_corners};
}

Sampler::Windows::Windows(const Sampler& of, Range places, Range images, const Dims& strides,
                          int alignment)
    : lattice(of.lattice(places.first)),
      points{.is_affine = of.sampling.is_affine,
             .is_narrow = is_16_bit_float(of.positions_.dtype()),
             .adds_index = of.sampling.options.coordinates == CoordinateSystem::Offsets,
             .theta = &positions_,
             .wide = &positions_,
             .narrow = &positions_},
      window{.side = innermost_first(of.sampling.input.shape(), 1),
             .stride = innermost_first(strides, 0, alignment),
             .reach = kMaxKernelIndex / alignment,
             .is_contiguous =
                 strides[of.axes + 1] == 1 && of.sampling.input.shape()[of.axes + 1] >= of.taps,
             .is_normalized = of.sampling.options.coordinates == CoordinateSystem::Normalized,
             .pads_zeros = of.sampling.options.padding_mode == PaddingMode::Zeros,
             .reflects = of.sampling.options.padding_mode == PaddingMode::Reflection} {
  const ConstTensorView& given = of.positions_;
  if (!of.sampling.is_affine) {
    List(given, List::Kind::Grid).lay_out(positions_, places, images);
    return;
  }
  positions_.point_at(element_at(given, images.first * stride_along(given, 0)))
      .then(of.axes + 1, given.strides()[2])
      .then(of.axes, given.strides()[1])
      .then(images.count, given.strides()[0]);
}

const Variant* Sampler::find(const Need& need, Form form) const {
  form.axes = axes, form.taps = taps;
  return call.find(need, form, [&](const Variant& variant) {
    const int64_t least_channels = int64_t{variant.knobs.lanes} * variant.knobs.group;
    if (call.on_cuda()) return channels >= least_channels;
    return points >= variant.knobs.lanes &&
           (!form.runs_along_channels() || channels >= least_channels);
  });
}

const Variant& Sampler::most_general(const Need& need) const {
  return call.require(need, {Layout::Strided, axes, taps});
}

bool Sampler::lists_points() const {
  constexpr int64_t kMostAcross = 16;
  return !sampling.is_affine &&
         points <= kMostAcross * *std::max_element(shape_.begin() + 2, shape_.end());
}

int64_t Sampler::images_at_once(std::initializer_list<const ConstTensorView*> others) const {
  // A GPU has a thread for each channel of each point, or of each pixel.
  int64_t most = kMaxKernelIndex / (std::max<int64_t>(channels, axes) * std::max(points, pixels));
  for (const auto& tensors : {{&sampling.input, &positions_}, others}) {
    for (const ConstTensorView* each : tensors) {
      const int64_t stride = std::max<int64_t>(std::abs(stride_along(*each, 0)), 1);
      most = std::min(most, 1 + (kMaxKernelIndex - span_from(*each, 1)) / stride);
    }
  }
  return std::clamp<int64_t>(most, 1, images);
}

int Sampler::share_tiles(const Variant& variant, Range places, Range images) const {
  const int64_t of_a_point = channels * taps * taps / 2 + 1;
  call.share_work(images.count * places.count * of_a_point, variant.knobs);
  return units_per_task(variant.knobs,
                        std::min<int64_t>(places.count, variant.knobs.tile_width) * of_a_point);
}

}  // namespace halokern::detail
