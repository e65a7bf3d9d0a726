#include "runtime/resample/passes.h"

#include "runtime/resample/costs.h"

namespace halokern::detail {
namespace {

// What the kernels take at once.
constexpr int64_t kLinesTogether = 4, kWindowLanes = 16;
// A scatter adds in the target's own type.
constexpr int64_t kMostScatteredTaps = 16;

bool is_mean(const Band& band) {
  return band.filter->window == Filter::Window::Area && band.outputs == 1 && !band.is_identity;
}

// The mean of a contiguous plane is one long window. Few planes would leave threads idle.
void join_means(std::array<Band, 3>& bands, Stage& inputs, bool on_cuda) {
  const int64_t enough_windows = on_cuda ? 4096 : 16;
  const int last = inputs.shape.size() - 1;
  int64_t elements = 1;
  for (const int64_t length : inputs.shape) elements *= length;
  for (int inner = 0, outer = 1; outer < 3; ++outer) {
    Band &a = bands[inner], &b = bands[outer];
    const int64_t joined = a.inputs * b.inputs;
    if (!is_mean(a) || !is_mean(b) || joined * enough_windows > elements ||
        joined > kMaxKernelIndex / 2 ||
        inputs.strides[last - outer] != inputs.strides[last - inner] * a.inputs) {
      inner = outer;
      continue;
    }
    inputs.shape[last - inner] = a.inputs = joined;
    inputs.shape[last - outer] = b.inputs = 1;
    b.is_identity = true;
  }
}

// Vectors run along the nearest loop that can fill one.
Loops loops_of(const Pass& pass) {
  const auto& [source, target] = pass.ends;
  Loops loops;
  for (int d = 0; d < source.shape.size(); ++d) {
    if (d != pass.axis) loops.push_back({source.shape[d], {source.strides[d], target.strides[d]}});
  }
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
  const bool is_long = pass.has_table() ? pass.on_cuda && !pass.scatters && band.taps() >= kLongSum
                                        : band.inputs >= kWindowLanes * band.outputs;
  int64_t sums = 1;
  for (int d = 0; d < pass.loops.rank; ++d) sums *= pass.loops.loops[d].extent;
  const bool has_enough_lines = pass.on_cuda
                                    ? pass.scatters || sums >= kEnoughSums
                                    : pass.loops.loops[Pass::kLines].extent >= kLinesTogether;
  return is_long && (pass.ends[pass.windows_side()].strides[pass.axis] == 1 || !has_enough_lines);
}

Pass pass_of(Band band, int axis, const Stage& source, const Stage& target, bool scatters,
             bool on_cuda) {
  band.transposed &= !scatters;
  Pass pass{band, scatters, on_cuda, Layout::Strided, axis, {source, target}, {}};
  pass.loops = loops_of(pass);
  if (has_vectors_along_windows(pass)) pass.layout = Layout::Rows;
  if (on_cuda && pass.layout != Layout::Rows && pass.is_inner(Pass::kLines))
    pass.layout = Layout::Channels;
  return pass;
}

bool may_scatter(const Band& band, DType target, bool on_cuda) {
  if (band.filter->window == Filter::Window::Area) return band.inputs >= band.outputs;
  // On a GPU every output has a thread, so no two windows may share even a weight that only
  // rounding lets in.
  const auto width = static_cast<double>(Band{band, band.filter, /*transposed=*/false}.taps());
  if (on_cuda) return band.taps() == 1 && band.step > width + 0.01;
  return band.taps() <= (target == compute_type(target) ? kMostScatteredTaps : 1);
}

Pass cheapest_pass(const Band& band, int axis, const Stage& source, const Stage& target,
                   bool on_cuda) {
  const Pass gather = pass_of(band, axis, source, target, /*scatters=*/false, on_cuda);
  if (!band.transposed || !may_scatter(band, target.type, on_cuda)) return gather;
  const Pass scatter = pass_of(band, axis, source, target, /*scatters=*/true, on_cuda);
  return nanoseconds_of(scatter) < nanoseconds_of(gather) ? scatter : gather;
}

}  // namespace

bool Pass::has_contiguous_lines() const {
  return loops.loops[kLines].strides[kSource] == 1 && loops.loops[kLines].strides[kTarget] == 1;
}

bool Pass::is_inner(int loop) const {
  const int side = windows_side();
  return loops.loops[loop].extent > 1 &&
         std::abs(loops.loops[loop].strides[side]) < std::abs(ends[side].strides[axis]);
}

Passes passes_of(const Problem& problem) {
  const bool on_cuda = problem.source.device().type == DeviceType::Cuda;
  std::array<Band, 3> bands = problem.bands;
  Stage source{problem.source.dtype(), problem.source.shape(), problem.source.strides()};
  Stage target{problem.target.dtype(), problem.target.shape(), problem.target.strides()};
  join_means(bands, bands[0].transposed ? target : source, on_cuda);

  std::array<int, 3> order{};
  int count = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (!bands[axis].is_identity) order[count++] = axis;
  }
  Passes best;
  do {
    Passes passes;
    for (int i = 0; i < count; ++i) {
      const Stage& from = i == 0 ? source : passes[i - 1].ends[kTarget];
      const int axis = from.shape.size() - 1 - order[i];
      Stage to{compute_type(source.type), from.shape, {}};
      to.shape[axis] = target.shape[axis];
      to.strides = dense_strides(to.shape, problem.larger());
      passes.push_back(
          cheapest_pass(bands[order[i]], axis, from, i + 1 < count ? to : target, on_cuda));
    }
    if (best.size() == 0 || nanoseconds_of(passes) < nanoseconds_of(best)) best = passes;
  } while (std::next_permutation(order.begin(), order.begin() + count));
  return best;
}

}  // namespace halokern::detail
