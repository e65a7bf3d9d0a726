#include "runtime/planning/sampling/sampling.h"

#include "runtime/planning/core/fill.h"
#include "runtime/planning/sampling/directions.h"

namespace halokern::detail {
namespace {

// Float32 counts to the first. At the second, a sum in fixed point still has 32 bits for a term.
constexpr int64_t kLongestAxis = 1 << 24, kMostPoints = 1 << 28;

Packed packed_positions(const Sampling& sampling, const ConstTensorView& tensor) {
  return sampling.is_affine ? Packed(&tensor) : List::packed(tensor, List::Kind::Grid);
}

}  // namespace

void check_limits(const Call& call, const Sampling& sampling, const Operand& output,
                  std::initializer_list<Operand> others) {
  auto limit = [&](const Operand& of, double count, int64_t most, const char* what) {
    if (count <= static_cast<double>(most)) return;
    call.fail(ErrorCode::LimitExceeded, of.name, " may have ", most, what, ", got the shape ",
              of->shape(), " and the strides ", of->strides());
  };
  const Operand input("input", sampling.input);
  for (const Operand& each : {input, output}) {
    double plane = 1;
    for (int axis = 2; axis < each->rank(); ++axis) {
      const auto length = static_cast<double>(each->shape()[axis]);
      // A grid's own indices matter only where they are added or mapped.
      if (each.view == input.view || sampling.is_affine ||
          sampling.options.coordinates == CoordinateSystem::Offsets)
        limit(each, length, kLongestAxis, " pixels along an axis");
      plane *= length;
    }
    if (each.view == output.view) limit(each, plane, kMostPoints, " points in an image");
    limit(each, plane * static_cast<double>(each->shape()[1]), kMaxKernelIndex,
          " elements in an image");
  }
  for (const auto& tensors : {{input, output}, others}) {
    for (const Operand& each : tensors) {
      if (!each || each->element_count() == 0) continue;
      limit(each, static_cast<double>(span_from(*each.view, 1)), kMaxKernelIndex,
            " elements between the ends of an image");
    }
  }
}

void run_sampling(Call& call, const Sampling& sampling, const ConstTensorView& output) {
  if (output.element_count() == 0) return;
  Packed positions = packed_positions(sampling, sampling.positions);
  Packed result = List::packed(output, List::Kind::Image);
  const Sampler of(call, sampling, *positions.view(), output.shape());
  const Forward forward(of, *result.view());
  const auto [of_positions, of_result, rest] =
      split_scratch(call, positions.bytes(), result.bytes(), forward.bytes());
  positions.read(call, of_positions);
  result.place(of_result);
  forward.run(*result.view(), rest);
  result.write_back(call);
}

void run_sampling_backward(Call& call, const Sampling& sampling, const ConstTensorView& grad_output,
                           const Operand& grad_input, const Operand& grad_positions) {
  const bool is_empty = grad_output.element_count() == 0;
  const bool scatters = grad_input && !is_empty;
  const bool has_slopes =
      grad_positions && !is_empty && sampling.options.mode != SamplingMode::Nearest;
  if (scatters || has_slopes) {
    Packed positions = packed_positions(sampling, sampling.positions);
    Packed incoming = List::packed(grad_output, List::Kind::Image);
    Packed dx = scatters ? List::packed(*grad_input.view, List::Kind::Image) : Packed();
    Packed slopes = has_slopes ? packed_positions(sampling, *grad_positions.view) : Packed();
    const Sampler of(call, sampling, *positions.view(), grad_output.shape());
    std::optional<FixedPointSums> sums;
    if (scatters && call.on_cuda()) sums.emplace(of, *incoming.view(), *dx.view());
    std::optional<PositionGradient> of_positions;
    if (has_slopes) of_positions.emplace(of, *incoming.view(), grad_positions->dtype());

    const auto [for_positions, for_incoming, for_dx, for_slopes, rest] =
        split_scratch(call, positions.bytes(), incoming.bytes(), dx.bytes(), slopes.bytes(),
                      std::max(sums ? sums->bytes() : 0, of_positions ? of_positions->bytes() : 0));
    positions.read(call, for_positions);
    incoming.read(call, for_incoming);
    dx.place(for_dx);
    slopes.place(for_slopes);
    if (sums) sums->run(*incoming.view(), *dx.view(), rest);
    if (scatters && !sums) add_in_order(of, *incoming.view(), *dx.view());
    if (of_positions) of_positions->run(*incoming.view(), *slopes.view(), rest);
    dx.write_back(call);
    slopes.write_back(call);
  }
  if (grad_input && !scatters) fill(call, *grad_input.view, 0);
  if (grad_positions && !has_slopes) fill(call, *grad_positions.view, 0);
}

}  // namespace halokern::detail
