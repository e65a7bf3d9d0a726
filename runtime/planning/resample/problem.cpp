#include "runtime/planning/resample/problem.h"

#include "runtime/planning/core/repack.h"

namespace halokern::detail {

double Problem::share_that_is_read() const {
  double share = 1;
  for (const Band& band : bands) share *= band.share_that_is_read();
  return share;
}

bool Problem::copies_bits() const {
  return std::ranges::all_of(bands, &Filter::picks, &Band::filter) && !bands[0].transposed &&
         epilogue == nullptr && source.dtype() == target.dtype();
}

double Problem::taps_of_a_target() const {
  double taps = 1;
  for (const Band& band : bands) taps *= static_cast<double>(band.taps());
  return taps;
}

bool Problem::has_few_taps() const {
  // Plain sums stay within 16 epsilons up to this many taps over all axes.
  constexpr int64_t kMostPlainTaps = 72;
  // And within a twentieth of a level up to this many, though a thousandth is usual.
  constexpr int64_t kMostForBytes = 4096;
  int64_t taps = 0;
  for (const Band& band : bands) taps += band.is_identity ? 0 : band.taps();
  return taps <= (source.dtype() == DType::U8 ? kMostForBytes : kMostPlainTaps);
}

// The horizontal pass is the dear one, so it runs on the side with fewer rows.
bool Problem::expands() const {
  const Band& decisive = bands[1].is_identity ? bands[0] : bands[1];
  return decisive.targets() >= decisive.sources();
}

std::string_view Problem::shape_class(int64_t row_channels) const {
  static constexpr std::array<std::array<std::string_view, 3>, 2> kClasses = {{
      {"narrow_gentle", "narrow_double", "narrow_steep"},
      {"wide_gentle", "wide_double", "wide_steep"},
  }};
  const auto [shorter, longer] = std::minmax(bands[0].inputs, bands[0].outputs);
  const int ratio = 4 * longer < 7 * shorter ? 0 : longer < 3 * shorter ? 1 : 2;
  return kClasses[longer * row_channels > 192 ? 1 : 0][ratio];
}

// A streamed line that is left half written costs more than a plain one. So each row of the target
// must be whole lines, unless a kernel writes long runs in order. Short rows take longer to compute
// than to write.
void Problem::plan_traffic(Call& call, bool writes_in_order) const {
  constexpr int64_t kLongRowBytes = 160;
  if (call.on_cuda()) return;
  const auto size = static_cast<int64_t>(size_of(target.dtype()));
  bool streams = reinterpret_cast<std::uintptr_t>(target.data()) % cpu::kCacheLineBytes == 0;
  for (int axis = 0; axis < target.rank(); ++axis) {
    const int64_t stride = stride_along(target, axis);
    streams &= stride == 1 || stride * size % cpu::kCacheLineBytes == 0;
  }
  if (writes_in_order && !streams) {
    const int64_t row = bands[0].targets() * stride_along(target, target.rank() - 1);
    const int64_t run = loops_of_copy(target, target).loops[0].extent;
    streams = row * size >= kLongRowBytes && run * size >= cpu::Run::kCapacity;
  }
  call.plan_traffic(work() * size, streams ? target.element_count() * size : 0);
}

Dims dense_strides(const Dims& shape, const ConstTensorView& model) {
  // The model may say nothing of an axis, which then lies just outside the next one.
  std::array<std::pair<int64_t, int>, kMaxRank> order{};
  int64_t distance = 0;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (stride_along(model, axis) != 0) distance = std::abs(model.strides()[axis]);
    if (distance == 0 && model.rank() > 2 && stride_along(model, 1) == 1) distance = 2;
    order[axis] = {distance, -axis};
  }
  std::partial_sort(order.begin(), order.begin() + shape.size(), order.begin() + shape.size());

  Dims strides = shape;
  int64_t elements = 1;
  for (int i = 0; i < shape.size(); ++i) {
    strides[-order[i].second] = elements;
    elements *= shape[-order[i].second];
  }
  return strides;
}

Arrangement::Dimension Arrangement::spatial(int axis) const {
  Dimension dimension;
  const int tensor_axis = problem_->source.rank() - 1 - axis;
  for (int side = 0; side < 2 && tensor_axis > problem_->channel_axis; ++side) {
    dimension.extent[side] = problem_->view(side).shape()[tensor_axis];
    dimension.stride[side] = stride_along(problem_->view(side), tensor_axis);
  }
  return dimension;
}

Loops::Loop Arrangement::batch_loop(int tensor_axis) const {
  return {
      problem_->source.shape()[tensor_axis],
      {stride_along(problem_->source, tensor_axis), stride_along(problem_->target, tensor_axis)}};
}

void Arrangement::add_batch_loops() {
  for (int axis = problem_->channel_axis - 1; axis >= 0; --axis) loops_.push_back(batch_loop(axis));
}

void Arrangement::fill_with_loops(std::initializer_list<int> dimensions) {
  loops_.fit_to(static_cast<int>(dimensions.size()));
  for (const int d : dimensions) {
    const Loops::Loop& loop = loops_.loops[kernel_loops_];
    dimensions_[d] = {{loop.extent, loop.extent},
                      {loop.strides[kSource], loop.strides[kTarget]},
                      kernel_loops_++};
  }
  for (const Dimension& dimension : dimensions_) {
    if (dimension.loop >= 0) continue;
    footprint_.elements *= dimension.extent[kTarget];
    for (const int side : {kSource, kTarget}) {
      footprint_.span[side] += (dimension.extent[side] - 1) * std::abs(dimension.stride[side]);
    }
  }
}

