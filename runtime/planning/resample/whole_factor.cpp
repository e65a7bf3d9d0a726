// The plan for the kernels of generators/resample/periodic.h.
#include <cmath>

#include "runtime/planning/resample/modes.h"
#include "runtime/planning/resample/plans.h"

namespace halokern::detail {
namespace {

using Window = Filter::Window;

// A call is a spread by some filter, or the transpose of one times a scale.
struct Route {
  const Filter* filter;
  bool spreads;
  float scale = 1;

  const auto& kernel() const {
    return spreads ? kernels::resample_spread : kernels::resample_collect;
  }
};

std::optional<Route> route_of(const Problem& problem, int64_t factor, int axes) {
  const Band& x = problem.bands[0];
  const Filter& filter = *x.filter;
  const Filter* repeating = find_filter(InterpolationMode::Nearest, /*antialias=*/false);
  if (filter.antialiases()) return std::nullopt;
  if (x.outputs > x.inputs)
    return Route{filter.window == Window::Interpolating ? &filter : repeating, !x.transposed};

  // These shrink to the mean of each cell, which is the gradient of repeating, scaled.
  const bool averages =
      filter.window == Window::Area || (filter.mode == InterpolationMode::Linear && factor == 2);
  if (!averages || x.transposed) return std::nullopt;
  Route route{repeating, false};
  for (int axis = 0; axis < axes; ++axis) route.scale /= static_cast<float>(factor);
  return route;
}

// In the order of the arrangement's dimensions, and in elements of the smaller tensor.
std::array<int, 4> block_of(const Variant& variant) {
  const Knobs& k = variant.knobs;
  if (variant.form.runs_along_channels()) return {k.lanes, k.group_x, k.rows, k.planes};
  return {k.lanes / variant.form.factor, k.rows, k.planes, 1};
}

bool fits(const Variant& variant, const Arrangement& arrangement, bool spreads) {
  const bool along_rows = !variant.form.runs_along_channels();
  const int small = spreads ? kSource : kTarget, large = 1 - small;
  const std::array block = block_of(variant);
  bool whole =
      along_rows && variant.target != Target::cuda
          ? arrangement.extent(small, 0) >= block[0]
          : arrangement.has_whole_vectors(large, variant.knobs.lanes) &&
                ((along_rows && spreads) || arrangement.has_whole_vectors(small, block[0]));
  for (int d = 1; d < 4; ++d) whole &= arrangement.shortest_extent(small, d) >= block[d];
  return whole;
}

Work work_of_items(const Problem& problem, const Arrangement& arrangement, const Variant& variant,
                   const Route& route) {
  const Term uncached = route.spreads ? Term("spread_uncached") : Term("collect_uncached");
  Work work = traffic_of(problem, uncached);
  // A last block that is not whole moves inwards, and costs as much.
  const int small = route.spreads ? kSource : kTarget;
  double elements = static_cast<double>(problem.work());
  for (int d = 0; const int side : block_of(variant)) {
    const int64_t extent = arrangement.extent(small, d++);
    elements *= static_cast<double>(round_up(extent, side)) / static_cast<double>(extent);
  }
  if (variant.target == Target::cuda) {
    // A thread loads a block's halo too.
    double loads = 1;
    for (int axis = 0; axis < arrangement.axes; ++axis) {
      const int side = block_of(variant)[axis + (variant.form.runs_along_channels() ? 1 : 0)];
      loads *= (side + std::max(2 * route.filter->radius - 1, 0)) / static_cast<double>(side);
    }
    const double cell = std::pow(variant.form.factor, arrangement.axes);
    // Much of that hides behind the wait for memory, where there is one.
    const double all = elements * loads / (route.spreads ? cell : 1);
    const double waiting = work.count(uncached) / work.count("byte");
    work.add(route.spreads ? Term("spread_load") : Term("collect_load"), all, 1 - waiting);
    work.add(route.spreads ? Term("spread_hidden_load") : Term("collect_hidden_load"), all,
             waiting);
    const std::array block = block_of(variant);
    work.add("periodic_step", loads, cell, block[1], block[2], block[3]);
  } else if (arrangement.axes == 3) {
    work.add("periodic_volume", elements);
  }
  if (variant.form.runs_along_channels()) {
    work.add(route.spreads ? Term("spread_channel") : Term("collect_channel"), elements);
    // A CPU's blocks of pixels go along several rows at once, and nothing asks for those ahead.
    if (variant.target != Target::cuda)
      work.add(route.spreads ? Term("spread_channel_uncached") : Term("collect_channel_uncached"),
               work.count(uncached));
  } else {
    work.add(route.spreads ? Term("spread_element") : Term("collect_element"), elements);
    work.add(route.spreads ? Term("spread_tap") : Term("collect_tap"), elements,
             route.filter->radius, arrangement.axes);
  }
  return work;
}

}  // namespace

Offer offer_whole_factor(const Call& call, const Problem& problem) {
  constexpr int64_t kLargestFactor = 64;
  const Band& x = problem.bands[0];
  const int64_t factor = x.whole_factor(*x.filter);
  if (factor < 2 || factor > kLargestFactor) return "the ratio is not a small whole factor";

  const std::optional<Arrangement> rows = Arrangement::rows(problem, /*interleave=*/1);
  Arrangement arrangement = rows ? *rows : Arrangement::pixels(problem, /*any_strides=*/false);
  if (problem.source.rank() == problem.channel_axis + 2) arrangement.axes = 1;
  if (!arrangement.is_fast()) return "neither rows nor channels are contiguous";
  for (int axis = 1; axis < arrangement.axes; ++axis) {
    const Band& band = problem.bands[axis];
    if (band.whole_factor(*band.filter) == 0 || band.step != x.step || band.filter != x.filter ||
        band.is_asymmetric() != x.is_asymmetric())
      return "the axes differ in their ratios or filters";
  }
  const std::optional<Route> route = route_of(problem, factor, arrangement.axes);
  if (!route) return "it has no kernel for this filter and direction";

  const bool copies = route->spreads && route->filter->window == Window::Nearest &&
                      problem.source.dtype() == problem.target.dtype();
  const Need need{route->kernel(),
                  copies ? bits_of_size(size_of(problem.source.dtype())) : problem.types()};
  for (const Layout layout : {Layout::Rows, Layout::Pairs, Layout::Channels}) {
    if (rows.has_value() == (layout == Layout::Channels)) continue;
    const Form form{.layout = layout,
                    .axes = arrangement.axes,
                    .factor = static_cast<int>(factor),
                    .filter = route->filter,
                    .epilogue = problem.epilogue,
                    .asymmetric = x.is_asymmetric()};
    const Variant* variant = call.find(
        need, form, [&](const Variant& v) { return fits(v, arrangement, route->spreads); });
    if (variant == nullptr) continue;
    return Choice{.arrangement = arrangement,
                  .variant = variant,
                  .work = work_of_items(problem, arrangement, *variant, *route)};
  }
  return kNoVariant;
}

void run_whole_factor(const Resampling& job) {
  const Variant& variant = *job.variant;
  const Route route = *route_of(job.problem, variant.form.factor, variant.form.axes);
  const bool along_rows = !variant.form.runs_along_channels();
  const bool sweeps_channels = !along_rows && !job.call.on_cuda();
  const std::array block = block_of(variant);
  const Scalars options = job.problem.scalars();

  job.arrangement.for_each_chunk([&](const Buffer& source, const Buffer& target) {
    const Buffer& smaller = route.spreads ? source : target;
    int64_t items = smaller.extent(4);
    for (int d = sweeps_channels ? 1 : 0; d < 4; ++d)
      items *= divide_up(smaller.extent(d), block[d]);
    const int x = along_rows ? 0 : 1;
    job.call.launch(route.kernel(), variant, job.shapes,
                    {.items_per_task = units_per_task(variant.knobs, job.problem.work() / items),
                     .source = &source,
                     .channels = smaller.extent(along_rows ? 3 : 0),
                     .width = smaller.extent(x),
                     .height = smaller.extent(x + 1),
                     .depth = smaller.extent(x + 2),
                     .items = items,
                     .scale = route.scale,
                     .options = &options,
                     .target = &target});
  });
}

}  // namespace halokern::detail
