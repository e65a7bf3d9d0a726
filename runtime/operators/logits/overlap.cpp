// interpolate_overlap and its gradient.
#include "runtime/operators/logits/checks.h"
#include "runtime/planning/logits/tile_sums.h"

namespace halokern {

using namespace detail;

namespace {

constexpr int kSums = 3;

bool has_labels(const Problem& problem) { return problem.target.rank() != problem.source.rank(); }

LogitProblem checked(Call& call, const Operand& input, const Operand& target,
                     const LogitsResize& resize) {
  const bool is_per_class = target->rank() == input->rank();
  return (is_per_class ? checked_enlargement : checked_enlargement_to_labels)(call, input, target,
                                                                              resize);
}

// `sums` may also be their gradient.
void check_sums(Call& call, const Problem& problem, const Operand& target, const Operand& sums) {
  if (!has_labels(problem)) check_numbers(call, target, target);
  check_exactly(call, sums, compute_type(problem.source.dtype()),
                {problem.source.shape()[0], problem.channels(), kSums});
  if (Trace* trace = call.trace()) trace->flag("labels", has_labels(problem));
}

struct SumsBuffer : Buffer {
  explicit SumsBuffer(const ConstTensorView& sums) : Buffer(sums.data()) {
    for (int axis = 2; axis >= 0; --axis) then(sums.shape()[axis], stride_along(sums, axis));
  }
};

// The sweep over the classes that comes first, and the four lists that it writes.
class Softmax {
 public:
  Softmax(Call& call, const Problem& problem, const Operand& sums)
      : call_(call),
        problem_(problem),
        sweep_(call, {kernels::logits_softmax, all_of(problem.source.dtype())}, problem, {sums}),
        largest(unplaced_list()),
        inverse_sums(unplaced_list()),
        labels(unplaced_list()),
        mean_slopes(unplaced_list()) {}

  // Takes the call's scratch memory. It gives room for the next kernel's tables, and the list of
  // mean slopes, which the forward has no use for and makes at least `spare_bytes` long.
  std::array<std::byte*, 2> run(const InterpolateOverlapOptions& options, const Buffer& grad_sums,
                                bool has_gradient, size_t table_bytes, size_t spare_bytes) {
    const auto pixels = static_cast<size_t>(problem_.target.element_count());
    const DType type = compute_type(problem_.source.dtype());
    const size_t list = pixels * size_of(type);
    const auto [tables, first, second, third, fourth] =
        split_scratch(call_, std::max(sweep_.table_bytes(), table_bytes), list, list,
                      pixels * sizeof(int32_t), std::max(list, spare_bytes));
    const Labels given(problem_.target, problem_.channels(), options.ignore_index);
    if (options.check_range && !has_gradient) given.check_range(call_, first);
    call_.launch(kernels::logits_softmax, sweep_.variant, "any",
                 {.logits = sweep_.prepare_sweep(tables),
                  .items = sweep_.items(),
                  .labels = given.arguments(),
                  .grad_sums = &grad_sums,
                  .has_gradient = has_gradient,
                  .target = &largest.point_at(first),
                  .target2 = &inverse_sums.point_at(second),
                  .target3 = &labels.point_at(third),
                  .target4 = &mean_slopes.point_at(fourth)});
    if (void* witness = call_.range_witness(); witness != nullptr && !has_gradient)
      add_up(call_, {type, fourth, problem_.target.element_count()}, witness);
    return {tables, fourth};
  }

 private:
  ConstTensorView unplaced_list() const { return list_like(problem_.target, nullptr, DType::F32); }

  Call& call_;
  const Problem& problem_;
  Enlargement sweep_;