std::optional<Arrangement> Arrangement::rows(const Problem& problem, int64_t interleave,
                                             int least_axes) {
  Arrangement a(problem);
  const Dimension x = a.spatial(0);
  const Loops::Loop channel_loop = a.batch_loop(problem.channel_axis);
  auto pixels_are_apart_by = [&](int64_t distance) {
    return (x.extent[kSource] == 1 || x.stride[kSource] == distance) &&
           (x.extent[kTarget] == 1 || x.stride[kTarget] == distance);
  };
  if (channel_loop.extent <= interleave && channel_loop.strides[kSource] == 1 &&
      channel_loop.strides[kTarget] == 1 && pixels_are_apart_by(channel_loop.extent)) {
    a.channels = channel_loop.extent;
  } else if (pixels_are_apart_by(1)) {
    a.loops_.push_back(channel_loop);
  } else {
    return std::nullopt;
  }
  a.dimensions_[0] = {{x.extent[kSource] * a.channels, x.extent[kTarget] * a.channels}, {1, 1}};
  a.add_outer_axes(least_axes);
  return a.is_fast() ? std::optional(a) : std::nullopt;
}

std::optional<Arrangement> Arrangement::strided_rows(const Problem& problem) {
  Arrangement a(problem);
  a.dimensions_[0] = a.spatial(0);
  a.loops_.push_back(a.batch_loop(problem.channel_axis));
  a.add_outer_axes(/*least_axes=*/2);
  return a.has_narrow_offsets() ? std::optional(a) : std::nullopt;
}

void Arrangement::add_outer_axes(int least_axes) {
  add_batch_loops();
  while (axes > least_axes && problem_->bands[axes - 1].is_identity) --axes;
  for (int axis = 1; axis < 3; ++axis) {
    const Dimension dimension = spatial(axis);
    if (axis < axes) {
      dimensions_[axis] = dimension;
    } else {
      loops_.push_back(
          {dimension.extent[kSource], {dimension.stride[kSource], dimension.stride[kTarget]}});
    }
  }
  loops_.sort_and_merge(kTarget);
  axes == 1 ? fill_with_loops({1, 3, 4}) : fill_with_loops({3, 4});
}

Arrangement Arrangement::pixels(const Problem& problem, bool any_strides) {
  Arrangement a(problem);
  for (int axis = 0; axis < 3; ++axis) a.dimensions_[axis + 1] = a.spatial(axis);
  a.axes = problem.bands[2].inputs > 1 || problem.bands[2].outputs > 1 ? 3 : 2;
  a.footprint_.wide_offsets = any_strides;

  const Loops::Loop channel_loop = a.batch_loop(problem.channel_axis);
  if (any_strides) {
    a.loops_.loops[a.loops_.rank++] = channel_loop;
    a.add_batch_loops();
    a.fill_with_loops({0, 4});
  } else {
    a.dimensions_[0] = {{channel_loop.extent, channel_loop.extent},
                        {channel_loop.strides[kSource], channel_loop.strides[kTarget]}};
    if (channel_loop.extent == 1) a.dimensions_[0].stride = {1, 1};
    a.add_batch_loops();
    a.loops_.sort_and_merge(kTarget);
    a.fill_with_loops({4});
  }
  return a;
}

bool Arrangement::is_fast() const {
  return dimensions_[0].stride[kSource] == 1 && dimensions_[0].stride[kTarget] == 1 &&
         has_narrow_offsets();
}

bool Arrangement::has_narrow_offsets() const {
  return std::max({footprint_.span[kSource], footprint_.span[kTarget], footprint_.elements}) <=
         kMaxKernelIndex;
}

bool Arrangement::has_whole_vectors(int side, int lanes) const {
  bool whole = starts_aligned(problem_->view(side), lanes) && extent(side, 0) % lanes == 0;
  for (size_t d = 1; d < dimensions_.size(); ++d) whole &= dimensions_[d].stride[side] % lanes == 0;
  for (int d = 0; d < loops_.rank; ++d) whole &= loops_.loops[d].strides[side] % lanes == 0;
  return whole;
}

void Arrangement::count_in(int64_t unit_bytes) {
  auto convert = [&](int64_t& count) { count = count * unit_bytes_[kSource] / unit_bytes; };
  convert(footprint_.elements);
  for (const int side : {kSource, kTarget}) {
    convert(++footprint_.span[side]);
    convert(dimensions_[0].extent[side]);
    for (size_t d = 1; d < dimensions_.size(); ++d) convert(dimensions_[d].stride[side]);
    for (int d = 0; d < loops_.rank; ++d) convert(loops_.loops[d].strides[side]);
  }
  unit_bytes_ = {unit_bytes, unit_bytes};
}

void Arrangement::describe(Buffer& buffer, int side, const Loops& chunk, int64_t offset) const {
  buffer.point_at(offset_by(problem_->view(side).data(), offset * unit_bytes_[side]));
  for (const Dimension& d : dimensions_) {
    buffer.then(d.loop >= 0 ? chunk.loops[d.loop].extent : d.extent[side], d.stride[side]);
  }
}

}  // namespace halokern::detail
