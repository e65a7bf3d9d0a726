#include <utility>

#include "runtime/planning/core/sums.h"
#include "runtime/planning/sampling/directions.h"

namespace halokern::detail {
namespace {

// A matrix's gradient goes through those of its points, which are stored for a chunk at a time.
constexpr int64_t kPointsAtOnce = 1 << 20;
constexpr int64_t kPointsOfAPart = 64, kPartsOfAVector = 8;
// A chunk has enough of those to fill a GPU.
constexpr int64_t kPointsOfAThread = 16;

}  // namespace

PositionGradient::PositionGradient(const Sampler& of, const ConstTensorView& grad_output,
                                   DType gradient)
    : of_(of),
      real_(compute_type(of.type)),
      input_(of, {kernels::sampling_slopes, {of.type, gradient, gradient}},
             {.layout = Layout::Channels, .strided_load = true}, grad_output),
      points_at_once_(even_share(of.points, kPointsAtOnce)),
      images_at_once_(
          std::clamp<int64_t>(kPointsAtOnce / std::max(of.points, kPointsOfAPart), 1, of.images)),
      parts_(round_up(
          divide_up(points_at_once_, of.call.on_cuda() ? kPointsOfAThread : kPointsOfAPart),
          kPartsOfAVector)),
      all_parts_(parts_ * divide_up(of.points, points_at_once_)) {}

size_t PositionGradient::bytes_of_slopes() const {
  return Arena::padded(images_at_once_ * of_.axes * points_at_once_ * size_of(real_));
}

size_t PositionGradient::bytes() const {
  const int64_t sums = images_at_once_ * of_.axes * (of_.axes + 1) * all_parts_;
  return of_.sampling.is_affine ? bytes_of_slopes() + sums * size_of(real_) : input_.bytes();
}

void PositionGradient::run(const ConstTensorView& grad_output, const ConstTensorView& gradient,
                           std::byte* scratch) const {
  const List incoming(grad_output, List::Kind::Image);
  if (of_.sampling.is_affine) return run_affine(incoming, gradient, scratch);
  const List result(gradient, List::Kind::Grid);
  const Range all{0, of_.points};
  const int64_t most =
      std::min(of_.images_at_once({&grad_output, &gradient}), input_.images_at_once());
  for_each_range(of_.images, most, [&](Range images) {
    Buffer target;
    find_slopes(incoming, all, images, result.lay_out(target, all, images), scratch);
  });
}

void PositionGradient::find_slopes(const List& incoming, Range points, Range images,
                                   const Buffer& target, std::byte* scratch) const {
  const Variant& variant = input_.variant(incoming.view);
  const Sampler::Windows w = input_.windows(variant, points, images);
  Buffer input, source;
  of_.call.launch(kernels::sampling_slopes, variant, "any",
                  {.tiles_per_task = of_.share_tiles(variant, points, images),
                   .lattice = w.lattice,
                   .points = w.points,
                   .window = w.window,
                   .input = &input_.lay_out(input, images, scratch),
                   .grad_output = &incoming.lay_out(source, points, images),
                   .target = &target});
}

void PositionGradient::run_affine(const List& incoming, const ConstTensorView& grad_theta,
                                  std::byte* scratch) const {
  Call& call = of_.call;
  const int axes = of_.axes;
  Arena arena(scratch);
  std::byte *slopes = arena.take(bytes_of_slopes()), *sums = arena.rest();
  const Variant& variant = call.require({kernels::sampling_affine_sums, all_of(real_)},
                                        {.layout = Layout::Rows, .axes = axes});
  const int64_t most = std::min(images_at_once_, of_.images_at_once({&incoming.view, &grad_theta}));
  for_each_range(of_.images, most, [&](Range images) {
    const Lists lists{real_, sums, all_parts_, axes + 1, axes, images.count};
    void* next = sums;
    for_each_range(of_.points, kPointsAtOnce, [&](Range points) {
      Buffer written(slopes), read(slopes);
      written.then(axes, points.count)
          .then(points.count, 1)
          .then(images.count, axes * points.count);
      find_slopes(incoming, points, images, written, /*scratch=*/nullptr);

      Buffer target(
          std::exchange(next, offset_by(next, parts_ * static_cast<int64_t>(size_of(real_)))));
      read.then(points.count, 1).then(axes, points.count).then(images.count, axes * points.count);
      target.then(parts_, 1)
          .then(axes + 1, all_parts_)
          .then(axes, (axes + 1) * all_parts_)
          .then(images.count, int64_t{axes} * (axes + 1) * all_parts_);
      call.share_work(images.count * points.count, variant.knobs);
      call.launch(
          kernels::sampling_affine_sums, variant, "any",
          {.tiles_per_task = units_per_task(variant.knobs, kPointsOfAPart * kPartsOfAVector),
           .lattice = of_.lattice(points.first),
           .slopes = &read,
           .parts = parts_,
           .target = &target});
    });
    add_up(call, lists, element_at(grad_theta, images.first * stride_along(grad_theta, 0)), {},
           grad_theta.strides());
  });
}

}  // namespace halokern::detail