 public:
  PixelBuffer largest, inverse_sums, labels, mean_slopes;
};

// These two give nothing, or false, where the tiles do not serve. The enlargement's kernels do.
std::optional<Lists> start_sums_at_full_size(Call& call, const LogitProblem& problem,
                                             const InterpolateOverlapOptions& options) {
  if (!problem.is_at_full_size()) return std::nullopt;
  const auto& kernel = kernels::full_size_overlap;
  LogitTiles tiles(call, kernel,
                   {.logits = problem.source,
                    .labels = problem.target,
                    .keeps_images_apart = true,
                    .goes_across_classes = true});
  ClassPartials partials(tiles, problem.source);
  if (!partials.fits()) return std::nullopt;

  const Labels labels(tiles.labels(), problem.channels(), options.ignore_index);
  const size_t of_flags = options.check_range ? problem.target.element_count() * sizeof(float) : 0;
  std::byte* scratch = call.scratch(std::max(partials.bytes(), of_flags));
  if (options.check_range) labels.check_range(call, scratch);
  partials.place(scratch);
  call.launch(kernel, *tiles.cut().variant, tiles.shapes,
              {.source = tiles.source(),
               .tile = tiles.arguments(partials.steps()),
               .caching = tiles.caching(),
               .staging = tiles.staging(),
               .groups = partials.arguments(),
               .labels = labels.arguments(),
               .target = partials.buffer(0),
               .target2 = partials.buffer(1),
               .target3 = partials.buffer(2),
               .target4 = partials.buffer(3)});
  if (void* witness = call.range_witness()) add_up(call, partials.witnesses(), witness);
  return partials.lists();
}

bool run_gradient_at_full_size(Call& call, const LogitProblem& problem,
                               const ConstTensorView& grad_sums, const TensorView& grad_input,
                               const InterpolateOverlapOptions& options) {
  if (!problem.is_at_full_size() || !has_narrow_offsets(grad_sums)) return false;
  const auto& kernel = kernels::full_size_overlap_backward;
  LogitTiles tiles(call, kernel,
                   {.logits = problem.source,
                    .labels = problem.target,
                    .gradient = &grad_input,
                    .keeps_images_apart = true});
  if (!tiles.applies()) return false;
  const Labels labels(tiles.labels(), problem.channels(), options.ignore_index);
  const SumsBuffer grads(grad_sums);
  call.launch(kernel, *tiles.cut().variant, tiles.shapes,
              {.source = tiles.source(),
               .tile = tiles.arguments(),
               .caching = tiles.caching(),
               .staging = tiles.staging(),
               .labels = labels.arguments(),
               .grad_sums = &grads,
               .target = tiles.gradient()});
  return true;
}

Lists start_softmax_sums(Call& call, const LogitProblem& problem, const Operand& result,
                         const InterpolateOverlapOptions& options) {
  if (const std::optional<Lists> lists = start_sums_at_full_size(call, problem, options))
    return *lists;
  const auto& kernel = kernels::logits_softmax_overlap;
  PlaneSums sums(call, {kernel, all_of(problem.source.dtype())}, problem, kSums);
  Softmax softmax(call, problem, result);
  const auto [tables, partials] =
      softmax.run(options, SumsBuffer(*result.view), /*has_gradient=*/false, sums.table_bytes(),
                  sums.partial_bytes());
  call.launch(kernel, sums.variant, "any",
              {.logits = sums.prepare(tables, partials),
               .items = sums.items(),
               .plane = sums.plane(),
               .softmax = SoftmaxGroup{&softmax.largest, &softmax.inverse_sums},
               .labels = &softmax.labels,
               .target = sums.partials(0),
               .target2 = sums.partials(1),
               .target3 = sums.partials(2)});
  return sums.lists();
}

Lists start_sigmoid_sums(Call& call, const Problem& problem,
                         const InterpolateOverlapOptions& options) {
  const auto& kernel = kernels::logits_sigmoid_overlap;
  PlaneSums sums(call, {kernel, all_of(problem.source.dtype())}, problem, kSums);
  const auto [tables, partials] = split_scratch(call, sums.table_bytes(), sums.partial_bytes());
  const Numbers truth(problem.target, problem.target);
  call.launch(kernel, sums.variant, "any",
              {.logits = sums.prepare(tables, partials),
               .items = sums.items(),
               .plane = sums.plane(),
               .truth = truth.as<TruthGroup>(),
               .ignored = static_cast<double>(options.ignore_index),
               .target = sums.partials(0),
               .target2 = sums.partials(1),
               .target3 = sums.partials(2)});
  return sums.lists();
}

}  // namespace

void interpolate_overlap(const ConstTensorView& input, const ConstTensorView& target,
                         const TensorView& sums, const InterpolateOverlapOptions& options,
                         const Context& context) {
  Call call("interpolate_overlap", context, input.device());
  const Operand logits("input", input), truth("target", target), result("sums", sums);
  const LogitProblem problem = checked(call, logits, truth, options.resize);
  check_sums(call, problem, truth, result);
  call.begin({logits, truth}, {result}, /*in_place=*/false);
  if (sums.element_count() == 0) return;
  if (shrinks_first(call, problem)) {
    return run_shrunk(call, problem, nullptr, [&](auto& x, auto&, auto& inner) {
      interpolate_overlap(x, target, sums, without_its_resize(options), inner);
    });
  }

  add_up(call,
         has_labels(problem) ? start_softmax_sums(call, problem, result, options)
                             : start_sigmoid_sums(call, problem, options),
         sums.data(), {}, sums.strides());
}

void interpolate_overlap_backward(const ConstTensorView& grad_sums, const ConstTensorView& input,
                                  const ConstTensorView& target, const TensorView& grad_input,
                                  const InterpolateOverlapOptions& options,
                                  const Context& context) {
  Call call("interpolate_overlap_backward", context, input.device());
  const Operand logits("input", input), truth("target", target), given("grad_sums", grad_sums),
      result("grad_input", grad_input);
  const LogitProblem problem = checked(call, logits, truth, options.resize);
  check_sums(call, problem, truth, given);
  check_gradient(call, logits, result);
  call.begin({given, logits, truth}, {result}, /*in_place=*/false);
  if (input.element_count() == 0) return;
  if (shrinks_first(call, problem)) {
    return run_shrunk(call, problem, &grad_input, [&](auto& x, auto& dx, auto& inner) {
      interpolate_overlap_backward(grad_sums, x, target, dx, without_its_resize(options), inner);
    });
  }

  const SumsBuffer grads(grad_sums);
  if (has_labels(problem)) {
    if (run_gradient_at_full_size(call, problem, grad_sums, grad_input, options)) return;
    const auto& kernel = kernels::logits_softmax_overlap_backward;
    LogitGradient gradient(call, {kernel, all_of(input.dtype())}, problem, {given, result});
    Softmax softmax(call, problem, given);
    std::byte* tables =
        softmax.run(options, grads, /*has_gradient=*/true, gradient.table_bytes(), 0)[0];
    call.launch(kernel, gradient.variant, "any",
                {.logits = gradient.prepare(tables),
                 .gradient = gradient.tiles(),
                 .softmax = SoftmaxGroup{&softmax.largest, &softmax.inverse_sums},
                 .labels = &softmax.labels,
                 .mean_slopes = &softmax.mean_slopes,
                 .grad_sums = &grads,
                 .target = gradient.prepare_target(grad_input)});
  } else {
    const auto& kernel = kernels::logits_sigmoid_overlap_backward;
    LogitGradient gradient(call, {kernel, all_of(input.dtype())}, problem, {given, result});
    const Numbers numbers(target, target);
    call.launch(kernel, gradient.variant, "any",
                {.logits = gradient.prepare(call.scratch(gradient.table_bytes())),
                 .gradient = gradient.tiles(),
                 .truth = numbers.as<TruthGroup>(),
                 .ignored = static_cast<double>(options.ignore_index),
                 .grad_sums = &grads,
                 .target = gradient.prepare_target(grad_input)});
  }
}

}  // namespace halokern
