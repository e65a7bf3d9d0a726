#include "runtime/pointwise/sum.h"

#include "kernels.h"
#include "runtime/pointwise/map.h"

namespace halokern::detail {
namespace {

struct Chunks {
  int steps;
  int64_t count;
};

Chunks chunks_of(const Knobs& knobs, int64_t width, int64_t rows) {
  const int64_t turns = divide_up(divide_up(width, knobs.lanes) * rows, knobs.threads);
  const int64_t steps = std::clamp<int64_t>(turns, 1, knobs.steps);
  // An empty sum still has a result.
  return {static_cast<int>(steps), std::max<int64_t>(1, divide_up(turns, steps))};
}

Chunks chunks_of(const Knobs& knobs, const Loops& piece) {
  return chunks_of(knobs, piece.loops[0].extent, piece.loops[1].extent * piece.loops[2].extent);
}

size_t bytes_for(int64_t count, DType type) { return round_up(count, 4) * size_of(type); }

}  // namespace

SumPlan::SumPlan(Call& call, const Kernel& kernel, DType input_type, DType target_type,
                 const Ports& ports, DType result_type)
    : call_(call),
      operands_(ports),
      need_{kernel, {input_type, target_type, compute_type(input_type)}, operands_.shape_class()},
      middle_need_{kernels::sum, all_of(need_.types[2])},
      last_need_{kernels::sum, {need_.types[2], need_.types[2], result_type}},
      variant_(operands_.choose(call, need_)),
      middle_(call.require(middle_need_, "dense")),
      last_(call.require(last_need_, "dense")) {}

int64_t SumPlan::partial_count(const Variant& variant) const {
  int64_t count = 0;
  if (operands_.element_count() == 0) return count;
  operands_.for_each_piece([&](const Loops& piece, const PerOperand&) {
    count += chunks_of(variant.knobs, piece).count;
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
  while (chunks_of(last_.knobs, count, 1).count > 1) {
    count = chunks_of(middle_.knobs, count, 1).count;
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

void SumPlan::launch(const Need& need, const Variant& variant, const PointwiseOperands& operands,
                     double scale, void* results) const {
  const Knobs& knobs = variant.knobs;
  call_.share_work(operands.element_count(), knobs);
  operands.plan_traffic(call_);
  operands.for_each_piece([&](const Loops& piece, const PerOperand& offsets) {
    const Chunks chunks = chunks_of(knobs, piece);
    const int chunks_per_task =
        units_per_task(knobs, int64_t{chunks.steps} * knobs.threads * knobs.lanes);
    std::array<int, kPointwiseRank> extents{};
    for (int d = 0; d < kPointwiseRank; ++d) extents[d] = static_cast<int>(piece.loops[d].extent);
    // Nothing is read when there are no rows, and the width stays a valid divisor.
    if (extents[0] == 0) extents = {1, 1, 0};
    const Scalar factor(need.types[0], scale);
    Buffer partials(results);

    Arguments arguments;
    arguments.add(chunks_per_task, extents[0], extents[1], extents[2], chunks.steps, factor);
    const InputArguments inputs(arguments, operands, piece, offsets);
    call_.launch(need, variant, arguments.add(partials.then(chunks.count, 1)));
    results = offset_by(results, chunks.count * static_cast<int64_t>(size_of(need.types[2])));
  });
}

void SumPlan::run(double scale, void* result, std::byte* scratch) const {
  if (fits_one_launch(variant_)) return launch(need_, variant_, operands_, scale, result);

  const DType type = need_.types[2];
  void* partials = scratch;
  int64_t count = partial_count(variant_);
  if (count > 0) launch(need_, variant_, operands_, 1, partials);
  for (;;) {
    const ConstTensorView view(partials, type, {count});
    const PointwiseOperands level(Ports{{Port::Input, &view}});
    if (chunks_of(last_.knobs, count, 1).count == 1)
      return launch(last_need_, last_, level, scale, result);
    partials = offset_by(partials, static_cast<int64_t>(bytes_for(count, type)));
    launch(middle_need_, middle_, level, 1, partials);
    count = chunks_of(middle_.knobs, count, 1).count;
  }
}

}  // namespace halokern::detail
