// The plan for the kernel of generators/resample/fold.h, which explains the words.
#include "runtime/planning/resample/frame.h"

namespace halokern::detail {
namespace {

struct FoldTile : Frame {
  FoldTile(const Problem& problem, const Choice& choice, const Buffer& source, const Buffer& target)
      : Frame(problem, choice, source, target), source_row(from.extent.x), target_row(to.extent.x) {
    const bool has_slices = form.axes == 3, has_gaps = !from.joins_rows() || !to.joins_rows();
    if (has_slices && has_gaps) return;
    if (has_slices) from.take_slices_for_rows(), to.take_slices_for_rows();

    // Whole rows are worth more than the budget, and a small call needs small tiles.
    const int64_t budget = std::clamp<int64_t>(problem.work() / 256, 4096, knobs.tile_kb << 10);
    height = knobs.rows;
    grow(width, has_slices ? target_row : 1, to.extent.x, kSharedMemoryBytes);
    grow(height, knobs.rows, to.extent.y, budget);
    if (height >= to.extent.y && is_one_run()) grow(planes, 1, to.extent.c, budget);
    across = divide_up(planes * source_width, knobs.lanes);
    // A large tile needs threads for its copy and its second pass, however few take the first.
    const int64_t busy =
        std::max(even_share(across * height / knobs.rows, knobs.threads), bytes / 256);
    threads = round_up(std::min<int64_t>(busy, knobs.threads), kWarp);
  }

  // To the most whole steps that fit the budget and cut `all` evenly.
  void grow(int64_t& side, int64_t step, int64_t all, int64_t budget) {
    auto try_steps = [&](int64_t count) {
      side = count * step;
      measure();
      return bytes <= budget;
    };
    try_steps(even_share(divide_up(all, step), largest_that(divide_up(all, step), try_steps)));
  }

  void measure() {
    const Band& down = problem.bands[form.axes - 1];
    source_width = width == to.extent.x ? from.extent.x
                   : form.axes == 3     ? problem.bands[1].span(width / target_row) * source_row
                                        : columns_for(width);
    // A window may end on a row of weight 0.
    source_height =
        height >= to.extent.y ? down.sources() : std::min(down.span(height) + 1, down.sources());
    const int64_t lines = planes * source_width, runs = is_one_run() ? planes : source_height;
    const int64_t folded = lines * height + int64_t{4} * knobs.unroll_x * channels;
    const int64_t table = (source_height + 4) * form.taps + height + 8;
    bytes = bytes_of_runs(problem.source, lines * source_height, runs + 1) + 4 * (folded + table);
  }

  bool is_one_run() const { return source_width == from.extent.x && from.joins_rows(); }
  bool fits() const { return bytes <= kSharedMemoryBytes; }

  void count_work(Work& work) const {
    const auto& [x, y, z] = problem.bands;
    const int64_t count = tiles().n, bands = height / knobs.rows;
    const int64_t items = round_up(across * bands, kWarp),
                  columns = round_up(planes * width * bands, kWarp);
    const int64_t rows = std::min(problem.bands[form.axes - 1].span(knobs.rows), source_height);
    const int64_t taps = round_up(x.taps(), knobs.unroll_x) * (form.axes == 3 ? y.taps() : 1);
    work.add(is_one_run() ? Term("fold_source") : Term("fold_row_source"), count, planes,
             source_width, source_height);
    work.add("fold_line_tap", count, items, knobs.lanes, rows, form.taps + 4);
    work.add("fold");
    work.add("fold_tile", count);
    work.add("fold_column", count, columns, knobs.rows + 8);
    work.add("fold_column_tap", count, columns, knobs.rows + 4, taps);
    work.add("fold_step", divide_up(items, threads) * rows + divide_up(columns, threads) * taps);
  }

  int source_row, target_row;
  int64_t bytes = std::numeric_limits<int64_t>::max();  // of shared memory, at most
};

}  // namespace

Offer offer_fold(const Call& call, const Problem& problem) {
  if (const char* reason = reason_for_no_frame(call, problem)) return reason;
  const std::optional<Arrangement> rows =
      Arrangement::rows(problem, kMaxKernelIndex, /*least_axes=*/2);
  if (!rows) return "the rows are not contiguous";
  const Band& down = problem.bands[rows->axes - 1];
  if (!problem.has_few_taps()) return kManyTaps;
  if (down.blank_before + down.blank_after > 0) return "some rows have no source";

  const int taps = static_cast<int>(round_up(down.opposite().taps(), 2));
  const Need need{kernels::resample_fold, problem.types(), problem.shape_class(rows->channels)};
  const Variant* variant = call.find(need, {.layout = Layout::Interleaved,
                                            .axes = rows->axes,
                                            .taps = taps,
                                            .epilogue = problem.epilogue});
  if (variant == nullptr) return kNoVariant;
  Choice choice{*rows, variant, need.shapes, {rows->axes}};
  choice.tables.of[0].unroll = variant->knobs.unroll_x;
  choice.tables.of[rows->axes - 1] = {.fixed_taps = taps, .has_inverse = true, .is_opposite = true};
  return offer_in_tiles<FoldTile>(problem, choice, "fold_uncached");
}

void run_fold(const Resampling& job) {
  const Scalars options = job.problem.scalars();
  job.arrangement.for_each_chunk([&](Buffer& source, const Buffer& target) {
    const FoldTile tile(job.problem, job, source, target);
    job.call.launch(kernels::resample_fold, *job.variant, job.shapes,
                    {tile.describe(source), job.weights.all(), &source, tile.source_row,
                     tile.target_row, &options, &target});
  });
}

}  // namespace halokern::detail
