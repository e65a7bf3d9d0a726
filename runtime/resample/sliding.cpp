// Plans and launches the kernels of generators/resample/sliding.h.
#include <cstdio>

#include "kernels.h"
#include "runtime/resample/resample.h"
#include "runtime/resample/tables.h"
#include "runtime/resample/tiling.h"

namespace halokern::detail {
namespace {

constexpr int64_t kSectorBytes = 32, kVectorBytes = 16;
// Past this, the other kernels' shorter tables count for more.
constexpr int64_t kLongestAxis = 1 << 22;
constexpr int kMostTaps = 10;

struct Layout {
  const char* name;
  bool by_pixels, is_staged;
};
constexpr Layout kChannels{"channels", true, false}, kPairs{"pairs", true, false},
    kAligned{"aligned", false, false}, kRows{"rows", false, true},
    kInterleaved{"interleaved", false, true};

// One side of a piece, in the kernel's order: pixels, rows, slices, planes and images.
struct Side {
  std::array<int64_t, 5> extent, stride;
};

// The dimensions of an arrangement or a buffer, which has its channels either first or in its rows.
template <class Extent, class Stride>
Side side_of(bool by_pixels, int64_t channels, Extent extent, Stride stride) {
  if (by_pixels) {
    return {{extent(1) * channels, extent(2), extent(3), extent(4), 1},
            {stride(1), stride(2), stride(3), stride(4), 0}};
  }
  return {{extent(0), extent(1), extent(2), extent(3), extent(4)},
          {channels, stride(1), stride(2), stride(3), stride(4)}};
}

// The taps that a kernel must have, or 0 if none can serve.
int taps_for(const Call& call, const Problem& problem) {
  auto runs_forwards = [](const ConstTensorView& view) {
    return *std::min_element(view.strides().begin(), view.strides().end()) >= 0;
  };
  int64_t taps = 0, longest = 0;
  for (const Band& band : problem.bands) {
    taps = std::max(taps, round_up(band.taps(), 2));
    longest = std::max({longest, band.inputs, band.outputs});
  }
  // The window takes in every source row, even those that no target reads.
  const bool serves = call.on_cuda() && runs_forwards(problem.source) &&
                      runs_forwards(problem.target) && taps <= kMostTaps &&
                      longest <= kLongestAxis &&
                      problem.bands[1].sources() <= taps * problem.bands[1].targets();
  return serves ? static_cast<int>(taps) : 0;
}

Tables tables_for(Call& call, const Problem& problem, int axes, int taps) {
  std::array<TableShape, 3> shapes;
  for (TableShape& shape : shapes) shape.fixed_taps = taps;
  shapes[1].targets = problem.bands[1].sources() + 1;
  shapes[1].has_inverse = axes > 1;
  return {call, problem, axes, shapes};
}

class Plan {
 public:
  Plan(const Problem& problem, const Arrangement& arrangement, const Layout& layout, int taps,
       const Variant& variant)
      : problem_(problem),
        arrangement_(arrangement),
        variant_(variant),
        knobs_(variant.knobs),
        taps_(taps),
        by_pixels_(layout.by_pixels),
        is_staged_(layout.is_staged),
        unit_(is_staged_ ? 1 : knobs_.lanes),
        channels_(by_pixels_ ? problem.channels() : arrangement.channels),
        size_(static_cast<int64_t>(size_of(problem.source.dtype()))),
        sector_(kSectorBytes / size_) {
    choose_tile(side_of(
        by_pixels_, channels_, [&](int d) { return arrangement.extent(kTarget, d); },
        [&](int d) { return arrangement.stride(kTarget, d); }));
  }

  void launch(Call& call, const Need& need, Tables& tables, Buffer& source, Buffer& target) const {
    auto side = [&](const Buffer& buffer) {
      return side_of(
          by_pixels_, channels_, [&](int d) { return int64_t{buffer.extent(d)}; },
          [&](int d) { return int64_t{buffer.stride(d)}; });
    };
    const Side from = side(source), to = side(target);
    const auto address = static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(target.data()));
    const int64_t lead = is_staged_ ? address % kSectorBytes / size_ : 0;
    target.point_at(offset_by(target.data(), -lead * size_));

