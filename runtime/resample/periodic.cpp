#include <cstdio>

#include "kernels.h"
#include "runtime/resample/resample.h"

namespace halokern::detail {
namespace {

// Up to here, the float32 positions of the nearest modes are exact.
constexpr int64_t kLongestAxis = 1 << 22;

// The factor by which the first `axes` all grow or all shrink, or 0.
int64_t common_factor(const Problem& problem, int axes) {
  const Band& x = problem.bands[0];
  const bool grows = x.outputs > x.inputs;
  const int64_t factor = grows ? x.outputs / x.inputs : x.inputs / x.outputs;
  for (int axis = 0; axis < axes; ++axis) {
    const Band& band = problem.bands[axis];
    const auto [small, large] =
        grows ? std::pair(band.inputs, band.outputs) : std::pair(band.outputs, band.inputs);
    const double step = grows ? 1 / static_cast<double>(factor) : static_cast<double>(factor);
    if (small < 2 || large != factor * small || large > kLongestAxis || band.step != step) return 0;
  }
  return factor;
}

struct Route {
  int64_t factor;
  bool spreads;
  const char* filter;
  float scale;
};

std::optional<Route> route_of(const Problem& problem, int axes) {
  const int64_t factor = common_factor(problem, axes);
  const Band& x = problem.bands[0];
  const Filter& filter = problem.filter();
  if (factor < 2 || filter.antialias || problem.align_corners) return std::nullopt;
  if (x.outputs > x.inputs) {
    const bool repeats = filter.window != Filter::Window::Interpolating;
    return Route{factor, !x.transposed, repeats ? "nearest" : filter.name.data(), 1};
  }
  // These shrink to the mean of each cell, which is the gradient of repeating, scaled.
  const bool averages = filter.window == Filter::Window::Area ||
                        (filter.mode == InterpolationMode::Linear && factor == 2);
  if (!averages || x.transposed) return std::nullopt;
  float scale = 1;
  for (int axis = 0; axis < axes; ++axis) scale /= static_cast<float>(factor);
  return Route{factor, false, "nearest", scale};
}

bool try_layout(Call& call, const Problem& problem, const Arrangement& arrangement,
                const Route& route, std::string_view layout) {
  const int64_t factor = route.factor;
  const bool along_rows = layout != "channels";
  const int small = route.spreads ? kSource : kTarget, large = 1 - small;
  auto block_of = [&](const Knobs& k) {
    return along_rows ? std::array{k.lanes / static_cast<int>(factor), k.rows, k.planes, 1}
                      : std::array{k.lanes, k.group_x, k.rows, k.planes};
  };
  auto fits = [&](const Variant& v) {
    const std::array block = block_of(v.knobs);
    bool whole =
        along_rows && !call.on_cuda()
            ? arrangement.extent(small, 0) >= block[0]
            : arrangement.has_whole_vectors(large, v.knobs.lanes) &&
                  ((along_rows && route.spreads) || arrangement.has_whole_vectors(small, block[0]));
    for (int d = 1; d < 4; ++d) whole &= arrangement.shortest_extent(small, d) >= block[d];
    return whole;
  };

  std::array<char, 64> form{};
  std::snprintf(form.data(), form.size(), "%s_x%d_%dd_%s", route.filter, static_cast<int>(factor),
                arrangement.axes, layout.data());
  const DType type = problem.source.dtype();
  const bool copies = route.spreads && std::string_view(route.filter) == "nearest";
  const Need need{route.spreads ? kernels::resample_spread : kernels::resample_collect,
                  copies ? bits_of_size(static_cast<int64_t>(size_of(type))) : all_of(type)};
  const Variant* variant = call.find(need, form.data(), fits);
  if (variant == nullptr) return false;

  call.share_work(problem.work(), variant->knobs);
  arrangement.for_each_piece([&](Buffer& source, Buffer& target) {
    const Buffer& sizes = route.spreads ? source : target;
    const std::array block = block_of(variant->knobs);
    int items = sizes.extent(4);
    const bool spans_channels = !along_rows && !call.on_cuda();
    for (int d = spans_channels ? 1 : 0; d < 4; ++d)
      items *= static_cast<int>(divide_up(sizes.extent(d), block[d]));
    const int items_per_task = units_per_task(variant->knobs, problem.work() / items);
    Arguments arguments;
    arguments.add(items_per_task, source);
    for (int d = 0; d < 4; ++d) arguments.add(sizes.extent(along_rows ? (d + 3) % 4 : d));
    call.launch(need, *variant, arguments.add(items, route.scale, target));
  });
  return true;
}

}  // namespace

bool try_whole_factor(Call& call, const Problem& problem) {
  if (common_factor(problem, 1) < 2) return false;
  const std::optional<Arrangement> rows = Arrangement::rows(problem, /*interleave=*/1);
  const Arrangement arrangement =
      rows ? *rows : Arrangement::pixels(problem, /*any_strides=*/false);
  const std::optional<Route> route = route_of(problem, arrangement.axes);
  auto serves = [&](std::string_view layout) {
    return try_layout(call, problem, arrangement, *route, layout);
  };
  if (!route || !arrangement.is_fast()) return false;
  return rows ? serves("rows") || serves("pairs") : serves("channels");
}

}  // namespace halokern::detail
