#include "runtime/logits/enlargement.h"

#include "runtime/resample/tiling.h"

namespace halokern::detail {
namespace {

constexpr TableShape kTwoTaps = {.unroll = 2};

bool has_narrow_offsets(const ConstTensorView& view) {
  int64_t span = 0;
  for (int axis = 0; axis < view.rank(); ++axis)
    span += (view.shape()[axis] - 1) * std::abs(stride_along(view, axis));
  return span <= kMaxKernelIndex;
}

// Neighbours gain by sharing their loads only while those lie close together.
bool gains_by_sharing(const Band& band, int neighbours) {
  return band.taps(neighbours) <= int64_t{4} * neighbours;
}

template <class Predicate>
const Variant& choose(const Call& call, const Need& need, const Problem& problem, Others others,
                      Predicate fits) {
  bool is_narrow = has_narrow_offsets(problem.source) && has_narrow_offsets(problem.target);
  for (const Operand& other : others) is_narrow &= !other || has_narrow_offsets(*other.view);
  const Variant* variant = call.find(need, {Layout::Unaligned}, [&](const Variant& v) {
    return is_narrow && gains_by_sharing(problem.bands[0], v.knobs.lanes) && fits(v.knobs);
  });
  return variant != nullptr ? *variant : call.require(need, {Layout::Strided});
}

TableShape shape_of_columns(const Knobs& knobs, int64_t targets = 0) {
  return {.group = knobs.lanes, .unroll = knobs.lanes == 1 ? 2 : 1, .targets = targets};
}

int64_t logits_of(const Problem& problem) {
  int64_t count = problem.source.shape()[0] * problem.channels();
  for (const Band& band : problem.bands) count *= band.outputs;
  return count;
}

Problem transpose(Problem problem) {
  for (Band& band : problem.bands) band.transposed = true;
  return problem;
}

// The columns that a run of inputs reads, from the start of a vector to the end of one.
int64_t span_of(const Band& x, const Knobs& knobs, int64_t run) {
  return round_up(std::min(x.span(run) + knobs.lanes - 1, x.outputs), knobs.lanes);
}

int64_t longest_run(const Band& x, const Knobs& knobs) {
  int64_t run = knobs.group_x;
  while (run > 1 && span_of(x, knobs, run) > knobs.tile_width) run /= 2;
  return even_share(x.inputs, run);
}

}  // namespace

Enlargement::Enlargement(Call& call, const Need& need, const Problem& problem, Others others)
    : variant(choose(call, need, problem, others,
                     [&](const Knobs& k) { return gains_by_sharing(problem.bands[1], k.group); })),
      call_(call),
      problem_(problem),
      tables_(call, problem,
              {3, {{shape_of_columns(variant.knobs), {.group = variant.knobs.group}, kTwoTaps}}}),
      source_(problem.source) {}

LogitsGroup Enlargement::prepare(std::byte* tables, int64_t row_logits) {
  tables_.fill(tables);
  call_.share_work(logits_of(problem_), variant.knobs);
  return {.rows_per_task = units_per_task(variant.knobs, row_logits * variant.knobs.group),
          .source = &source_,
          .depth_table = tables_.of_axis(2),
          .horizontal_table = tables_.of_axis(0),
          .horizontal_taps = tables_.taps(0),
          .vertical_table = tables_.of_axis(1),
          .vertical_taps = tables_.taps(1)};
}

PlaneSums::PlaneSums(Call& call, const Need& need, const Problem& problem, int kinds, Others others)
    : Enlargement(call, need, problem, others) {
  const Knobs& knobs = variant.knobs;
  const auto& [x, y, z] = problem.bands;
  const int64_t blocks =
      divide_up(x.outputs, knobs.lanes) * divide_up(y.outputs, knobs.group) * z.outputs;
  // So many steps keep the partial sums within one number a pixel.
  const int64_t fewest = divide_up(kinds * problem.channels(), knobs.group);
  slots_ = std::max<int64_t>(1, std::min(divide_up(blocks, knobs.steps), blocks / fewest));
  steps_ = divide_up(blocks, slots_);
  lists_ = {compute_type(problem.source.dtype()),
            nullptr,
            slots_ * knobs.lanes,
            kinds,
            problem.channels(),
            problem.source.shape()[0]};
  if (lists_.count() > kMaxKernelIndex / lists_.length) {
    call.fail(ErrorCode::LimitExceeded, "N times C may be ",
              kMaxKernelIndex / lists_.length / kinds, " at this size, got ",
              problem.source.shape());
  }
}

size_t PlaneSums::partial_bytes() const {
  return lists_.count() * lists_.length * size_of(lists_.type);
}

LogitsGroup PlaneSums::prepare(std::byte* tables, std::byte* partials) {
  const int64_t lanes = variant.knobs.lanes, of_class = lists_.kinds * lists_.length;
  const int64_t list_bytes = lists_.length * static_cast<int64_t>(size_of(lists_.type));
  lists_.data = partials;
  for (int kind = 0; kind < lists_.kinds; ++kind) {
    partials_.at(kind)
        .point_at(offset_by(partials, kind * list_bytes))
        .then(lanes, 1)
        .then(slots_, lanes)
        .then(lists_.classes, of_class)
        .then(lists_.images, lists_.classes * of_class);
  }
  return Enlargement::prepare(tables, lists_.length * steps_ * variant.knobs.planes);
}

// Neighbouring threads of a GPU should read neighbouring pixels, and a CPU core a run of them.
PlaneGroup PlaneSums::plane() const {
  return {.width = problem_.bands[0].outputs,
          .height = problem_.bands[1].outputs,
          .depth = problem_.bands[2].outputs,
          .steps = steps_,
          .slot_stride = call_.on_cuda() ? 1 : steps_,
          .step_stride = call_.on_cuda() ? slots_ : 1};
}

LogitGradient::LogitGradient(Call& call, const Need& need, const Problem& problem, Others others)
    : call_(call),
      problem_(problem),
      transposed_(transpose(problem)),
      variant(choose(
          call, need, problem, others,
          [&](const Knobs& k) { return span_of(transposed_.bands[0], k, 1) <= k.tile_width; })),
      run_(longest_run(transposed_.bands[0], variant.knobs)),
      span_(span_of(transposed_.bands[0], variant.knobs, run_)),
      forward_(call, problem,
               {3,
                {shape_of_columns(variant.knobs, problem.bands[0].outputs + span_), kTwoTaps,
                 kTwoTaps}}),
      backward_(call, transposed_, {3}),
      source_(problem.source) {}

GradientGroup LogitGradient::prepare(std::byte* tables) {
  forward_.fill(tables);
  backward_.fill(
      static_cast<std::byte*>(offset_by(tables, static_cast<int64_t>(forward_.bytes()))));
  const int64_t work = std::max(logits_of(problem_), problem_.source.element_count());
  const int64_t rows = problem_.source.element_count() / problem_.bands[0].inputs;
  call_.share_work(work, variant.knobs);
  return {.source = &source_,
          .depth_table = forward_.of_axis(2),
          .horizontal_table = forward_.of_axis(0),
          .horizontal_taps = forward_.taps(0),
          .vertical_table = forward_.of_axis(1),
          .across_table = backward_.of_axis(0),
          .across_taps = backward_.taps(0),
          .down_table = backward_.of_axis(1),
          .down_taps = backward_.taps(1),
          .through_table = backward_.of_axis(2),
          .through_taps = backward_.taps(2),
          .rows_per_task = units_per_task(variant.knobs,
                                          work / rows * variant.knobs.rows * variant.knobs.planes),
          .run = run_,
          .span = span_,
          .threads = round_up(even_share(span_, kMostThreads), kWarp)};
}

}  // namespace halokern::detail