    ShortList<int, 40> numbers;
    auto add = [&](std::initializer_list<int64_t> values) {
      for (const int64_t value : values) numbers.push_back(static_cast<int>(value));
    };
    for (const int64_t stride : from.stride) add({by_pixels_ ? stride / unit_ : stride});
    for (const int64_t stride : to.stride) add({stride / unit_});
    const auto [width, height, depth, planes, images] = to.extent;
    add({width / unit_, height, depth, planes, images});
    const int64_t across = divide_up(width / unit_, width_), down = divide_up(height, rows_),
                  stacks = divide_up(planes, planes_);
    add({across, down, depth, stacks, across * down * depth * stacks * images});
    add({channels_ / unit_, from.extent[1], width_, rows_, planes_, threads(), turns()});
    add({lead, row_pitch_, plane_pitch_, joined_, stretch_vectors()});
    for (const int64_t pieces : {stretch_vectors(), 2 * kVectorBytes / size_})
      add({divide_up(pieces * stretches(), threads())});
    add({tile_size()});

    Arguments arguments;
    arguments.add(source, tables.of_axis(0), tables.of_axis(1), tables.of_axis(2));
    for (const int& number : numbers) arguments.add(number);
    call.launch(need, variant_, arguments.add(target));
  }

 private:
  void choose_tile(const Side& target) {
    const auto [elements, height, depth, planes, images] = target.extent;
    const int64_t width = elements / unit_, threads = knobs_.threads;
    // Whole rows are worth a larger block.
    width_ =
        even_share(width, (width > kMostThreads * columns_a_thread() ? threads : kMostThreads) *
                              columns_a_thread());
    const bool joins_rows = width_ == width && (height == 1 || target.stride[1] == width);
    planes_ = !is_staged_ || joins_rows ? planes_to_fill_warps(planes) : 1;

    const int64_t columns = divide_up(width, width_) * divide_up(planes, planes_) * depth * images;
    // A tile of few rows is mostly halo, but that costs less than idle processors.
    const Band& y = problem_.bands[1];
    const int64_t even = height * columns / kEnoughTiles;
    const int64_t least = divide_up(y.targets() * 2 * taps_, std::max(y.sources(), y.targets()));
    const int64_t enough = std::max(even, even < taps_ ? least : 2 * taps_);
    for (int64_t most = std::min<int64_t>(knobs_.rows, enough);;) {
      rows_ = even_share(height, most);
      const int64_t room = arrangement_.axes == 1 ? turns() * knobs_.unroll_y : rows_;
      joined_ = !joins_rows ? 0 : room == height && target.stride[3] == width * height ? 2 : 1;
      row_pitch_ = joins_rows ? width : pitch(width_, target.stride[1]);
      plane_pitch_ = pitch(room * row_pitch_, target.stride[3]);
      if (!is_staged_ || tile_size() * size_ <= kSharedMemoryBytes) return;
      most > 1 ? --most : planes_ /= 2;
    }
  }

  // About as many as the knob has threads for, or a few more if that leaves fewer idle.
  int64_t planes_to_fill_warps(int64_t planes) const {
    auto busy = [&](int64_t count) {
      return static_cast<double>(count * width_) /
             static_cast<double>(round_up(count * width_, kWarp * columns_a_thread()));
    };
    int64_t best = std::clamp<int64_t>(knobs_.threads * columns_a_thread() / width_, 1, planes);
    const int64_t most = std::min(planes, kMostThreads * columns_a_thread() / width_);
    for (int64_t count = best + 1; busy(best) < 0.85 && count <= most; ++count) {
      if (busy(count) > busy(best)) best = count;
    }
    return even_share(planes, best);
  }

  // The least from `length` up that starts at the same place in a sector as `stride` does.
  int64_t pitch(int64_t length, int64_t stride) const {
    return length + ((stride - length) & (sector_ - 1));
  }

