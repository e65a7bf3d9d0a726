#include "runtime/planning/logits/enlargement.h"

#include <bit>

#include "runtime/planning/resample/tiling.h"

namespace halokern::detail {
namespace {

constexpr TableShape kTwoTaps = {.unroll = 2};

// Neighbours gain by sharing their loads only while those lie close together.
bool gains_by_sharing(const Band& band, int neighbours) {
  return band.taps(neighbours) <= int64_t{16} * neighbours;
}

// What a pixel's classes cost in blocks. Each block reads the pixel's operands again, and the last
// is computed whole.
int64_t cost_in_blocks(int64_t classes, const Variant& variant) {
  constexpr int64_t kOfOperands = 2;
  return divide_up(classes, variant.knobs.planes) * (variant.knobs.planes + kOfOperands);
}

template <class Predicate>
const Variant& choose(const Call& call, const Need& need, const Problem& problem, Others others,
                      Predicate fits) {
  bool is_narrow = has_narrow_offsets(problem.source) && has_narrow_offsets(problem.target);
  for (const Operand& other : others) is_narrow &= !other || has_narrow_offsets(*other.view);
  if (is_forced_to_be_general(call) || !is_narrow) return call.require(need, {Layout::Strided});

  const Variant* by_rows = call.find(need, {Layout::Rows}, fits);
  // Unless the rows are enlarged, no two lie in one gap.
  if (by_rows != nullptr && problem.bands[1].outputs <= problem.bands[1].inputs) return *by_rows;

  const Variant* best = nullptr;
  for (const int classes : {0, 2, 3, 6}) {
    const Form form{.layout = Layout::Unaligned,
                    .axes = Enlargement::is_a_picture_on_cuda(call, problem) ? 2 : 0,
                    .factor = classes};
    const Variant* next = call.find(need, form, fits);
    if (next != nullptr && (best == nullptr || cost_in_blocks(problem.channels(), *next) <
                                                   cost_in_blocks(problem.channels(), *best)))
      best = next;
  }
  if (best == nullptr) best = by_rows;
  return best != nullptr ? *best : call.require(need, {Layout::Strided});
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

// So many iterations, of `rows` each, cover the tallest gap below a source row.
int64_t iterations_of(const Problem& problem, int64_t rows) {
  return divide_up(transpose(problem).bands[1].taps(), rows);
}

// The items that split a gap's rows among them. Each enlarges the two source rows again, which a
// block of one row cannot afford.
int64_t shares_of_a_gap(int64_t rows, const Variant& variant) {
  const int64_t group = variant.knobs.group;
  return variant.form.layout == Layout::Rows ? 1 : std::max<int64_t>(1, (rows + group / 2) / group);
}

// The columns that a run of inputs reads, from the start of a vector to the end of one.
int64_t span_of(const Band& x, const Knobs& knobs, int64_t run) {
  return round_up(std::min(x.span(run, knobs.group_x) + knobs.lanes - 1, x.outputs), knobs.lanes);
}

// Of the runs whose columns nearly fill a tile, the one that leaves the fewest threads idle.
int64_t best_run(const Band& x, const Knobs& knobs) {
  constexpr int kCandidates = 4;
  const int64_t group = knobs.group_x, groups = divide_up(x.inputs, group);
  const int64_t longest = largest_that(std::min<int64_t>(groups, knobs.tile_width), [&](int64_t n) {
    return span_of(x, knobs, n * group) <= knobs.tile_width;
  });
  auto threads = [&](int64_t run) {
    return divide_up(x.inputs, run) * round_up(span_of(x, knobs, run), kWarp);
  };
  int64_t best = even_share(groups, longest) * group;
  for (int more = 1; more < kCandidates; ++more) {
    const int64_t run = divide_up(groups, divide_up(groups, longest) + more) * group;
    if (threads(run) < threads(best)) best = run;
  }
  return best;
}

// The CPU works out every group of its last run.
TableShape across_table(const Band& x, const Knobs& knobs, int64_t run) {
  return {.group = knobs.group_x, .targets = knobs.group_x > 1 ? round_up(x.inputs, run) : 0};
}

}  // namespace

LogitTables::LogitTables(Call& call, const Problem& problem, const Knobs& knobs, int64_t columns,
                         bool gaps_by_output)
    : call_(call),
      problem_(problem),
      axes_(call, problem,
            {3,
             {{{.group = knobs.lanes, .unroll = knobs.lanes == 1 ? 2 : 1, .targets = columns},
               kTwoTaps,
               kTwoTaps}}}),
      by_output_(gaps_by_output),
      source_(problem.source) {
  constexpr int64_t kFields = 4, kAlignment = 16;
  const Band& y = problem.bands[1];
  const int64_t length =
      round_up(std::max(y.outputs, by_output_ ? 0 : y.inputs) + knobs.group, kAlignment);
  if (length > kMaxKernelIndex / kFields) {
    call.fail(ErrorCode::LimitExceeded, "there may be ", kMaxKernelIndex / kFields, " rows, got ",
              std::max(y.inputs, y.outputs));
  }
  gaps_.then(length, 1).then(kFields, length);
  gap_bytes_ = length * kFields * size_of(compute_type(problem.source.dtype()));
}

LogitsGroup LogitTables::fill(std::byte* scratch, int items_per_task, int64_t iterations) {
  Arena arena(scratch);
  axes_.fill(call_, arena.take(axes_.bytes()));
  const auto& kernel = kernels::logits_gaps;
  const int64_t height = problem_.bands[1].outputs;
  const Need need{kernel, all_of(compute_type(problem_.source.dtype()))};
  call_.launch(kernel, call_.require(need, {Layout::Unaligned}), "any",
               {.vertical_table = axes_.of_axis(1),
                .height = height,
                .by_output = by_output_,
                .search_steps =
                    by_output_ ? 0 : static_cast<int>(std::bit_width(static_cast<size_t>(height))),
                .target = &gaps_.point_at(arena.rest())});
  return {.source = &source_,
          .depth_table = axes_.of_axis(2),
          .horizontal_table = axes_.of_axis(0),
          .horizontal_taps = axes_.taps(0),
          .gap_table = &gaps_,
          .items_per_task = items_per_task,
          .iterations = iterations};
}

// Where most source rows have no enlarged row below them, each of those has a gap of its own.
Enlargement::Enlargement(Call& call, const Need& need, const Problem& problem, Others others)
    : variant(choose(
          call, need, problem, others,
          [&](const Variant& v) { return gains_by_sharing(problem.bands[0], v.knobs.lanes); })),
      call_(call),
      problem_(problem),
      gaps_(std::min(problem.bands[1].inputs, problem.bands[1].outputs)),
      shares_(shares_of_a_gap(problem.bands[1].outputs / gaps_, variant)),
      tables_(call, problem, variant.knobs, 0, gaps_ < problem.bands[1].inputs) {}

bool Enlargement::is_a_picture_on_cuda(const Call& call, const Problem& problem) {
  const Band& z = problem.bands[2];
  return call.on_cuda() && z.inputs == 1 && z.outputs == 1 && !is_forced_to_be_general(call);
}

int64_t Enlargement::items_in_plane() const {
  const auto& [x, y, z] = problem_.bands;
  return divide_up(x.outputs, variant.knobs.lanes) * shares_ * gaps_ * z.outputs;
}

ItemsGroup Enlargement::items(int64_t planes_in_image) const {
  return {.width = problem_.bands[0].outputs,
          .gaps = gaps_,
          .shares = shares_,
          .depth = problem_.bands[2].outputs,
          .in_plane = items_in_plane(),
          .count = items_in_plane() * planes_in_image * problem_.source.shape()[0]};
}

LogitsGroup Enlargement::prepare(std::byte* tables, int64_t items_in_unit) {
  const Knobs& knobs = variant.knobs;
  const Band& y = problem_.bands[1];
  const int64_t item_logits = knobs.lanes * divide_up(y.outputs, gaps_ * shares_);
  const LogitsGroup group =
      tables_.fill(tables, units_per_task(knobs, items_in_unit * item_logits),
                   gaps_ < y.inputs ? 1 : iterations_of(problem_, shares_ * knobs.group));
  call_.share_work(logits_of(problem_), knobs);
  return group;
}

PlaneSums::PlaneSums(Call& call, const Need& need, const Problem& problem, int kinds, Others others)
    : Enlargement(call, need, problem, others) {
  const Knobs& knobs = variant.knobs;
  const auto& [x, y, z] = problem.bands;
  // No more slots than keep the partial sums within one number a pixel.
  const int64_t most = x.outputs * y.outputs * z.outputs / knobs.lanes / kinds / problem.channels();
  slots_ = std::max<int64_t>(1, std::min(divide_up(items_in_plane(), knobs.steps), most));
  steps_ = divide_up(items_in_plane(), slots_);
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
  return Enlargement::prepare(tables, slots_ * steps_ * variant.knobs.planes);
}

// Neighbouring threads of a GPU should read neighbouring pixels, and a CPU core a run of them.
PlaneGroup PlaneSums::plane() const {
  return {.steps = steps_,
          .slot_stride = call_.on_cuda() ? 1 : steps_,
          .step_stride = call_.on_cuda() ? slots_ : 1};
}

LogitGradient::LogitGradient(Call& call, const Need& need, const LogitProblem& problem,
                             Others others)
    : call_(call),
      problem_(problem),
      transposed_(transpose(problem)),
      variant(choose(call, need, problem, others,
                     [&](const Variant& v) {
                       return span_of(transposed_.bands[0], v.knobs, v.knobs.group_x) <=
                              int64_t{v.knobs.tile_width} * v.knobs.group_x;
                     })),
      run_(best_run(transposed_.bands[0], variant.knobs)),
      span_(span_of(transposed_.bands[0], variant.knobs, run_)),
      forward_(call, problem, variant.knobs, problem.bands[0].outputs + span_,
               /*gaps_by_output=*/false),
      backward_(call, transposed_,
                {3, {{across_table(transposed_.bands[0], variant.knobs, run_)}}}) {}

LogitsGroup LogitGradient::prepare(std::byte* tables) {
  const Knobs& knobs = variant.knobs;
  const int64_t work = std::max(logits_of(problem_), problem_.source.element_count());
  const int64_t rows = problem_.source.element_count() / problem_.bands[0].inputs;
  Arena arena(tables);
  std::byte* forward_tables = arena.take(forward_.bytes());
  backward_.fill(call_, arena.rest());
  const LogitsGroup group =
      forward_.fill(forward_tables, units_per_task(knobs, work / rows * knobs.rows * knobs.planes),
                    iterations_of(problem_, knobs.group));
  call_.share_work(work, knobs);
  return group;
}

const Buffer* LogitGradient::prepare_target(const TensorView& grad_input) {
  fill_outside(call_, grad_input, problem_.read, 0);
  return &target_.emplace(problem_.read.within(grad_input));
}

GradientGroup LogitGradient::tiles() const {
  return {.across_table = backward_.of_axis(0),
          .across_taps = backward_.taps(0),
          .through_table = backward_.of_axis(2),
          .through_taps = backward_.taps(2),
          .run = run_,
          .span = span_,
          .threads = round_up(even_share(span_, kMostThreads), kWarp),
          .slices = transposed_.bands[2].span(variant.knobs.slices)};
}

}  // namespace halokern::detail
