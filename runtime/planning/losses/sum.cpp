#include "runtime/planning/losses/sum.h"

#include "kernels/losses.h"
#include "runtime/core/arena.h"

namespace halokern::detail {
namespace {

struct Partials {
  int steps;
  int64_t count;
};

Partials partials_of(const Knobs& knobs, int64_t width, int64_t rows) {
  const int64_t vectors_a_thread = divide_up(divide_up(width, knobs.lanes) * rows, knobs.threads);
  const int64_t steps = std::clamp<int64_t>(vectors_a_thread, 1, knobs.steps);
  // An empty sum still has a result.
  return {static_cast<int>(steps), std::max<int64_t>(1, divide_up(vectors_a_thread, steps))};
}

Partials partials_of(const Knobs& knobs, const Loops& chunk) {
  return partials_of(knobs, chunk.loops[0].extent, chunk.points_from(1));
}

Partials partials_of(const Knobs& knobs, const PackedTiles& tiles) {
  return partials_of(knobs, tiles.width(), tiles.height());
}

size_t bytes_for(int64_t count, DType type) { return round_up(count, 4) * size_of(type); }

}  // namespace

SumPlan::SumPlan(Call& call, const PointwiseKernel& kernel, DType input_type, DType target_type,
                 const Ports& ports, DType result_type)
    : call_(call),
      kernel_(kernel),
      operands_(ports),
      need_{kernel, {input_type, target_type, compute_type(input_type)}, operands_.shape_class()},
      middle_need_{kernels::sum, all_of(need_.types[2])},
      last_need_{kernels::sum, {need_.types[2], need_.types[2], result_type}},
      tiles_(PackedTiles::of(call, need_, operands_)),
      variant_((tiles_ ? tiles_->packed() : operands_).choose(call, need_)),
      middle_(call.require(middle_need_, {Layout::Dense})),
      last_(call.require(last_need_, {Layout::Dense})) {}

int64_t SumPlan::partial_count(const Variant& variant) const {
  int64_t count = 0;
  if (operands_.element_count() == 0) return count;
  if (tiles_) return tiles_->count() * partials_of(variant.knobs, *tiles_).count;
  operands_.arranged_for(variant).for_each_chunk([&](const Loops& chunk, const PerOperand&) {
    count += partials_of(variant.knobs, chunk).count;
  });
  return count;
}

bool SumPlan::fits_one_launch(const Variant& variant) const {
  return last_need_.types == middle_need_.types && partial_count(variant) == 1;
}

size_t SumPlan::scratch_bytes_for(const Variant& variant) const {
  if (fits_one_launch(variant)) return 0;
  int64_t count = partial_count(variant);
  size_t bytes = bytes_for(count, need_.types[2]);
  while (partials_of(last_.knobs, count, 1).count > 1) {
    count = partials_of(middle_.knobs, count, 1).count;
    bytes += bytes_for(count, need_.types[2]);
  }
  return bytes;
}

size_t SumPlan::most_scratch_bytes() const {
  size_t bytes = 0;
  for (const Variant& variant : need_.kernel) {
    if (variant.types == need_.types && (variant.target == Target::cuda) == call_.on_cuda()) {
      bytes = std::max(bytes, scratch_bytes_for(variant));
    }
  }
  return bytes;
}

void SumPlan::launch(const PointwiseKernel& kernel, const Need& need, const Variant& variant,
                     const PointwiseOperands& operands, double scale, void* results) const {
  const Knobs& knobs = variant.knobs;
  call_.share_work(operands.element_count(), knobs);
  operands.plan_traffic(call_);
  operands.for_each_chunk([&](const Loops& chunk, const PerOperand& offsets) {
    const Partials partials = partials_of(knobs, chunk);
    PointwiseArguments arguments(need.types[0], {{"scale", scale}});
    arguments.units_per_task =
        units_per_task(knobs, int64_t{partials.steps} * knobs.threads * knobs.lanes);
    arguments.steps = partials.steps;
    operands.describe(arguments, chunk, offsets);
    // Nothing is read when there are no rows, and the width stays a valid divisor.
    if (arguments.width == 0) {
      arguments.width = arguments.height = 1;
      arguments.depth = 0;
    }
    arguments.output.point_at(results).then(partials.count, 1);
    call_.launch(kernel, variant, need.shapes, arguments);
    results = offset_by(results, partials.count * static_cast<int64_t>(size_of(need.types[2])));
  });
}

void SumPlan::launch_first(double scale, void* results) const {
  if (!tiles_)
    return launch(kernel_, need_, variant_, operands_.arranged_for(variant_), scale, results);
  // Each tile has as many partial sums as a whole one. Those past its end are 0.
  const Partials partials = partials_of(variant_.knobs, *tiles_);
  const int64_t bytes = partials.count * static_cast<int64_t>(size_of(need_.types[2]));
  auto complete = [&](PointwiseArguments& arguments, const Loops&, const PerOperand&,
                      int64_t tile) {
    arguments.steps = partials.steps;
    arguments.output.point_at(offset_by(results, tile * bytes)).then(partials.count, 1);
  };
  tiles_->run(call_, kernel_, need_, variant_, {{"scale", scale}}, std::ref(complete));
}

void SumPlan::run(double scale, void* result, std::byte* scratch) const {
  if (fits_one_launch(variant_)) return launch_first(scale, result);

  const DType type = need_.types[2];
  Arena arena(scratch);
  int64_t count = partial_count(variant_);
  void* partials = arena.take(bytes_for(count, type));
  if (count > 0) launch_first(1, partials);
  for (;;) {
    const ConstTensorView view(partials, type, {count});
    const PointwiseOperands level(Ports{{Port::Input, Port::kInput, &view}});
    if (partials_of(last_.knobs, count, 1).count == 1)
      return launch(kernels::sum, last_need_, last_, level, scale, result);
    count = partials_of(middle_.knobs, count, 1).count;
    partials = arena.take(bytes_for(count, type));
    launch(kernels::sum, middle_need_, middle_, level, 1, partials);
  }
}

}  // namespace halokern::detail
