// The plans for the kernels of generators/resample/staged.h.
#include "kernels/interpolate.h"
#include "runtime/planning/resample/modes.h"
#include "runtime/planning/resample/plans.h"

namespace halokern::detail {
namespace {

const KernelOf<StagedArguments>& kernel_that(bool expands) {
  return expands ? kernels::resample_expand : kernels::resample_shrink;
}

// This counts whole tiles, with the lanes and rows that lie past the tensors.
Work work_of_tiles(const Problem& problem, const Choice& choice, bool expands) {
  const Arrangement& a = choice.arrangement;
  const Tiling& t = choice.tiling;
  const Knobs& k = choice.variant->knobs;
  const Form& form = choice.variant->form;
  const auto& [x, y, z] = problem.bands;
  const int64_t width = int64_t{t.x} * t.target_lanes, height = int64_t{t.y} * t.row_run;
  const int64_t across = a.extent(kTarget, 0), down = a.extent(kTarget, 1);
  const int64_t lines = problem.target.element_count() / across, strips = divide_up(across, width);
  const int64_t tiles = lines / down * strips * divide_up(down, height);
  const int64_t rows = tiles * t.span_y * k.rows;
  const int64_t slices = a.axes > 2 ? z.taps() : 1, taps_down = a.axes > 1 ? y.taps() : 1;

  const bool is_grouped = k.group_x > 1, has_pixels = form.runs_along_channels();
  const size_t own = (expands ? 0 : 3) + (has_pixels ? 2 : is_grouped ? 1 : 0);  // in kStagedForms
  Work work = traffic_of(problem, staged_term(own, "uncached"));
  auto add = [&](NameIn<kStagedCounts> count, auto... factors) {
    work.add(staged_term(own, count), factors...);
  };
  work.tasks = divide_up(tiles, t.c);
  add("written", std::max(0.0, bytes_touched(problem.target) - (8 << 20)));
  add("tile", tiles);
  add("slice", tiles, a.axes > 2);
  // The passes before the horizontal one, that one, and the store.
  const int64_t taps_before = slices * (expands ? 1 : taps_down);
  add("source_row", rows);
  add("source_row_tap", rows, taps_before);
  add("source", rows, t.span_x);
  add(t.span_x < k.rows ? NameIn<kStagedCounts>("short_source_tap") : "source_tap", rows, t.span_x,
      taps_before);
  add("spilled", rows, t.span_x + width, (t.span_x + width) * k.rows > 1 << 16);
  const int64_t columns =
      has_pixels ? divide_up(width + a.channels - 1, a.channels) * round_up(a.channels, k.alignment)
                 : width;
  add("column", rows, columns);
  add("column_tap", rows, columns, x.taps(k.group_x));
  add("row", lines, strips);
  add("target", lines, strips, width);
  add("target_tap", lines, strips, width, expands ? taps_down : 1);

  const double loads = static_cast<double>(rows) * t.span_x * static_cast<double>(taps_before);
  if (form.layout == Layout::Compensated) {
    work.add("staged_compensated_tap", loads);
    work.add("staged_compensated_tap", rows, width, x.taps());
    if (expands) work.add("staged_compensated_tap", lines, strips, width, taps_down);
  }
  if (form.strided_load || form.strided_store) {
    const double apart = form.strided_load ? loads : static_cast<double>(lines * across);
    work.add("staged_gap", apart);
    work.add("staged_distant", apart,
             std::min<int64_t>(std::abs(a.stride(form.strided_load ? kSource : kTarget, 0)), 16));
  }
  return work;
}

// On a GPU each stage deals its items to a block's threads, and a warp is as slow as a whole one.
Work work_of_stages(const Problem& problem, const Choice& choice, bool expands) {
  const Arrangement& a = choice.arrangement;
  const Tiling& t = choice.tiling;
  const Knobs& k = choice.variant->knobs;
  const Form& form = choice.variant->form;
  const auto& [x, y, z] = problem.bands;
  const int64_t width = int64_t{t.x} * t.target_lanes, planes = int64_t{t.c} * t.plane_run;
  const int64_t blocks = divide_up(a.extent(kTarget, 0), width) *
                         divide_up(a.extent(kTarget, 1), int64_t{t.y} * t.row_run) *
                         a.extent(kTarget, 2) * divide_up(a.extent(kTarget, 3), planes) *
                         a.extent(kTarget, 4);
  const int64_t across = round_up(x.taps(), k.unroll_x),
                slices = a.axes > 2 ? round_up(z.taps(), k.unroll_z) : 1;
  const int64_t down = a.axes > 1 ? round_up(y.taps(k.group), k.unroll_y) : 1;

  Work work = traffic_of(problem, expands ? Term("expand_uncached") : Term("shrink_uncached"));
  work.add(expands ? Term("expand") : Term("shrink"));
  work.add("staged_thread", blocks, t.threads);
  // An item has so many taps, each of which loads so many values and makes so many products.
  auto add_stage = [&](int64_t items, int64_t taps, int values, int products,
                       const std::array<Term, 4>& terms) {
    const int64_t all = blocks * round_up(items, kWarp);
    work.add(terms[0], all);
    work.add(terms[1], all, taps);
    work.add(terms[2], all, taps, values);
    work.add(form.layout == Layout::Compensated ? Term("staged_compensated_tap")
                                                : Term("staged_product"),
             all, taps, products);
    work.add(terms[3], divide_up(items, t.threads), taps);
  };
  const int lanes = k.lanes * k.planes;
  const int64_t items = int64_t{t.x} * t.y * t.c;
  if (expands) {
    add_stage(t.span_x * planes * t.span_y, slices, k.rows, k.rows,
              {"fetch_item", "fetch_tap", "fetch_load", "fetch_step"});
    add_stage(width * planes, across * t.span_y, k.rows, k.rows,
              {"column_item", "column_tap", "column_load", "column_step"});
    add_stage(items, down, lanes, lanes * k.group, {"row_item", "row_tap", "row_load", "row_step"});
  } else {
    add_stage(int64_t{t.span_x} * t.y * t.c, down * slices, k.planes * (a.axes > 1 ? 1 : k.rows),
              lanes * k.rows, {"gather_item", "gather_tap", "gather_load", "gather_step"});
    add_stage(items, across, k.planes * k.rows, k.planes * k.rows,
              {"store_item", "store_tap", "store_load", "store_step"});
  }
  const bool stores_vectors = expands && form.layout == Layout::Aligned;
  if (!stores_vectors) work.add("staged_single_store", problem.target.element_count());
  if (form.strided_load || form.strided_store) {
    const int side = form.strided_load ? kSource : kTarget;
    work.add(form.strided_load ? Term("staged_gap") : Term("staged_distant"),
             problem.view(side).element_count(),
             form.strided_load && !expands ? down * y.targets() / k.group / y.sources() + 1 : 1,
             std::min<int64_t>(std::abs(a.stride(side, 0)), 16));
  }
  return work;
}

std::optional<Choice> choose(const Call& call, const Problem& problem, const Arrangement& rows,
                             Form form, bool expands) {
  form.epilogue = problem.epilogue;
  if (problem.copies_bits())
    form.filter = find_filter(InterpolationMode::Nearest, /*antialias=*/false);
  const Need need{kernel_that(expands), problem.types(), problem.shape_class(rows.channels)};
  std::optional<Tiling> tiling;
  const Variant* variant = call.find(need, form, [&](const Variant& v) {
    if (form.layout == Layout::Aligned &&
        !rows.has_whole_vectors(expands ? kTarget : kSource, v.knobs.lanes))
      return false;
    if (form.runs_along_channels() && rows.channels < v.knobs.alignment) return false;
    tiling = choose_tiling(problem, rows, expands, v);
    return tiling.has_value();
  });
  if (variant == nullptr) return std::nullopt;

  // Whole tiles reach past the last target, and their whole pixels one further.
  TableShapes tables = tables_read_by(*variant);
  const int64_t width =
      round_up(rows.extent(kTarget, 0), int64_t{tiling->x} * tiling->target_lanes);
  tables.of[0].targets = divide_up(width, rows.channels) + (form.runs_along_channels() ? 1 : 0);
  tables.of[1].targets = round_up(rows.extent(kTarget, 1), int64_t{tiling->y} * tiling->row_run);
  Choice choice{rows, variant, need.shapes, tables, *tiling};
  choice.work = (call.on_cuda() ? work_of_stages : work_of_tiles)(problem, choice, expands);
  return choice;
}

// A CPU's forms for one channel and for many. In the first, a vector of columns shares its sources,
// and so has more taps the further apart those lie.
std::optional<Choice> choose_untransposed(const Call& call, const Problem& problem,
                                          const Arrangement& rows, bool expands) {
  constexpr int64_t kWidestVector = 16, kMostTaps = 256;
  if (call.on_cuda() || !problem.has_few_taps()) return std::nullopt;
  if (rows.channels == 1 && problem.bands[0].taps(kWidestVector) > kMostTaps) return std::nullopt;
  const Layout layout = rows.channels == 1 ? Layout::Rows : Layout::Channels;
  return choose(call, problem, rows, {layout, rows.axes}, expands);
}

// From interleaved channels to planes, or back: the end that has the gaps is strided.
Offer offer_strided_end(const Call& call, const Problem& problem, bool expands) {
  if (!problem.has_few_taps()) return kManyTaps;
  const std::optional<Arrangement> rows = Arrangement::strided_rows(problem);
  if (!rows) return "a plane spans more than 32-bit offsets";
  const Form form{.layout = Layout::Unaligned,
                  .axes = rows->axes,
                  .strided_load = rows->stride(kSource, 0) != 1,
                  .strided_store = rows->stride(kTarget, 0) != 1};
  if (form.strided_load == form.strided_store) return "the rows are not contiguous";
  const std::optional<Choice> choice = choose(call, problem, *rows, form, expands);
  return choice ? Offer(*choice) : kNoVariant;
}

Offer offer_few_channels(const Call& call, const Problem& problem, const Arrangement& rows,
                         bool expands) {
  if (rows.channels > kMostInterleaved) return "the rows hold many channels";
  std::optional<Choice> choice;
  for (const Layout layout : {Layout::Aligned, Layout::Unaligned}) {
    if (!choice && problem.has_few_taps())
      choice = choose(call, problem, rows, {layout, rows.axes}, expands);
  }
  if (!choice) {
    // The general form resamples all three axes, so none of them can stand for planes.
    if (const auto all = Arrangement::rows(problem, kMostInterleaved, /*least_axes=*/3))
      choice = choose(call, problem, *all, {Layout::Compensated}, expands);
  }
  return choice ? Offer(*choice) : kNoTile;
}

Offer offer_staged(const Call& call, const Problem& problem, bool expands) {
  const std::optional<Arrangement> rows = Arrangement::rows(problem, problem.channels());
  if (!rows) return offer_strided_end(call, problem, expands);
  const Offer usual = offer_few_channels(call, problem, *rows, expands);
  const std::optional<Choice> other = choose_untransposed(call, problem, *rows, expands);
  if (!other || !usual.choice) return other ? Offer(*other) : usual;
  const Overrides* overrides = call.overrides();
  const bool transposes =
      overrides != nullptr && overrides->transposes
          ? *overrides->transposes
          : cost_of(call, problem, *usual.choice) <= cost_of(call, problem, *other);
  return transposes ? usual : Offer(*other);
}

void run_staged(const Resampling& job, bool expands) {
  const Tiling& tiling = job.tiling;
  const Scalars options = job.problem.scalars();
  job.arrangement.for_each_chunk([&](const Buffer& source, const Buffer& target) {
    const int64_t slices = tiling.stacks_slices ? 1 : target.extent(2),
                  planes = target.extent(2) / slices * target.extent(3);
    const int64_t across = divide_up(target.extent(0), int64_t{tiling.x} * tiling.target_lanes),
                  down = divide_up(target.extent(1), int64_t{tiling.y} * tiling.row_run),
                  stacks = divide_up(planes, int64_t{tiling.c} * tiling.plane_run);
    job.call.launch(kernel_that(expands), *job.variant, job.shapes,
                    {.tile_x = tiling.x,
                     .tile_y = tiling.y,
                     .tile_c = tiling.c,
                     .span_x = tiling.span_x,
                     .span_y = tiling.span_y,
                     .threads = tiling.threads,
                     .weights = job.weights.all(),
                     .source = &source,
                     .channels = job.arrangement.channels,
                     .source_width = source.extent(0),
                     .source_height = source.extent(1),
                     .width = target.extent(0),
                     .height = target.extent(1),
                     .depth = target.extent(2),
                     .planes = planes,
                     .tiles_x = across,
                     .tiles_y = down,
                     .tiles_c = stacks,
                     .tiles = across * down * slices * stacks * target.extent(4),
                     .options = &options,
                     .target = &target});
  });
}

}  // namespace

Offer offer_expand(const Call& call, const Problem& problem) {
  return offer_staged(call, problem, /*expands=*/true);
}

Offer offer_shrink(const Call& call, const Problem& problem) {
  return offer_staged(call, problem, /*expands=*/false);
}

void run_expand(const Resampling& job) { run_staged(job, /*expands=*/true); }
void run_shrink(const Resampling& job) { run_staged(job, /*expands=*/false); }

}  // namespace halokern::detail
