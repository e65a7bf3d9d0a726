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
      input_(of, {kernel_, is_float(of.type) ? all_of(of.type) : bits_of_size(size_of(of.type))},
             {.layout = Layout::Channels, .strided_store = true}, output),
      points_at_once_(of.points),
      images_at_once_(std::min(of.images_at_once({&output}), input_.images_at_once())) {
  if (!input_.wants_other_points()) return;
  const int64_t points = (of.call.on_cuda() ? kChunkOnCuda : kChunkOnTheCpu) / of.channels;
  points_at_once_ = std::min(of.points, std::max(points, kFewestPoints));
  images_at_once_ = std::clamp<int64_t>(points / of.points, 1, images_at_once_);
}

size_t Forward::bytes() const {
  return input_.wants_other_points()
             ? images_at_once_ * points_at_once_ * of_.channels * size_of(of_.type)
             : input_.bytes();
}

void Forward::run(const ConstTensorView& output, std::byte* scratch) const {
  const List list(output, List::Kind::Image);
  const bool repacks = input_.wants_other_points();
  for_each_range(of_.images, images_at_once_, [&](Range images) {
    for_each_range(of_.points, points_at_once_, [&](Range points) {
      const ConstTensorView part = list.part(points, images);
      const ConstTensorView written =
          repacks ? ConstTensorView(scratch, of_.type, part.shape(),
                                    channels_last_strides(part.shape()), part.device())
                  : part;
      const Variant& variant = input_.variant(written);
      const Sampler::Windows w = input_.windows(variant, points, images);
      Buffer input, target;
      List(written, List::Kind::Image).lay_out(target, {0, points.count}, {0, images.count});
      of_.call.launch(kernel_, variant, "any",
                      {.tiles_per_task = of_.share_tiles(variant, points, images),
                       .lattice = w.lattice,
                       .points = w.points,
                       .window = w.window,
                       .input = &input_.lay_out(input, images, scratch),
                       .sign = sign_to_flip(of_.type),
                       .target = &target});
      if (repacks) repack(of_.call, written, part);
    });
  });
}

}  // namespace halokern::detail
