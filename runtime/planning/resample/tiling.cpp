#include "runtime/planning/resample/tiling.h"

namespace halokern::detail {
namespace {

constexpr int64_t kWorkspaceBytes = 4 << 20;

class Planner {
 public:
  Planner(const Problem& problem, const Arrangement& rows, bool expands, const Variant& variant)
      : problem_(problem),
        rows_(rows),
        knobs_(variant.knobs),
        expands_(expands),
        on_cuda_(variant.target == Target::cuda),
        has_pixels_(variant.form.runs_along_channels()),
        source_lanes_(on_cuda_ && !expands ? knobs_.lanes : 1),
        target_lanes_(expands ? knobs_.lanes : knobs_.target_lanes),
        row_run_(expands ? knobs_.group : knobs_.rows),
        vectors_(divide_up(rows.extent(kTarget, 0), target_lanes_)),
        row_runs_(divide_up(rows.extent(kTarget, 1), row_run_)),
        plane_runs_(
            divide_up(rows.extent(kTarget, 3) * (stacks_slices() ? rows.extent(kTarget, 2) : 1),
                      knobs_.planes)) {}

  std::optional<Tiling> plan() const {
    const int64_t limit = on_cuda_ ? kSharedMemoryBytes : kWorkspaceBytes;
    int64_t budget = std::min(limit, int64_t{knobs_.tile_kb} << 10);

    // The knob is a width on the larger side, unless that would be mostly halo.
    const int64_t wide_side = std::max(rows_.extent(kSource, 0), rows_.extent(kTarget, 0));
    const int64_t width = std::max<int64_t>(
        knobs_.tile_width, (has_pixels_ ? 8 : 2) * problem_.bands[0].taps() * rows_.channels);
    const int64_t widest =
        divide_up(vectors_, std::max<int64_t>(1, (wide_side + width / 2) / width));
    const int64_t x = even_share(
        vectors_, largest_that(widest, [&](int64_t n) { return bytes(n, 1, 1) <= limit; }));
    if (bytes(x, 1, 1) > limit) return std::nullopt;

    // With a single run of rows, most of what an expanding block stages would be halo.
    if (on_cuda_ && expands_) budget = std::clamp(bytes(x, 2, 1), budget, limit);

    // In an expanding block, each thread takes a column, so narrow planes go side by side.
    int64_t c = 1;
    if (on_cuda_ && expands_) {
      const int64_t wanted =
          std::min(plane_runs_, knobs_.threads / (x * target_lanes_ * knobs_.planes));
      c = largest_that(wanted, [&](int64_t n) { return bytes(x, 1, n) <= budget; });
    }
    auto fits = [&](int64_t y, int64_t planes) {
      return bytes(x, y, planes) <= budget && work(x, y, planes) <= most_work();
    };
    // A CPU filters a whole block of source rows, so a lower tile would only do that more often.
    auto is_free = [&](int64_t y) {
      return !on_cuda_ && y <= knobs_.rows && span_y(y) == span_y(1);
    };
    const int64_t y = even_share(
        row_runs_, largest_that(row_runs_, [&](int64_t n) { return fits(n, c) || is_free(n); }));
    if (y == row_runs_)
      c = std::max(c, largest_that(plane_runs_, [&](int64_t n) { return fits(y, n); }));
    c = even_share(plane_runs_, c);

    auto narrow = [](int64_t value) { return static_cast<int>(value); };
    return Tiling{target_lanes_,     row_run_,          knobs_.planes,
                  narrow(x),         narrow(y),         narrow(c),
                  narrow(span_x(x)), narrow(span_y(y)), narrow(threads(x, y, c)),
                  stacks_slices()};
  }

 private:
  bool stacks_slices() const { return !on_cuda_; }

  // In source vectors.
  int64_t span_x(int64_t x) const {
    const int64_t channels = rows_.channels;
    const int64_t pixels = divide_up(x * target_lanes_ + channels - 1, channels);
    const int64_t columns = problem_.bands[0].span(pixels, knobs_.group_x) * channels;
    return std::min(divide_up(columns + source_lanes_ - 1, source_lanes_),
                    rows_.extent(kSource, 0) / source_lanes_);
  }

  // In blocks of source rows.
  int64_t span_y(int64_t y) const {
    if (!expands_) return y;
    return divide_up(
        rows_.axes > 1 ? problem_.bands[1].span(y * row_run_, knobs_.group) : y * row_run_,
        knobs_.rows);
  }

  int64_t bytes(int64_t x, int64_t y, int64_t c) const {
    const int64_t sources = span_x(x) * source_lanes_;
    const int64_t block =
        knobs_.rows * static_cast<int64_t>(size_of(compute_type(problem_.source.dtype())));
    const int64_t staged = x * target_lanes_ * (expands_ ? span_y(y) : has_pixels_ ? 1 : 0);
    // A CPU task holds one block of one plane twice at most, before and after the transpose.
    if (!on_cuda_) return (2 * sources + staged) * block;
    const int64_t shared = (sources * span_y(y) + staged) * block * c * knobs_.planes;
    return shared + knobs_.skew * shared / 8;  // with any gaps that spread it over the banks
  }

  // In elements of the larger tensor.
  double work(int64_t x, int64_t y, int64_t c) const {
    const double targets = static_cast<double>(x * target_lanes_ * y * row_run_) *
                           static_cast<double>(c * knobs_.planes);
    return targets * static_cast<double>(problem_.work()) /
           static_cast<double>(problem_.target.element_count());
  }

  double most_work() const {
    if (!on_cuda_) return knobs_.task_size;
    const int64_t least = int64_t{knobs_.threads} * knobs_.lanes * knobs_.planes * 16;
    const int64_t wanted = expands_
                               ? std::min<int64_t>(knobs_.task_size, problem_.work() / kEnoughTiles)
                               : problem_.work() / kEnoughTiles;
    return static_cast<double>(std::max(least / (expands_ ? 4 : 2), wanted));
  }

  // About as many as the knob asks for, and such that the busiest stage takes whole iterations.
  int64_t threads(int64_t x, int64_t y, int64_t c) const {
    const int64_t items = expands_ ? x * target_lanes_ * c * knobs_.planes : span_x(x) * y * c;
    const int64_t iterations =
        std::max(divide_up(items, kMostThreads), (items + knobs_.threads / 2) / knobs_.threads);
    return std::max(2 * kWarp, round_up(divide_up(items, iterations), kWarp));
  }

  const Problem& problem_;
  const Arrangement& rows_;
  const Knobs& knobs_;
  bool expands_, on_cuda_, has_pixels_;
  int source_lanes_, target_lanes_, row_run_;
  int64_t vectors_, row_runs_, plane_runs_;
};

}  // namespace

std::optional<Tiling> choose_tiling(const Problem& problem, const Arrangement& rows, bool expands,
                                    const Variant& variant) {
  return Planner(problem, rows, expands, variant).plan();
}

}  // namespace halokern::detail
