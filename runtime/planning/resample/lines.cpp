// The plan for uint8 pictures on the CPU, which borrows the kernels of prepare_pictures. It keeps
// float32 between the passes, and so rounds once like every other plan.
#include "runtime/planning/lines/cpu.h"
#include "runtime/planning/resample/plans.h"

namespace halokern::detail {
namespace {

bool is_within_limits(const ConstTensorView& view) {
  return std::max(pictures::span_from(view, 1), view.element_count() / view.shape()[0]) <=
             kMaxKernelIndex &&
         std::max(view.shape()[2], view.shape()[3]) <= pictures::kLongestSide;
}

pictures::Weights weights_of(const Tables& tables, int axis, int run) {
  const Buffer& table = *tables.of_axis(axis);
  return {static_cast<const int*>(table.data()), table.stride(1), round_up(tables.taps(axis), run),
          tables.taps(axis)};
}

}  // namespace

Offer offer_lines(const Call& call, const Problem& problem) {
  if (call.on_cuda() || problem.types() != all_of(DType::U8) || problem.epilogue != nullptr)
    return "it is for uint8 on the CPU";
  if (problem.source.rank() != 4 || problem.channel_axis != 1 ||
      problem.channels() > pictures::kMostChannels || !is_within_limits(problem.source) ||
      !is_within_limits(problem.target))
    return "it is for pictures of up to four channels";
  const Band& x = problem.bands[0];
  // Equal weights would all be rounded the same way, and large ones would overflow.
  if (x.filter->window == Filter::Window::Area || std::abs(x.coefficient) > 1)
    return "its horizontal weights have 22 bits";
  if (!problem.has_few_taps()) return kManyTaps;
  const auto passes = pictures::find_passes(call, *x.filter, pictures::Arithmetic::RoundingOnce);
  if (!passes) return kNoVariant;

  const Choice choice{Arrangement::pixels(problem, /*any_strides=*/true),
                      passes->across,
                      "any",
                      {2, {{{.unroll = 2}}}}};
  // A block has as many rows as a vector has bytes, and the horizontal pass always comes first.
  const Band& y = problem.bands[1];
  const bool is_wasteful = 4 * y.inputs < passes->across->knobs.lanes ||
                           (x.outputs > 2 * x.inputs && y.inputs > 2 * y.outputs);
  return is_wasteful ? Offer(choice, 2, "most of its horizontal pass would be wasted") : choice;
}

void run_lines(const Resampling& job) {
  const auto &from = job.problem.source, &to = job.problem.target;
  const TensorView batch(const_cast<void*>(to.data()), DType::U8, to.shape(), to.strides());
  pictures::Preparation list{job.call, pictures::as_patches(batch), *job.problem.bands[1].filter};
  const auto& [x, y, z] = job.problem.bands;
  for (int64_t n = 0; n < from.shape()[0]; ++n) {
    pictures::Image& image = list.images.emplace_back();
    image.frame = {n, list.patch(), list.patch()};
    image.x = {x.inputs, x.outputs, 0, x.outputs, 0};
    image.y = {y.inputs, y.outputs, 0, y.outputs, 0};
    image.find_strips({element_at(from, n * stride_along(from, 0)),
                       DType::U8,
                       {y.inputs, x.inputs, job.problem.channels()},
                       {from.strides()[2], from.strides()[3], from.strides()[1]}},
                      {});
  }
  const pictures::GivenWeights given{weights_of(job.weights, 0, 2), weights_of(job.weights, 1, 1)};
  pictures::run_on_cpu(std::move(list), &given);
}

}  // namespace halokern::detail
