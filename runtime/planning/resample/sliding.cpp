// The plan for the kernels of generators/resample/sliding.h, which explains the words.
#include "runtime/planning/resample/frame.h"

namespace halokern::detail {
namespace {

// About as many as the knob has threads for, or a few more if that leaves fewer idle.
int64_t planes_to_fill_warps(int64_t across, int64_t threads, int64_t all) {
  auto busy = [&](int64_t count) { return 100 * count * across / round_up(count * across, kWarp); };
  int64_t best = std::clamp<int64_t>(threads / across, 1, all);
  for (int64_t n = best + 1; busy(best) < 85 && n <= std::min(all, kMostThreads / across); ++n) {
    if (busy(n) > busy(best)) best = n;
  }
  return even_share(all, best);
}

struct SlidingTile : Frame {
  SlidingTile(const Problem& problem, const Choice& choice, const Buffer& source,
              const Buffer& target)
      : Frame(problem, choice, source, target) {
    unit = form.is_staged ? 1 : knobs.lanes;
    const Band& y = problem.bands[1];
    const Place& all = to.extent;
    // Whole rows are worth a larger block, and only they let it have several planes.
    const int64_t widest = (all.x > kMostThreads * knobs.lanes ? knobs.threads : kMostThreads);
    width = round_up(even_share(all.x, widest * knobs.lanes), unit);
    across = divide_up(width, knobs.lanes);
    source_width =
        width == all.x ? from.extent.x : columns_for(width, form.taps - problem.bands[0].taps());
    joins_rows = (!form.copies_in || (width == all.x && from.joins_rows())) &&
                 (!form.is_staged || (width == all.x && to.joins_rows()));
    planes = joins_rows ? planes_to_fill_warps(across, knobs.threads, all.c) : 1;
    threads = round_up(across * planes, kWarp);

    // A tile of few rows is mostly halo, but that costs less than idle processors.
    const int64_t strips = divide_up(all.x, width) * divide_up(all.c, planes) * all.z * all.n;
    const int64_t even = all.y * strips / kEnoughTiles, halo = int64_t{2} * form.taps;
    const int64_t least = divide_up(y.targets() * halo, std::max(y.sources(), y.targets()));
    const int64_t most = std::min<int64_t>(std::min(knobs.rows, all.y),
                                           std::max(even, even < form.taps ? least : halo));
    const int64_t budget = std::min(kSharedMemoryBytes, (knobs.tile_kb << 10) * threads / 128);
    height = even_share(all.y, largest_that(most, [&](int64_t n) { return bytes(n) <= budget; }));
    source_height = sources_of(height);
    iterations = divide_up(form.axes == 1 ? height : source_height - form.taps + 1, knobs.unroll_y);
  }

  int64_t slices() const { return form.axes == 3 ? form.taps : 1; }
  int64_t sources_of(int64_t rows) const {
    const Band& y = problem.bands[1];
    return form.axes == 1 ? rows : std::min(y.span(rows) - y.taps() + form.taps, y.sources());
  }
  // Of shared memory, at most.
  int64_t bytes(int64_t rows) const {
    auto of = [&](const ConstTensorView& tensor, int64_t row, int64_t lines) {
      return bytes_of_runs(tensor, row * lines * planes, joins_rows ? planes : lines + 1);
    };
    const int64_t table = (rows + sources_of(rows) + 12) * (form.taps + 1) * 4;
    return (form.is_staged ? of(problem.target, width, rows) : 0) +
           (form.copies_in ? slices() * of(problem.source, source_width, sources_of(rows)) + table
                           : 0);
  }

  bool fits() const { return bytes(height) <= kSharedMemoryBytes; }

