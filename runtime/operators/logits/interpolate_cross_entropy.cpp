// interpolate_cross_entropy and its gradient.
#include "runtime/operators/logits/cross_entropy.h"

namespace halokern {

using namespace detail;

namespace {

using EntropyOptions = InterpolateCrossEntropyOptions;

// A record starts with these lists of one number a pixel.
enum List { kLargest, kInverseSums, kLists };

CrossEntropyOptions without_resize(const EntropyOptions& options) {
  return {options.reduction, options.weight, options.ignore_index, options.label_smoothing,
          options.check_range};
}

PixelBuffer list_in(const void* lists, int index, const CrossEntropy& of,
                    const ConstTensorView& target) {
  return PixelBuffer(list_like(target, offset_by(lists, of.bytes_of(index * of.pixels)), of.type));
}

}  // namespace

Dims interpolate_cross_entropy_record_shape(const Dims& target_shape) {
  return {kLists * ConstTensorView(nullptr, DType::U8, target_shape).element_count() +
          CrossEntropy::kTotals};
}

void interpolate_cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                               const TensorView& loss, const std::optional<TensorView>& record,
                               const EntropyOptions& options, const Context& context) {
  Call call("interpolate_cross_entropy", context, input.device());
  const Operand logits("input", input), labels("target", target), value("loss", loss),
      kept("record", record), weight("weight", options.weight);
  const LogitProblem problem = checked_enlargement_to_labels(call, logits, labels, options.resize);
  CrossEntropy of(call, input, target, value, kept, kLists, without_resize(options));
  call.begin({logits, labels, weight}, {value, kept}, /*in_place=*/false);
  const bool reduces = options.reduction != Reduction::None;
  if (of.pixels == 0 && !reduces) return;
  if (problem.is_at_full_size()) return of.run_at_full_size(loss, record);
  if (shrinks_first(call, problem)) {
    return run_shrunk(call, problem, nullptr, [&](auto& x, auto&, auto& inner) {
      interpolate_cross_entropy(x, target, loss, record, without_its_resize(options), inner);
    });
  }

  const auto& kernel = kernels::logits_cross_entropy;
  Enlargement sweep(call, {kernel, all_of(input.dtype())}, problem, {value, weight});
  const int64_t list = of.bytes_of(of.pixels);
  const int64_t loss_bytes = reduces ? list : 0;
  const auto [tables, losses, own_record] =
      split_scratch(call, sweep.table_bytes(), loss_bytes + list,
                    record ? 0 : kLists * list + of.bytes_of(CrossEntropy::kTotals));
  void* weights = offset_by(losses, loss_bytes);
  void* found = record ? record->data() : own_record;

  if (of.pixels > 0) {
    of.prepare(of.totals_in(found), weights);
    const Labels given(target, problem.channels(), options.ignore_index);
    const PixelBuffer first = reduces ? list_in(losses, 0, of, target) : PixelBuffer(loss),
                      second = list_in(found, kLargest, of, target),
                      third = list_in(found, kInverseSums, of, target),
                      fourth = list_in(weights, 0, of, target);
    call.launch(kernel, sweep.variant, "any",
                {.logits = sweep.prepare_sweep(tables),
                 .items = sweep.items(),
                 .labels = given.arguments(),
                 .classes = of.classes(of.totals_in(found)),
                 .target = &first,
                 .target2 = &second,
                 .target3 = &third,
                 .target4 = &fourth});
  }
  of.finish(losses, weights, of.pixels, loss, of.totals_in(found));
}

void interpolate_cross_entropy_backward(const ConstTensorView& grad_output,
                                        const ConstTensorView& input, const ConstTensorView& target,
                                        const ConstTensorView& record, const TensorView& grad_input,
                                        const EntropyOptions& options, const Context& context) {
  Call call("interpolate_cross_entropy_backward", context, input.device());
  const Operand logits("input", input), labels("target", target), value("grad_output", grad_output),
      kept("record", record), weight("weight", options.weight), result("grad_input", grad_input);
  const LogitProblem problem = checked_enlargement_to_labels(call, logits, labels, options.resize);
  CrossEntropy of(call, input, target, value, kept, kLists, without_resize(options));
  check_gradient(call, logits, result);
  call.begin({value, logits, labels, kept, weight}, {result}, /*in_place=*/false);
  if (of.pixels == 0) return;
  if (problem.is_at_full_size())
    return of.run_backward_at_full_size(grad_output, record, grad_input);
  if (shrinks_first(call, problem)) {
    return run_shrunk(call, problem, &grad_input, [&](auto& x, auto& dx, auto& inner) {
      interpolate_cross_entropy_backward(grad_output, x, target, record, dx,
                                         without_its_resize(options), inner);
    });
  }

  const auto& kernel = kernels::logits_cross_entropy_backward;
  LogitGradient gradient(call, {kernel, all_of(input.dtype())}, problem, {value, weight, result});
  const Labels given(target, problem.channels(), options.ignore_index);
  const PixelBuffer largest = list_in(record.data(), kLargest, of, target),
                    inverse_sums = list_in(record.data(), kInverseSums, of, target),
                    grads(broadcast(grad_output, target.shape()));
  const void* totals = of.totals_in(record.data());
  Buffer total_weight(of.total(totals, CrossEntropy::kOfPixels));
  call.launch(kernel, gradient.variant, "any",
              {.logits = gradient.prepare(call.scratch(gradient.table_bytes())),
               .gradient = gradient.tiles(),
               .labels = given.arguments(),
               .classes = of.classes(totals),
               .softmax = SoftmaxGroup{&largest, &inverse_sums},
               .grad_output = &grads,
               .total_weight = &total_weight.then(1, 1),
               .is_mean = options.reduction == Reduction::Mean,
               .is_reduced = options.reduction != Reduction::None,
               .target = gradient.prepare_target(grad_input)});
}

}  // namespace halokern
