#include "runtime/planning/resample/band.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace halokern::detail {
namespace {

using Window = Filter::Window;

// How far rounding can move a position, in sources. Nearest works in float32, where only steps that
// are powers of two are exact.
double rounding_slack(const Band& band) {
  const auto length = static_cast<double>(std::max(band.inputs, band.outputs));
  if (band.filter->window != Window::Nearest) {
    // A small part of a long axis has large positions and a small step.
    const double furthest =
        std::abs(band.rounding.origin) + static_cast<double>(band.rounding.first + band.inputs);
    return std::max(length * 0x1p-40, furthest * 0x1p-50 / (band.transposed ? band.step : 1));
  }
  int exponent = 0;
  return std::frexp(band.step, &exponent) == 0.5 && length < 0x1p22 ? 0 : length * 0x1p-21;
}

// How many whole numbers a half-open interval of this length can hold.
double integers_within(double length, double slack) {
  return slack == 0 ? std::ceil(length) : std::floor(length + slack) + 1;
}

// In inputs, on either side of a position.
double radius_of(const Band& band) {
  return band.filter->radius * (band.filter->antialiases() ? band.stretch : 1);
}

// How far the outputs lie beyond the reach of the inputs at the edges. Those repeat, and so have
// more readers: even one at the very end of a filter, where it would otherwise weigh nothing.
double overhang(const Band& band) {
  if (band.filter->window == Window::Nearest || band.filter->window == Window::Area) return 0;
  const double margin = band.filter->picks() ? 0 : radius_of(band) - 0.5 - 0x1p-16;
  return std::max(0.0, -margin - band.position(0)) +
         std::max(0.0, band.position(band.outputs - 1) - static_cast<double>(band.inputs) - margin);
}

double unbounded_taps(const Band& band, int64_t count) {
  const auto n = static_cast<double>(count);
  if (band.filter->window == Window::Area) {
    const int64_t offset = band.targets() - std::gcd(band.inputs, band.outputs);
    return static_cast<double>(divide_up(count * band.sources() + offset, band.targets()));
  }
  if (band.filter->picks()) {
    if (band.transposed)
      return integers_within((n + overhang(band)) / band.step, rounding_slack(band));
    return count == 1 ? 1 : integers_within((n - 1) * band.step, rounding_slack(band)) + 1;
  }
  // These filters fall to 0 at their ends, so a tap that only rounding lets in weighs nothing.
  const double width = 2 * radius_of(band);
  const double length =
      band.transposed ? (n - 1 + width + overhang(band)) / band.step : (n - 1) * band.step + width;
  return std::ceil(length * (1 - 0x1p-48));
}

int64_t at_most(double value, int64_t limit) {
  return value < static_cast<double>(limit) ? static_cast<int64_t>(value) : limit;
}

}  // namespace

int64_t Band::taps(int64_t count) const {
  count = std::min(count, targets());
  return is_identity ? count : at_most(unbounded_taps(*this, count), sources());
}

double Band::share_that_is_read() const {
  return std::min(1.0, static_cast<double>(targets() * taps()) / static_cast<double>(sources()));
}

int64_t Band::span(int64_t count, int group) const {
  // From the first target to the one that leads the last group.
  const int64_t distance = (std::min(count, targets()) - 1) / group * group;
  if (distance == 0 || is_identity) return std::min(distance + taps(group), sources());
  const auto targets_apart = static_cast<double>(distance);
  const double sources_apart =
      transposed ? (targets_apart + overhang(*this)) / step : targets_apart * step;
  return at_most(
      integers_within(sources_apart, rounding_slack(*this)) + static_cast<double>(taps(group)),
      sources());
}

std::optional<Band::Line> Band::line() const {
  // Where each window starts must be a 32-bit number, even for an input that no output reads.
  const bool is_too_steep = transposed && static_cast<double>(inputs + 2) > step * 0x1p30;
  if (is_identity || is_too_steep || !stays_inside()) return std::nullopt;
  if (filter->window == Window::Nearest) {
    if (!transposed) return Line{0, 0, 1};  // its kernel finds that one
    const double slack = rounding_slack(*this);
    const double count = integers_within(1 / step + 2 * slack, 0) + 1;
    return Line{1 / step, -origin / step - phase - slack, at_most(count, outputs)};
  }
  if (filter->window != Window::Interpolating || filter->radius != 1) return std::nullopt;
  const double first = position(0) - 0.5;
  return transposed ? Line{1 / step, 1 - (1 + first) / step, taps()} : Line{step, first, taps()};
}

Band::Bracket Band::bracket() const {
  auto halvings = [&](double width) {
    return static_cast<int>(std::bit_width(static_cast<uint64_t>(at_most(width, outputs))));
  };
  const Bracket everything{0, 0, halvings(static_cast<double>(outputs))};
  if (is_identity) return {1, -1, 2};
  if (step <= 0) return everything;

  // No end of a window is further than this from its position, in inputs, and then in outputs.
  const double reach = 1.5 + (filter->window == Window::Area ? step / 2 : radius_of(*this));
  const double margin = reach / step + rounding_slack({*this, filter, /*transposed=*/true}) + 1;
  const double start = -origin / step - phase - margin;
  // Outputs that lie before the axis have their windows at its edge.
  return start > 0 ? everything : Bracket{1 / step, start, halvings(2 * margin + 1)};
}

}  // namespace halokern::detail
