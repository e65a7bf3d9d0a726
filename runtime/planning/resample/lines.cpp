// The plan for uint8 pictures on the CPU, which borrows the kernels of prepare_pictures. It keeps
// float32 between the passes, and so rounds once like every other plan.
#include "runtime/planning/lines/cpu.h"
#include "runtime/planning/resample/plans.h"

namespace halokern::detail {
namespace {

bool is_within_limits(const ConstTensorView& view) {
  return std::max(span_from(view, 1), view.element_count() / view.shape()[0]) <= kMaxKernelIndex &&
         std::max(view.shape()[2], view.shape()[3]) <= pictures::kLongestSide;
}

pictures::Weights weights_of(const Tables& tables, int axis, int run) {
  const Buffer& table = *tables.of_axis(axis);
  return {static_cast<const int*>(table.data()), table.stride(1), round_up(tables.taps(axis), run),
          tables.taps(axis)};
}

// The rows of a tensor as runs of bytes: (run, channel, row, image). Interleaved channels are one.
std::optional<Loops> runs_of(const Problem& problem) {
  auto along = [&](int axis) {
    return Loops::Loop{problem.target.shape()[axis],
                       {stride_along(problem.source, axis), stride_along(problem.target, axis)}};
  };
  Loops runs;
  for (const int axis : {3, 1}) runs.push_back(along(axis));
  runs.sort_and_merge(kTarget);
  runs.fit_to(2);
  const PerOperand& steps = runs.loops[0].strides;
  if (steps[kSource] != 1 || steps[kTarget] != 1) return std::nullopt;
  for (const int axis : {2, 0}) runs.loops[runs.rank++] = along(axis);
  return runs;
}

// Where the width stays, one pass from bytes to bytes does it all, and nothing is transposed.
std::optional<Choice> choose_one_pass(const Call& call, const Problem& problem) {
  if (!problem.bands[0].is_identity) return std::nullopt;
  const Band& y = problem.bands[1];
  const Variant* variant =
      pictures::find_pass(call, kernels::pictures_filter, DType::U8, DType::U8);
  const std::optional<Loops> runs = runs_of(problem);
  if (variant == nullptr || !runs || runs->loops[0].extent < variant->knobs.lanes)
    return std::nullopt;
  const int64_t taps = round_up(y.taps(), 2);
  const int64_t words = pictures::Weights{.rows = taps}.words_for(y.outputs) + y.inputs + taps;
  Work work = traffic_of(problem, "lines_uncached");
  work.add("lines_only_tap", problem.target.element_count(), taps);
  return Choice{.arrangement = Arrangement::pixels(problem, /*any_strides=*/true),
                .variant = variant,
                .tables = {2, {{{}, {.unroll = 2}}}},
                .scratch_bytes = words * sizeof(int),
                .work = work};
}

void run_one_pass(const Resampling& job, const Loops& runs) {
  constexpr int64_t kTaskBytes = 1 << 17;
  constexpr int kRows = 2, kFirstRow = 2;  // a loop, and a third operand
  Call& call = job.call;
  const Variant& halves =
      call.require({kernels::pictures_halves, all_of(DType::U8)}, {Layout::Rows});
  call.announce({kernels::pictures_halves, halves, "any"});
  call.announce({kernels::pictures_filter, *job.variant, "any"});
  if (call.is_dry_run()) return;

  const Band& y = job.problem.bands[1];
  const pictures::Weights table = pictures::in_halves(
      call, halves, weights_of(job.weights, 1, 2), y.outputs, reinterpret_cast<int*>(job.scratch));
  int* starts = reinterpret_cast<int*>(job.scratch) + table.words_for(y.outputs);
  for (int64_t i = 0; i < y.inputs + table.rows; ++i)
    starts[i] = static_cast<int>(std::min(i, y.inputs - 1) * runs.loops[kRows].strides[kSource]);

  // The source's place along the rows counts the outputs, as the table finds their inputs.
  Loops loops = runs;
  loops.loops[kRows].strides[kSource] = 0;
  loops.loops[kRows].strides[kFirstRow] = 1;
  Tiles tiles(loops);
  int64_t left = kTaskBytes;
  for (const int d : {0, 1}) left /= tiles.cut(d, kMaxKernelIndex);
  tiles.cut(kRows, left);
  call.share_tasks(tiles.count());
  call.run_tasks(tiles.count(), [&](int index) {
    const auto [box, offsets] = tiles[index];
    const auto &run = box.loops[0], &planes = box.loops[1], &rows = box.loops[kRows];
    const pictures::LinesBuffer source({element_at(job.problem.source, offsets[kSource]),
                                        run.extent, planes.extent, planes.strides[kSource], 1, 1}),
        target({element_at(job.problem.target, offsets[kTarget]), run.extent, planes.extent,
                planes.strides[kTarget], rows.extent, rows.strides[kTarget]});
    const pictures::TableBuffers weights(table, table.words,
                                         {offsets[kFirstRow], offsets[kFirstRow] + rows.extent});
    Buffer list(starts);
    call.run(kernels::pictures_filter, *job.variant,
             {.source = &source,
              .starts = &list.then(1, 1),
              .firsts = &weights.firsts,
              .weights = &weights.weights,
              .rounds_to_even = true,
              .bits = 0,
              .target = &target});
  });
}

// A block has as many rows as a vector has bytes, and the horizontal pass always comes first.
Work work_of_bands(const Problem& problem, int64_t lanes) {
  const auto& [x, y, z] = problem.bands;
  const int64_t images = problem.source.shape()[0];
  const int64_t rows = images * round_up(std::min(y.inputs, y.outputs * y.taps()), lanes);
  const int64_t width = x.outputs * problem.channels();
  const int64_t step = std::abs(problem.source.strides()[3]);
  const int64_t planes = problem.target.strides()[1] == 1 ? 1 : problem.channels();
  const bool is_copied = step > pictures::kMostChannels || x.inputs * step < lanes;
  const bool is_scattered = width / planes < lanes;
  Work work = traffic_of(problem, "lines_uncached");
  work.tasks = rows / lanes;
  work.add("lines", images);
  work.add("lines_source", rows, std::max(x.inputs * problem.channels(), lanes));
  work.add("lines_row", rows + images * y.outputs * planes);
  if (is_copied) work.add("lines_copied", images, y.inputs, x.inputs, problem.channels());
  if (is_scattered) work.add("lines_scattered", problem.target.element_count());
  work.add("lines_column", rows, width);
  work.add("lines_column_tap", rows, width, round_up(x.taps(), 2));
  work.add("lines_row_tap", images, y.outputs, planes, round_up(width / planes, lanes), y.taps());
  return work;
}

}  // namespace

Offer offer_lines(const Call& call, const Problem& problem) {
  if (call.on_cuda() || problem.types() != all_of(DType::U8) || problem.epilogue != nullptr)
    return "it is for uint8 on the CPU";
  if (problem.source.rank() != 4 || problem.channel_axis != 1 ||
      problem.channels() > pictures::kMostChannels || !is_within_limits(problem.source) ||
      !is_within_limits(problem.target))
    return "it is for pictures of up to four channels";
  const auto& [x, y, z] = problem.bands;
  // Equal weights would all be rounded the same way, and large ones would overflow.
  const Band& first = x.is_identity ? y : x;
  if (first.filter->window == Filter::Window::Area || std::abs(first.coefficient) > 1)
    return "the weights of its first pass have 22 bits";
  if (!problem.has_few_taps()) return kManyTaps;
  if (const std::optional<Choice> choice = choose_one_pass(call, problem)) return *choice;
  const auto passes = pictures::find_passes(call, *x.filter, pictures::Arithmetic::RoundingOnce);
  if (!passes) return kNoVariant;

  return Choice{.arrangement = Arrangement::pixels(problem, /*any_strides=*/true),
                .variant = passes->across,
                .tables = {2, {{{.unroll = 2}}}},
                .work = work_of_bands(problem, passes->across->knobs.lanes)};
}

void run_lines(const Resampling& job) {
  if (job.variant->types[1] == DType::U8) return run_one_pass(job, runs_of(job.problem).value());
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
