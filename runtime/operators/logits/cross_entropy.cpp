// cross_entropy and its gradient.
#include "runtime/operators/logits/cross_entropy.h"

#include "runtime/planning/logits/tile_sums.h"

namespace halokern {

using namespace detail;

CrossEntropy::CrossEntropy(Call& call, const ConstTensorView& input, const ConstTensorView& target,
                           const Operand& value, const Operand& record, int lists,
                           const CrossEntropyOptions& options)
    : type(compute_type(input.dtype())),
      pixels(target.element_count()),
      call_(call),
      input_(input),
      target_(target),
      lists_(lists),
      options_(options) {
  check_ranges(call, options);
  check_exactly(call, value, type, checked_loss_shape(call, options.reduction, target.shape()));
  check_exactly(call, record, type, {lists * pixels + kTotals});
  check_exactly(call, {"weight", options.weight}, type, {input.shape()[1]});
  if (record && record->strides()[0] != 1)
    call.fail(ErrorCode::InvalidArgument, "record must be contiguous");
  if (options.weight) weights_.point_at(options.weight->data());
  weights_.then(input.shape()[1], options.weight ? options.weight->strides()[0] : 0);
  class_total_.then(1, 1);
}

ClassesGroup CrossEntropy::classes(const void* totals) {
  return {.label_smoothing = options_.label_smoothing,
          .is_smoothed = options_.label_smoothing != 0,
          .has_weights = options_.weight.has_value(),
          .weights = &weights_,
          .class_total = &class_total_.point_at(total(totals, kOfClasses))};
}

void CrossEntropy::prepare(void* totals, void* spare) const {
  if (options_.check_range)
    Labels(target_, input_.shape()[1], options_.ignore_index).check_range(call_, spare);
  if (options_.weight && options_.label_smoothing != 0)
    add_up_serially(call_, *options_.weight, total(totals, kOfClasses));
}

void CrossEntropy::finish(const void* losses, const void* weights, int64_t length,
                          const TensorView& loss, void* totals) const {
  const bool is_mean = options_.reduction == Reduction::Mean;
  void* total_weight = total(totals, kOfPixels);
  if (is_mean) add_up_mean(call_, {type, losses, length, 2}, loss.data(), total_weight);
  if (options_.reduction == Reduction::Sum) add_up(call_, {type, losses, length}, loss.data());
  // The weight of a label that is out of range is NaN.
  if (void* witness = call_.range_witness())
    add_up(call_, {type, is_mean ? total_weight : weights, is_mean ? 1 : length}, witness);
}

void CrossEntropy::run_at_full_size(const TensorView& loss,
                                    const std::optional<TensorView>& record) {
  if (pixels == 0)
    return finish(nullptr, nullptr, 0, loss,
                  record ? record->data() : call_.scratch(bytes_of(kTotals)));
  const auto& kernel = kernels::full_size_cross_entropy;
  const bool is_unreduced = options_.reduction == Reduction::None;
  LogitTiles tiles(call_, kernel, {input_, target_, is_unreduced ? &loss : nullptr});
  if (!tiles.applies()) call_.fail_as_not_built(input_.dtype());
  PixelPartials partials(tiles, type);
  const size_t of_flags = options_.check_range ? pixels * sizeof(float) : 0;
  const auto [sums, own_totals] =
      split_scratch(call_, std::max(partials.bytes(), of_flags), bytes_of(kTotals));
  void* totals = record ? totals_in(record->data()) : own_totals;
  partials.place(sums);

  prepare(totals, sums);
  const Labels labels(tiles.labels(), input_.shape()[1], options_.ignore_index);
  const PixelBuffer losses(tiles.of_pixels());
  call_.launch(kernel, *tiles.cut().variant, tiles.shapes,
               {.source = tiles.source(),
                .tile = tiles.arguments(),
                .caching = tiles.caching(),
                .staging = tiles.staging(),
                .bundles = partials.bundles(),
                .labels = labels.arguments(),
                .classes = classes(totals),
                .losses = &losses,
                .is_unreduced = is_unreduced,
                .target = partials.buffer(0),
                .target2 = partials.buffer(1)});
  finish(sums, partials.buffer(1)->data(), partials.lists().length, loss, totals);
}

void CrossEntropy::run_backward_at_full_size(const ConstTensorView& grad_output,
                                             const ConstTensorView& record,
                                             const TensorView& grad_input) {
  const auto& kernel = kernels::full_size_cross_entropy_backward;
  const ConstTensorView of_pixels = broadcast(grad_output, target_.shape());
  LogitTiles tiles(call_, kernel, {input_, target_, &of_pixels, &grad_input});
  if (!tiles.applies()) call_.fail_as_not_built(input_.dtype());
  const Labels labels(tiles.labels(), input_.shape()[1], options_.ignore_index);
  const PixelBuffer grads(tiles.of_pixels());
  const void* totals = totals_in(record.data());
  Buffer total_weight(total(totals, kOfPixels));
  call_.launch(kernel, *tiles.cut().variant, tiles.shapes,
               {.source = tiles.source(),
                .tile = tiles.arguments(),
                .caching = tiles.caching(),
                .staging = tiles.staging(),
                .labels = labels.arguments(),
                .classes = classes(totals),
                .grad_output = &grads,
                .total_weight = &total_weight.then(1, 1),
                .is_mean = options_.reduction == Reduction::Mean,
                .target = tiles.gradient()});
}

void cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                   const TensorView& loss, const std::optional<TensorView>& record,
                   const CrossEntropyOptions& options, const Context& context) {
  Call call("cross_entropy", context, input.device());
  const Operand logits("input", input), labels("target", target), value("loss", loss),
      kept("record", record);
  check_full_size(call, logits, labels);
  CrossEntropy of(call, input, target, value, kept, 0, options);
  call.begin({logits, labels, {"weight", options.weight}}, {value, kept}, /*in_place=*/false);
  if (of.pixels > 0 || options.reduction != Reduction::None) of.run_at_full_size(loss, record);
}

void cross_entropy_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                            const ConstTensorView& target, const ConstTensorView& record,
                            const TensorView& grad_input, const CrossEntropyOptions& options,
                            const Context& context) {
  Call call("cross_entropy_backward", context, input.device());
  const Operand logits("input", input), labels("target", target), value("grad_output", grad_output),
      kept("record", record), result("grad_input", grad_input);
  check_full_size(call, logits, labels);
  CrossEntropy of(call, input, target, value, kept, 0, options);
  check_exactly(call, result, input.dtype(), input.shape());
  call.begin({value, logits, labels, kept, {"weight", options.weight}}, {result},
             /*in_place=*/false);
  if (of.pixels > 0) of.run_backward_at_full_size(grad_output, record, grad_input);
}

}  // namespace halokern
