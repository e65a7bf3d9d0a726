#include "runtime/planning/sampling/directions.h"

namespace halokern::detail {
namespace {

// A chunk stays in the cache, but has points enough for whole vectors and for runs of each plane.
constexpr int64_t kChunkOnTheCpu = 1 << 19, kChunkOnCuda = 4 << 20, kFewestPoints = 64;

// The kernels take uint8, and wider integers as signed ones.
std::uint64_t sign_to_flip(DType type) {
  const bool differs =
      type == DType::I8 || type == DType::U16 || type == DType::U32 || type == DType::U64;
  return differs ? std::uint64_t{1} << (8 * size_of(type) - 1) : 0;
}

}  // namespace

Forward::Forward(const Sampler& of, const ConstTensorView& output)
    : of_(of),
      kernel_(is_float(of.type) ? kernels::sampling_forward : kernels::sampling_labels),
      points_at_once_(of.points),
      images_at_once_(of.images_at_once({&output})) {
  const Need need{kernel_, is_float(of.type) ? all_of(of.type) : bits_of_size(size_of(of.type))};
  // The scratch memory must not depend on where the tensors start, so only their strides decide it.
  auto suits_in_strides = [&](const ConstTensorView& tensor) {
    return of.suits(*variant_, {nullptr, of.type, tensor.shape(), tensor.strides()});
  };
  variant_ = of.find(need, Layout::Channels);
  repacks_ =
      variant_ != nullptr && suits_in_strides(of.sampling.input) && !suits_in_strides(output);
  if (of.along_channels(need) == nullptr || !(repacks_ || of.suits(*variant_, output)))
    variant_ = &of.for_any_strides(need);
  if (!repacks_) return;

  const int64_t points = (of.call.on_cuda() ? kChunkOnCuda : kChunkOnTheCpu) / of.channels;
  points_at_once_ = std::min(of.points, std::max(points, kFewestPoints));
  images_at_once_ = std::clamp<int64_t>(points / of.points, 1, images_at_once_);
}

size_t Forward::bytes() const {
  return repacks_ ? images_at_once_ * points_at_once_ * of_.channels * size_of(of_.type) : 0;
}

void Forward::run(const ConstTensorView& output, std::byte* scratch) const {
  const List list(output, List::Kind::Image);
  for_each_range(of_.images, images_at_once_, [&](Range images) {
    for_each_range(of_.points, points_at_once_, [&](Range points) {
      const ConstTensorView part = list.part(points, images);
      const ConstTensorView written =
          repacks_ ? ConstTensorView(scratch, of_.type, part.shape(),
                                     channels_last_strides(part.shape()), part.device())
                   : part;
      const Sampler::Windows w(of_, points, images, of_.sampling.input.strides(),
                               of_.alignment(*variant_));
      Buffer input, target;
      List(written, List::Kind::Image).lay_out(target, {0, points.count}, {0, images.count});
      of_.call.launch(kernel_, *variant_, "any",
                      {.tiles_per_task = of_.share_tiles(*variant_, points, images),
                       .lattice = w.lattice,
                       .points = w.points,
                       .window = w.window,
                       .input = &of_.lay_out_input(input, images),
                       .sign = sign_to_flip(of_.type),
                       .target = &target});
      if (repacks_) repack(of_.call, written, part);
    });
  });
}

}  // namespace halokern::detail