  void count_work(Work& work) const {
    const int64_t count = tiles().n, all = count * threads, down = form.axes > 1 ? form.taps : 0;
    const int64_t loads =
        (iterations * knobs.unroll_y + std::max<int64_t>(down - 1, 0)) * form.taps * slices();
    work.add(form.copies_in ? Term("copied") : Term("sliding"));
    if (form.copies_in) {
      work.add("copied_block", count);
      work.add("copied_thread", all);
      work.add("copied_source", count, planes, source_height, source_width, slices());
      work.add("copied_tap", all, knobs.lanes, loads);
      work.add("copied_step", loads + height);
    } else {
      work.add("sliding_thread", all);
      form.by_pixels ? work.add("sliding_load", all, loads)
                     : work.add("sliding_single_load", all, knobs.lanes, loads);
      work.add("sliding_tap", all, knobs.lanes, loads);
      work.add("sliding_step", iterations);
    }
    work.add("sliding_row", all, height);
    work.add("sliding_row_tap", all, knobs.lanes, height, down);
    if (form.is_staged) work.add("sliding_staged", all, knobs.lanes, height);
  }

  int64_t iterations;
  bool joins_rows;
};

Offer offer_form(const Call& call, const Problem& problem, const Arrangement& a,
                 const SlidingForm& form) {
  for (int axis = 0; axis < form.axes; ++axis) {
    if (problem.bands[axis].sources() < form.taps) return "an axis is shorter than its window";
  }
  const Need need{kernels::resample_sliding, problem.types(),
                  problem.shape_class(form.by_pixels ? problem.channels() : a.channels)};
  const Variant* variant = call.find(need, form, [&](const Variant& v) {
    auto has_vectors = [&](int side) { return a.has_whole_vectors(side, v.knobs.lanes); };
    return form.is_staged || (has_vectors(kTarget) && (!form.by_pixels || has_vectors(kSource)));
  });
  if (variant == nullptr) return kNoVariant;

  Choice choice{a, variant, need.shapes, {form.axes}};
  choice.tables.is_by_target = true;
  for (TableShape& shape : choice.tables.of) shape.fixed_taps = form.taps;
  choice.tables.of[1].has_inverse = form.axes > 1;
  return offer_in_tiles<SlidingTile>(
      problem, choice, form.copies_in ? Term("copied_uncached") : Term("sliding_uncached"));
}

}  // namespace

Offer offer_sliding(const Call& call, const Problem& problem) {
  constexpr int64_t kMostTaps = 10;
  if (const char* reason = reason_for_no_frame(call, problem)) return reason;
  int64_t taps = 0;
  for (const Band& band : problem.bands) taps = std::max(taps, round_up(band.taps(), 2));
  if (taps > kMostTaps) return kManyTaps;

  Offer offer = "neither rows nor channels are contiguous";
  auto consider = [&](const Arrangement& a, Layout layout, bool loads_in_place = false) {
    const Form form{.layout = layout,
                    .axes = a.axes,
                    .taps = static_cast<int>(taps),
                    .strided_load = loads_in_place,
                    .epilogue = problem.epilogue};
    if (!offer.choice) offer = offer_form(call, problem, a, SlidingForm(form));
  };
  const Arrangement pixels = Arrangement::pixels(problem, /*any_strides=*/false);
  for (const Layout layout : {Layout::Channels, Layout::Pairs}) {
    if (problem.channels() > 1 && pixels.is_fast()) consider(pixels, layout);
  }
  if (const std::optional<Arrangement> rows = Arrangement::rows(problem, kMaxKernelIndex)) {
    const Layout any_rows = rows->channels == 1 ? Layout::Rows : Layout::Interleaved;
    if (!problem.expands()) consider(*rows, any_rows, /*loads_in_place=*/true);
    if (problem.expands() && rows->channels == 1) consider(*rows, Layout::Aligned);
    consider(*rows, any_rows);
  }
  return offer;
}

void run_sliding(const Resampling& job) {
  const Scalars options = job.problem.scalars();
  job.arrangement.for_each_chunk([&](Buffer& source, Buffer& target) {
    const SlidingTile t(job.problem, job, source, target);
    job.call.launch(
        kernels::resample_sliding, *job.variant, job.shapes,
        {.frame = t.describe(source),
         .entries = std::max(t.height, t.iterations * t.knobs.unroll_y + 1),
         .source = &source,
         .horizontal_table = job.weights.of_axis(0),
         .vertical_table = job.weights.of_axis(1),
         .depth_table = job.weights.of_axis(2),
         .iterations = t.iterations,
         .target_lead = t.form.is_staged ? lead_of(target, job.problem.target.dtype()) : 0,
         .options = &options,
         .target = &target});
  });
}

}  // namespace halokern::detail
