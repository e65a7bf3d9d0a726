// Chooses among the kernels of an argmax. Each gives either the labels or the maxima.
#include "runtime/planning/logits/banded.h"
#include "runtime/planning/logits/enlargement.h"

namespace halokern::detail {
namespace {

struct ScoreBuffer : Buffer {
  ScoreBuffer(const std::optional<ConstTensorView>& scores, const Dims& logits)
      : Buffer(scores ? scores->data() : nullptr) {
    for (const int axis : {1, 0}) then(logits[axis], scores ? stride_along(*scores, axis) : 0);
  }
};

Need need_for(const Kernel& kernel, const Problem& problem, const ConstTensorView& output) {
  return {kernel, {problem.source.dtype(), output.dtype(), output.dtype()}};
}

// `plan` gives what has an output's tables, and `launch` takes that, their memory and the output.
template <class Plan, class Launch>
void write_each(Call& call, const ConstTensorView& labels, const std::optional<TensorView>& maxima,
                Plan plan, Launch launch) {
  auto of_labels = plan(labels), of_maxima = plan(maxima ? *maxima : labels);
  std::byte* tables = call.scratch(std::max(of_labels.table_bytes(), of_maxima.table_bytes()));
  launch(of_labels, tables, PixelBuffer(labels));
  if (maxima) launch(of_maxima, tables, PixelBuffer(*maxima));
}

}  // namespace

void write_labels(Call& call, const Problem& problem, const std::optional<Detour>& detour,
                  const std::optional<ConstTensorView>& scores, const ConstTensorView& labels,
                  const std::optional<TensorView>& maxima) {
  const ScoreBuffer given(scores, problem.source.shape());
  const bool is_narrow = has_narrow_offsets(problem.source) && has_narrow_offsets(labels) &&
                         (!maxima || has_narrow_offsets(*maxima)) &&
                         (!scores || has_narrow_offsets(*scores));
  auto sweeps_of = [&](const Kernel& kernel) {
    return [&](const ConstTensorView& output) {
      return Enlargement(call, need_for(kernel, problem, output), problem, {{"maxima", maxima}});
    };
  };
  if (!detour && !scores) {
    return write_each(call, labels, maxima, sweeps_of(kernels::logits_argmax),
                      [&](Enlargement& sweep, std::byte* tables, const Buffer& target) {
                        call.launch(kernels::logits_argmax, sweep.variant, "any",
                                    {sweep.prepare_sweep(tables), sweep.items(), &target});
                      });
  }
  // The rows of a gap have two taps, where a block of rows has about four.
  if (!detour && is_narrow && Enlargement::is_a_picture_on_cuda(call, problem) &&
      problem.source.dtype() != DType::F64) {
    return write_each(call, labels, maxima, sweeps_of(kernels::logits_scored_argmax),
                      [&](Enlargement& sweep, std::byte* tables, const Buffer& target) {
                        call.launch(kernels::logits_scored_argmax, sweep.variant, "any",
                                    {sweep.prepare_sweep(tables), sweep.items(), &given, &target});
                      });
  }
  const LogitBuffer source(problem.source);
  write_each(
      call, labels, maxima,
      [&](const ConstTensorView& output) {
        return BandedLogits(call, need_for(kernels::logits_winners, problem, output), problem,
                            detour, is_narrow);
      },
      [&](BandedLogits& logits, std::byte* tables, const Buffer& target) {
        logits.fill_tables(tables);
        call.launch(kernels::logits_winners, logits.variant, "any",
                    {.banded = logits.arguments(source, labels.shape()[0], problem.channels()),
                     .has_scores = scores.has_value(),
                     .given_scores = &given,
                     .target = &target});
      });
}

}  // namespace halokern::detail