  int64_t columns_a_thread() const { return knobs_.lanes / unit_; }
  int64_t threads() const {
    return round_up(divide_up(width_ * planes_, columns_a_thread()), kWarp);
  }
  int64_t turns() const {
    const int64_t positions = arrangement_.axes == 1
                                  ? rows_
                                  : problem_.bands[1].span(rows_) - problem_.bands[1].taps() + 1;
    return divide_up(positions, knobs_.unroll_y);
  }
  int64_t stretches() const { return joined_ == 0 ? rows_ : joined_ == 1 ? planes_ : 1; }
  int64_t stretch_vectors() const {
    const int64_t length =
        joined_ == 0 ? width_ : rows_ * row_pitch_ * (joined_ == 2 ? planes_ : 1);
    return std::max<int64_t>(1, (length + sector_ - 1) * size_ / kVectorBytes);
  }
  int64_t tile_size() const {
    return round_up(planes_ * plane_pitch_ + sector_ + threads(), sector_);
  }

  const Problem& problem_;
  const Arrangement& arrangement_;
  const Variant& variant_;
  const Knobs& knobs_;
  int taps_;
  bool by_pixels_, is_staged_;
  int64_t unit_;  // of widths and strides
  int64_t channels_, size_, sector_;
  int64_t width_ = 0, rows_ = 0, planes_ = 0;  // of a tile
  int64_t row_pitch_ = 0, plane_pitch_ = 0;
  int64_t joined_ = 0;  // how many of rows and planes are contiguous in the target
};

bool try_form(Call& call, const Problem& problem, const Arrangement& arrangement,
              const Layout& layout, int taps) {
  for (int axis = 0; axis < arrangement.axes; ++axis) {
    if (problem.bands[axis].sources() < taps) return false;
  }
  std::array<char, 64> form{};
  std::snprintf(form.data(), form.size(), "%s_%dtaps_%dd", layout.name, taps, arrangement.axes);
  const Need need{
      kernels::resample_sliding, all_of(problem.source.dtype()),
      problem.shape_class(layout.by_pixels ? problem.channels() : arrangement.channels)};
  const Variant* variant = call.find(need, form.data(), [&](const Variant& v) {
    auto has_vectors = [&](int side) { return arrangement.has_whole_vectors(side, v.knobs.lanes); };
    return layout.is_staged ||
           (has_vectors(kTarget) && (!layout.by_pixels || has_vectors(kSource)));
  });
  if (variant == nullptr) return false;

  const Plan plan(problem, arrangement, layout, taps, *variant);
  Tables tables = tables_for(call, problem, arrangement.axes, taps);
  tables.fill();
  arrangement.for_each_piece(
      [&](Buffer& source, Buffer& target) { plan.launch(call, need, tables, source, target); });
  return true;
}

}  // namespace

size_t most_sliding_scratch(Call& call, const Problem& problem) {
  const int taps = taps_for(call, problem);
  size_t bytes = 0;
  for (int axes = 1; axes <= problem.source.rank() - 2 && taps > 0; ++axes)
    bytes = std::max(bytes, tables_for(call, problem, axes, taps).bytes());
  return bytes;
}

bool try_sliding(Call& call, const Problem& problem) {
  const int taps = taps_for(call, problem);
  if (taps == 0) return false;
  auto serves = [&](const Arrangement& arrangement, const Layout& layout) {
    return try_form(call, problem, arrangement, layout, taps);
  };
  const Arrangement pixels = Arrangement::pixels(problem, /*any_strides=*/false);
  if (problem.channels() > 1 && pixels.is_fast()) {
    // With many taps, pairs beat only the direct kernel's unaligned form.
    const bool pairs_pay = taps <= 4 || (problem.channels() > kMostInterleaved &&
                                         !pixels.has_whole_vectors(kSource, 8));
    if (serves(pixels, kChannels) || (pairs_pay && serves(pixels, kPairs))) return true;
  }

  const std::optional<Arrangement> rows = Arrangement::rows(problem, kMaxKernelIndex);
  if (!rows) return false;
  // The staged kernels are as fast at shrinking planes, and where they can move the larger tensor
  // in vectors, unless the smaller one is nearly as large.
  if (rows->channels == 1 && problem.expands() && problem.shape_class(1) == "wide_gentle" &&
      serves(*rows, kAligned))
    return true;
  const bool is_staged_in_vectors =
      rows->channels <= kMostInterleaved &&
      rows->has_whole_vectors(problem.expands() ? kTarget : kSource, 4);
  if (is_staged_in_vectors) return false;
  if (rows->channels > 1) return serves(*rows, kInterleaved);
  return (rows->axes == 1 || problem.expands()) && serves(*rows, kRows);
}

}  // namespace halokern::detail
