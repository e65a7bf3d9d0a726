#include "runtime/planning/logits/shrunk.h"

#include "runtime/planning/resample/plans.h"

namespace halokern::detail {
namespace {

Dims resized_shape(const LogitProblem& problem) {
  Dims shape = problem.source.shape();
  for (int axis = 0; axis + 2 < shape.size(); ++axis)
    shape[shape.size() - 1 - axis] = problem.bands[axis].outputs;
  return shape;
}

}  // namespace

// 16-bit logits would be rounded once more.
bool shrinks_first(const Call& call, const LogitProblem& problem) {
  constexpr int64_t kFewestLogits = 1 << 14;
  const ConstTensorView& logits = problem.source;
  if (call.on_cuda() || logits.dtype() != compute_type(logits.dtype()) ||
      is_forced_to_be_general(call) || logits.element_count() < kFewestLogits)
    return false;
  const int64_t resized =
      ConstTensorView(nullptr, logits.dtype(), resized_shape(problem)).element_count();
  return problem.bands[0].outputs < problem.bands[0].inputs && resized > 0 &&
         2 * resized <= logits.element_count();
}

void run_shrunk(Call& call, const LogitProblem& problem, const TensorView* grad_input,
                const std::function<void(const ConstTensorView&, const TensorView&,
                                         const Context&)>& at_their_size) {
  const Dims shape = resized_shape(problem);
  auto placed = [&](std::byte* memory) {
    return TensorView(memory, problem.source.dtype(), shape, dense_strides(shape, problem.source));
  };
  const ConstTensorView part =
      grad_input != nullptr ? problem.read.within(*grad_input) : problem.source;
  std::array<Band, 3> transposed = problem.bands;
  for (Band& band : transposed) band.transposed = true;

  DryRun rehearsal;
  Context inner = call.context();
  inner.dry_run = &rehearsal;
  const TensorView nowhere = placed(nullptr);
  at_their_size(nowhere, nowhere, inner);
  size_t most = std::max(rehearsal.scratch_bytes,
                         scratch_for_any_alignment(call, {problem.source, nowhere, problem.bands}));
  if (grad_input != nullptr)
    most = std::max(most, scratch_for_any_alignment(call, {nowhere, part, transposed}));

  const size_t bytes = Arena::padded(nowhere);
  const auto [first, second, rest] =
      split_scratch(call, bytes, grad_input != nullptr ? bytes : 0, most);
  const TensorView logits = placed(first), gradient = placed(second);
  run_resampling_in(call, {problem.source, logits, problem.bands}, rest);
  inner.dry_run = call.context().dry_run;
  inner.scratch = {rest, most};
  at_their_size(logits, gradient, inner);
  if (grad_input == nullptr) return;
  fill_outside(call, *grad_input, problem.read, 0);
  run_resampling_in(call, {gradient, part, transposed}, rest);
}

}  // namespace halokern::detail
