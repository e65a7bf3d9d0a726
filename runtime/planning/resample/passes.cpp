#include "runtime/planning/resample/passes.h"

#include <bit>
#include <utility>

#include "runtime/planning/resample/modes.h"
#include "runtime/planning/resample/tables.h"
#include "runtime/planning/resample/tiling.h"

namespace halokern::detail {
namespace {

// What the kernels take at once.
constexpr int64_t kLinesTogether = 4, kWindowLanes = 16;
// A scatter adds in the target's own type.
constexpr int64_t kMostScatteredTaps = 16;

// The mean of a contiguous plane is one long window.
void join_means(std::array<Band, 3>& bands, Stage& inputs) {
  const int last = inputs.shape.size() - 1;
  for (int pair = 0; pair < 9; ++pair) {
    const int inner = pair / 3, outer = pair % 3;
    Band &a = bands[inner], &b = bands[outer];
    if (inner == outer || !a.is_mean() || !b.is_mean() ||
        a.inputs * b.inputs > kMaxKernelIndex / 2 ||
        inputs.strides[last - outer] != inputs.strides[last - inner] * a.inputs)
      continue;
    inputs.shape[last - inner] = a.inputs *= b.inputs;
    inputs.shape[last - outer] = b.inputs = 1;
    b.is_identity = true;
    pair = -1;
  }
}

// Of `inputs` to `outputs`.
Band area_band(int64_t inputs, int64_t outputs) {
  const Filter* area = find_filter(InterpolationMode::Area, /*antialias=*/false);
  return {AxisMap::of(*area, InterpolationMode::Area, false, 0, inputs, outputs), area};
}

// Vectors run along the nearest loop that can fill one.
Loops loops_of(const Pass& pass) {
  const auto& [source, target] = pass.ends;
  Loops loops;
  for (int d = 0; d < source.shape.size(); ++d) {
    if (d != pass.axis) loops.push_back({source.shape[d], {source.strides[d], target.strides[d]}});
  }
  loops.sort_and_merge(kTarget);  // which settles the order of those that a source broadcasts
  loops.sort_and_merge(pass.band.inputs > pass.band.outputs ? pass.windows_side()
                                                            : pass.outputs_side());
  loops.fit_to(3, /*in_order=*/true);
  Loops::Loop *first = loops.loops.data(), *end = first + loops.rank++;
  auto fill = [](const Loops::Loop& loop) { return std::min(loop.extent, kLinesTogether); };
  Loops::Loop* lines = std::ranges::max_element(first, end, {}, fill);
  std::rotate(first, lines, lines + 1);

  const Stage& outputs = pass.ends[pass.outputs_side()];
  *end = {outputs.shape[pass.axis], {}};
  end->strides[pass.outputs_side()] = outputs.strides[pass.axis];
  end->strides[Pass::kFirst] = 1;
  std::rotate(first + Pass::kOutputs, end, end + 1);
  return loops;
}

bool has_vectors_along_windows(const Pass& pass) {
  // With fewer, the threads of a GPU must share their sums.
  constexpr int64_t kEnoughSums = 8192, kLongSum = 64;
  const Band& band = pass.band;
  const bool is_long =
      pass.is_area() ? band.inputs >= kWindowLanes * band.outputs
                     : (pass.on_cuda || pass.line) && !pass.scatters && pass.taps() >= kLongSum;
  const int64_t sums = pass.loops.points_from(0);
  const bool has_enough_lines = pass.on_cuda
                                    ? pass.scatters || sums >= kEnoughSums
                                    : pass.loops.loops[Pass::kLines].extent >= kLinesTogether;
  return is_long && (pass.ends[pass.windows_side()].strides[pass.axis] == 1 || !has_enough_lines);
}

// A table pays only if many lines share it. On a GPU it also costs a launch.
bool needs_no_table(const Pass& pass) {
  constexpr int64_t kFewLines = 12, kFewTaps = 1 << 18;
  const DType source = pass.ends[kSource].type, target = pass.ends[kTarget].type;
  if (!is_float(source) || !is_float(target)) return false;
  const int64_t sums = pass.loops.points_from(0);
  return sums <= kFewLines * pass.band.targets() ||
         (pass.on_cuda && sums <= kFewTaps / pass.band.taps());
}

Pass pass_of(Band band, int axis, const Stage& source, const Stage& target, bool scatters,
             bool on_cuda) {
  band.transposed &= !scatters;
  Pass pass{band, scatters, on_cuda, Layout::Strided, axis, {source, target}, {}};
  pass.loops = loops_of(pass);
  if (needs_no_table(pass)) pass.line = band.line();
  if (has_vectors_along_windows(pass)) pass.layout = Layout::Rows;
  if (on_cuda && pass.layout != Layout::Rows && !pass.line && pass.is_inner(Pass::kLines))
    pass.layout = Layout::Channels;
  return pass;
}

bool may_scatter(const Band& band, DType target, bool on_cuda) {
  if (band.filter->window == Filter::Window::Area) return band.inputs >= band.outputs;
  // On a GPU every output has a thread, so no two windows may share even a weight that only
  // rounding lets in.
  const auto width = static_cast<double>(band.forward().taps());
  if (on_cuda) return band.outputs == 1 || (band.taps() == 1 && band.step > width + 0.01);
  return band.taps() <= (target == compute_type(target) ? kMostScatteredTaps : 1);
}

// The form in which a GPU may take contiguous lines with plain sums, if any. The strides of single
// images count too, as they lead to the next chunk.
Layout plain_layout(const Call& call, const Problem& problem) {
  const DType type = problem.source.dtype();
  if (!call.on_cuda() || !is_float(type) || type == DType::F64 || !problem.has_few_taps())
    return Layout::None;
  const int lanes = 16 / static_cast<int>(size_of(type));
  bool is_aligned = problem.channels() % lanes == 0;
  for (const ConstTensorView& view : {problem.source, problem.target}) {
    is_aligned &= starts_aligned(view, lanes);
    for (int axis = 0; axis < view.rank(); ++axis) {
      const int64_t stride = view.strides()[axis];
      is_aligned &= axis == problem.channel_axis ? stride == 1 : stride % lanes == 0;
    }
  }
  return is_aligned ? Layout::Aligned : Layout::Unaligned;
}

// A gather or a scatter, and its nanoseconds.
std::pair<Pass, double> cheapest_pass(const Call& call, const Rates& rates, Layout plain,
                                      const Band& band, int axis, const Stage& source,
                                      const Stage& target) {
  auto timed = [&](bool scatters) {
    Pass pass = pass_of(band, axis, source, target, scatters, call.on_cuda());
    if (plain != Layout::None && pass.layout == Layout::Channels && pass.has_table() && !scatters &&
        pass.has_contiguous_lines() &&
        (plain == Layout::Aligned || pass.loops.loops[Pass::kLines].extent >= kWarp))
      pass.layout = plain;
    Work work = pass.work();
    if (pass.has_table()) count_table(work, pass.band, pass.group(), /*has_short_rows=*/true);
    return std::pair(pass, rates.nanoseconds(work));
  };
  const auto gather = timed(/*scatters=*/false);
  if (!band.transposed || !may_scatter(band, target.type, call.on_cuda())) return gather;
  const auto scatter = timed(/*scatters=*/true);
  const bool is_forced = call.overrides() != nullptr && call.overrides()->scatters;
  return is_forced || scatter.second < gather.second ? scatter : gather;
}

int64_t parts_for_a_gpu(const Pass& pass) {
  const int64_t lanes = pass.layout == Layout::Rows ? kWindowLanes : 1;
  return std::min((1 << 18) / (pass.loops.points_from(0) * lanes), pass.taps() / (16 * lanes));
}

// They do not depend on its threads, so neither do the bits.
int64_t parts_for_a_cpu(const Pass& pass) {
  constexpr int64_t kMostTiles = 256, kLeastWork = 1 << 14, kFewestTaps = 32;
  const int64_t lines = std::min(pass.lines_of_a_tile(), pass.loops.loops[Pass::kLines].extent);
  return std::min(kMostTiles * lines / pass.loops.points_from(0),
                  pass.taps() / std::max(kFewestTaps, kLeastWork / lines));
}

// A few long sums would leave most threads idle.
int halvings_for(const Pass& pass) {
  const int64_t parts = pass.on_cuda ? parts_for_a_gpu(pass) : parts_for_a_cpu(pass);
  return pass.scatters || parts < 4 ? 0 : std::bit_width(static_cast<uint64_t>(parts)) - 1;
}

// Appends the pass. If that sums in parts, another follows that adds them up, as a multiple of
// their mean.
void append_in_parts(Passes& passes, Pass pass, const ConstTensorView& model, int most_passes) {
  const int halvings = most_passes > 1 ? halvings_for(pass) : 0;
  if (halvings == 0) return passes.push_back(pass);

  const Stage target = pass.ends[kTarget];
  Stage& parts = pass.ends[kTarget];
  parts.type = compute_type(pass.ends[kSource].type);
  parts.shape[pass.axis] <<= halvings;
  parts.strides = dense_strides(parts.shape, model);
  pass.loops = loops_of(pass);
  pass.halvings = halvings;
  const double gain = std::exchange(pass.gain, 1) * (1 << halvings);
  passes.push_back(pass);

  const Band means = area_band(parts.shape[pass.axis], target.shape[pass.axis]);
  Pass total = pass_of(means, pass.axis, parts, target, false, pass.on_cuda);
  total.gain = gain;
  append_in_parts(passes, total, model, most_passes - 1);
}

}  // namespace

int64_t Pass::span() const {
  constexpr int64_t kMostUnrolled = 8;
  if (halvings == 0) return taps();
  return round_up(divide_up(taps(), 1 << halvings),
                  kMostUnrolled * (layout == Layout::Rows ? kWindowLanes : 1));
}

int64_t Pass::reach() const {
  const Stage& end = ends[windows_side()];
  return end.shape[axis] > 1 ? (end.shape[axis] - 1) * std::abs(end.strides[axis]) : 0;
}

bool Pass::has_contiguous_lines() const {
  return loops.loops[kLines].strides[kSource] == 1 && loops.loops[kLines].strides[kTarget] == 1;
}

int64_t Pass::lines_of_a_tile() const {
  if (has_contiguous_lines()) return kRunOfATile;
  return layout == Layout::Rows && !is_inner(kLines) ? 1 : 8;
}

bool Pass::is_inner(int loop) const {
  const int side = windows_side();
  return loops.loops[loop].extent > 1 &&
         std::abs(loops.loops[loop].strides[side]) < std::abs(ends[side].strides[axis]);
}

Work Pass::work() const {
  const int64_t sums = loops.points_from(0);
  const int64_t length = round_up(span(), on_cuda && has_table() && !scatters ? 4 : 1);
  const Stage& windows = ends[windows_side()];
  std::array<double, 2> bytes{};
  for (const int side : {kSource, kTarget})
    bytes[side] = bytes_touched({nullptr, ends[side].type, ends[side].shape, ends[side].strides});
  if (!scatters) bytes[kSource] *= band.share_that_is_read();
  if (accumulates()) bytes[kTarget] *= 2;
  Work work;
  work.add("pass");
  work.add_traffic(scatters ? Term("scatter_uncached") : Term("gather_uncached"),
                   bytes[kSource] + bytes[kTarget]);
  const int64_t step = std::abs(windows.strides[axis]);
  if (on_cuda) {
    work.add(is_area() ? Term("pass_area_step") : Term("pass_step"),
             length / (layout == Layout::Rows ? kWindowLanes : 1));
    work.add("launch", loops.points_from(kKernelRank) - 1);  // beside its first
    if (accumulates()) work.add("launch");                   // which clears the target
  }
  if (layout == Layout::Rows) {
    work.add("window_sum", sums);
    work.add(step == 1 || (on_cuda && step == 0) ? Term("window_tap") : Term("window_strided_tap"),
             sums, length);
    if (line) work.add("pass_weight", sums, length);
    return work;
  }

  // By the lines that fill a vector: 1, 4, 8 or 32. A GPU's forms borrow these terms, in this
  // order.
  constexpr std::array kCudaLayouts = {Layout::Strided, Layout::Channels, Layout::Aligned,
                                       Layout::Unaligned};
  static constexpr std::array<std::array<Term, 8>, 2> kByLines = {
      {{"gather1_sum", "gather1_tap", "gather4_sum", "gather4_tap", "gather8_sum", "gather8_tap",
        "gather32_sum", "gather32_tap"},
       {"scatter1_sum", "scatter1_tap", "scatter4_sum", "scatter4_tap", "scatter8_sum",
        "scatter8_tap", "scatter32_sum", "scatter32_tap"}}};
  const int64_t lines = loops.loops[kLines].extent;
  const int64_t together = has_contiguous_lines() ? lines : std::min(lines, kLinesTogether);
  size_t width = together >= 32 ? 3 : together >= 8 ? 2 : together >= kLinesTogether ? 1 : 0;
  if (on_cuda) width = std::ranges::find(kCudaLayouts, layout) - kCudaLayouts.begin();
  work.add(kByLines[scatters ? 1 : 0][2 * width], sums);
  work.add(kByLines[scatters ? 1 : 0][2 * width + 1], sums, length);
  if (on_cuda) {
    // How far apart neighbouring threads are in each tensor, up to a sector.
    auto apart = [&](int side) {
      const bool in_windows = layout == Layout::Strided && side == windows_side();
      const int64_t ratio = scatters ? 1 : divide_up(band.sources(), band.targets());
      const int64_t stride =
          in_windows ? step * ratio
                     : loops.loops[layout == Layout::Strided ? kOutputs : kLines].strides[side];
      return std::min<int64_t>(std::abs(stride), 16);
    };
    work.add("pass_distant_tap", sums, scatters ? 1 : length, apart(kSource));
    work.add("pass_distant_store", sums, scatters ? length : 1, apart(kTarget));
  } else if (!is_inner(kLines) && step > kWindowLanes) {
    work.add("pass_distant_tap", sums, length);
  }
  // Each addition waits for a line that the clearing has pushed out of the cache.
  if (!on_cuda && accumulates() && bytes[kTarget] > 32 << 20)
    work.add("scatter_miss", sums, length);

  // For a few lines that lie apart, a gather works out one weight at a time, and so gains nothing.
  const bool shares_weights = scatters || is_area() || together > kLinesTogether;
  const double windows_found =
      static_cast<double>(sums) / static_cast<double>(shares_weights ? together : 1);
  if (!has_table() && !scatters) work.add("pass_wide_tap", sums, length);
  if (is_area()) work.add("pass_area_window", windows_found);
  if (line && !is_area()) work.add("pass_weight", windows_found, length + 1);
  return work;
}

Passes passes_of(const Call& call, const Problem& problem) {
  const Rates rates(call.best_target(), problem.source.dtype());
  const Layout plain = plain_layout(call, problem);
  std::array<Band, 3> bands = problem.bands;
  Stage source{problem.source.dtype(), problem.source.shape(), problem.source.strides()};
  Stage target{problem.target.dtype(), problem.target.shape(), problem.target.strides()};
  join_means(bands, bands[0].transposed ? target : source);

  std::array<int, 3> order{};
  int count = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (!bands[axis].is_identity) order[count++] = axis;
  }
  ShortList<Pass, 3> best;
  double least = std::numeric_limits<double>::infinity();
  do {
    ShortList<Pass, 3> passes;
    double time = 0;
    for (int i = 0; i < count && time < least; ++i) {
      const Stage& from = i == 0 ? source : passes[i - 1].ends[kTarget];
      const int axis = from.shape.size() - 1 - order[i];
      Stage to{compute_type(source.type), from.shape, {}};
      to.shape[axis] = target.shape[axis];
      to.strides = dense_strides(to.shape, problem.larger());
      const auto [pass, own] = cheapest_pass(call, rates, plain, bands[order[i]], axis, from,
                                             i + 1 < count ? to : target);
      passes.push_back(pass);
      time += own;
    }
    if (time < least) {
      best = passes;
      least = time;
    }
  } while (std::next_permutation(order.begin(), order.begin() + count));

  Passes passes;
  for (const Pass& pass : best)
    append_in_parts(passes, pass, problem.larger(), pass.group() > 1 ? 1 : 3);
  return passes;
}

Pass scaling_pass(const Stage& source, const Stage& target, double gain, bool on_cuda) {
  Pass pass = pass_of(area_band(1, 1), source.shape.size() - 1, source, target, false, on_cuda);
  pass.gain = gain;
  return pass;
}

}  // namespace halokern::detail
