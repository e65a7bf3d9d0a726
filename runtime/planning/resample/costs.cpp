#include "runtime/planning/resample/costs.h"

namespace halokern::detail {
namespace {

constexpr double kElement = 0.18;  // to read or write one
constexpr double kStart = 4000;    // of one more pass over a tensor

template <class... Counts>
double product(Counts... counts) {
  return (static_cast<double>(counts) * ...);
}

// Weighing more plans would take a short call longer than it could save.
double unless_short(double nanoseconds) { return nanoseconds > 40'000 ? nanoseconds : 0; }

// A table is filled in whole vectors of targets, and most kernels want whole pairs of those.
double nanoseconds_of_table(const Band& band, int group, int64_t alignment = 16) {
  const double window =
      band.filter->window == Filter::Window::Area ? 10 : 3 * std::max(band.filter->radius, 1);
  const int halvings = band.transposed ? band.bracket().halvings : 0;
  return window * product(round_up(band.targets(), alignment), 1 + band.taps(group) + halvings);
}

double nanoseconds_of_tables(const Problem& problem, const TableShapes& shapes) {
  double total = 0;
  for (int axis = 0; axis < shapes.axes; ++axis)
    total += nanoseconds_of_table(problem.bands[axis], shapes.of[axis].group);
  return total;
}

}  // namespace

double least_nanoseconds(const Problem& problem) {
  return kElement * (problem.share_that_is_read() * product(problem.source.element_count()) +
                     product(problem.target.element_count()));
}

double nanoseconds_of(const Pass& pass) {
  constexpr double kAreaWindow = 6, kSumOfLanes = 15;
  const Band& band = pass.band;
  const double outputs = product(pass.loops.points_from(0)), taps = product(pass.span());
  const double weight = pass.line ? 0.6 : 0;  // to work out one
  if (pass.layout == Layout::Rows) {
    const bool is_contiguous = pass.ends[pass.windows_side()].strides[pass.axis] == 1;
    return kStart + outputs * (kSumOfLanes + ((is_contiguous ? 0.3 : 0.8) + weight) * taps);
  }

  const int64_t lines = pass.loops.loops[Pass::kLines].extent;
  const int64_t together = pass.has_contiguous_lines() ? lines : std::min<int64_t>(lines, 4);
  const double tap = together >= 32 ? 0.3 : together >= 8 ? 0.5 : 1.1;
  const double window = pass.is_area() ? kAreaWindow : weight * (taps + 1);
  // For a few lines that lie apart, a gather works out one weight at a time, and so gains nothing.
  const bool shares_weights = pass.scatters || pass.is_area() || together > 4;
  const double weights = pass.has_table()
                             ? nanoseconds_of_table(band, 1, band.targets() <= 8 ? 8 : 16)
                             : window * outputs / product(shares_weights ? together : 1);
  const double zeros =
      pass.accumulates() ? outputs * product(band.inputs) / product(band.outputs) : 0;
  return kStart + weights + kElement * zeros + outputs * tap * (taps + 0.6);
}

double nanoseconds_of(const Passes& passes) {
  double total = 0;
  for (const Pass& pass : passes) total += nanoseconds_of(pass);
  return total;
}

// These count whole tiles, with the lanes and rows that lie past the tensors.
double nanoseconds_of_staged(const Problem& problem, const Choice& choice, bool expands) {
  const Arrangement& a = choice.arrangement;
  const Tiling& t = choice.tiling;
  const Form& form = choice.variant->form;
  const auto& [x, y, z] = problem.bands;
  const int64_t width = int64_t{t.x} * t.target_lanes, height = int64_t{t.y} * t.row_run;
  const int64_t across = a.extent(kTarget, 0), down = a.extent(kTarget, 1);
  const double tiles = product(problem.target.element_count() / (across * down),
                               divide_up(across, width), divide_up(down, height));
  const double rows = tiles * product(t.span_y, choice.variant->knobs.rows);
  const double sources = rows * t.span_x, slices = a.axes > 2 ? product(z.taps()) : 1;

  const double horizontal = rows * product(width) * (0.35 + 0.07 * product(x.taps()));
  const double vertical_tap = t.span_x < t.target_lanes ? 1.7 : 0.17;
  const double taps_down = slices * (a.axes > 1 ? product(y.taps()) : 1);
  const double rest =
      expands ? 0.3 * sources * slices + 0.2 * tiles * product(width, std::min(height, down))
              : sources * (0.2 + vertical_tap * taps_down) + 3 * rows * taps_down;
  // However short a row is, it has to be found.
  const double row_starts = 6 * product(problem.target.element_count() / across);
  const double slowdown = form.layout == Layout::Compensated        ? 7
                          : form.strided_load || form.strided_store ? 2
                                                                    : 1;
  return unless_short(nanoseconds_of_tables(problem, choice.tables) +
                      slowdown * (horizontal + rest + row_starts));
}

double nanoseconds_of_direct(const Problem& problem, const Choice& choice) {
  const Knobs& k = choice.variant->knobs;
  const auto& [x, y, z] = problem.bands;
  const double targets = product(problem.target.element_count() / problem.channels(),
                                 round_up(problem.channels(), k.lanes));
  // A whole block of pixels is computed, even where the target has fewer.
  const double taps = product(x.taps(k.group_x), y.taps(k.group), z.taps()) /
                      product(std::min<int64_t>(k.group, y.targets()));
  const double each = k.lanes == 1 ? 6 + 3.5 * taps : 0.2 + 0.09 * taps;
  return unless_short(nanoseconds_of_tables(problem, choice.tables) + targets * each);
}

double nanoseconds_to_repack(const ConstTensorView& source) {
  return kStart + 4 * kElement * product(source.element_count());
}

}  // namespace halokern::detail
