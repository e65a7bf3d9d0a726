#include "runtime/planning/norms/walk.h"

#include <bit>
#include <numeric>

#include "runtime/core/chunks.h"

namespace halokern::detail {
namespace {

constexpr int64_t kElementsInPart = 1 << 29;
// What a large GPU runs at once. It is the same for every card, so that their sums are too.
constexpr int64_t kThreadsInWave = 1 << 17;
// Fewer threads than this on one plane would read parts of cache lines.
constexpr int64_t kFewestSideBySide = 16;
// A CPU's threads share this many blocks, unless their coefficients would then cost too much.
constexpr int64_t kBlocksOnCpu = 64, kFewestStepsOnCpu = 128;

}  // namespace

Walk::Walk(const Call& call, const Arrangement& arrangement, const Variant& variant)
    : variant(variant),
      of_(arrangement),
      copies_(variant.knobs.lanes / std::gcd(of_.period, variant.knobs.lanes)) {
  const Knobs& knobs = variant.knobs;
  const int64_t row = copies_ * of_.period, width = row / knobs.lanes, unroll = knobs.unroll_y;
  const int64_t rows = divide_up(of_.pixels, copies_) + (call.on_cuda() && has_edges(true) ? 1 : 0);
  const int64_t most_rows = kElementsInPart / 2 / row;
  if (of_.layout == Layout::Channels) {
    across_ = even_share(width, knobs.tile_width / knobs.lanes);
    tiles_ = divide_up(width, across_);
  }

  // The threads come in whole waves, so that the last is not nearly empty.
  const int64_t wave = call.on_cuda() ? kThreadsInWave : kBlocksOnCpu * across_;
  const int64_t wanted_steps =
      std::max(even_share(divide_up(of_.runs * rows * width, wave), knobs.steps),
               call.on_cuda() ? unroll : kFewestStepsOnCpu);
  if (of_.layout == Layout::Rows) {
    const int64_t wanted =
        std::max(rows / wanted_steps, std::min(rows / unroll, kFewestSideBySide));
    down_ =
        std::clamp<int64_t>(static_cast<int64_t>(std::bit_floor<uint64_t>(wanted)), 1, knobs.rows);
    stack_ = knobs.threads / down_;
  } else {
    down_ = std::max<int64_t>(std::min({knobs.threads / across_, most_rows / unroll, rows}), 1);
  }
  const int64_t wanted_slices = std::max<int64_t>(rows / (wanted_steps * down_), 1);
  steps_ = std::min(round_up(divide_up(rows, wanted_slices * down_), unroll),
                    most_rows / down_ / unroll * unroll);

  slices_ = divide_up(rows, steps_ * down_);
  pieces_ = of_.runs * slices_;
  pieces_in_part_ =
      std::max<int64_t>(kElementsInPart / (steps_ * down_ * row) / stack_, 1) * stack_;
  if (sums() > kMaxKernelIndex)
    call.fail(ErrorCode::LimitExceeded, "input has too many elements: ", of_.elements());
}

int64_t Walk::slots() const {
  return of_.layout == Layout::Rows ? stack_ : across_ * variant.knobs.lanes;
}

const Buffer& Walk::lay_out(Buffer& sums) const {
  const bool by_rows = of_.layout == Layout::Rows;
  const int64_t slice = by_rows ? 1 : tiles_ * slots(), run = slices_ * slice;
  return sums.then(of_.fold, 1)
      .then(copies_in_sums(), of_.period)
      .then(slices_, slice)
      .then(of_.channels, by_rows ? run : of_.fold)
      .then(by_rows ? of_.images : of_.runs, by_rows ? of_.channels * run : run);
}

Walk::Part Walk::part(int64_t index, Stores stores, bool is_aligned) const {
  const int64_t first = index * pieces_in_part_,
                pieces = std::min(pieces_in_part_, pieces_ - first);
  const int64_t run = first / slices_, slice = first % slices_, span = steps_ * down_;
  // It starts two rows early, since an empty piece takes its pivot from the one before it.
  const int64_t start = run * of_.pixels;
  const int64_t base = std::max<int64_t>(start / copies_ + slice * span - 2, 0) * copies_;
  const int64_t edge_steps = stores == Stores::Edges ? (is_aligned ? 2 : span)
                             : has_edges(is_aligned) ? steps_
                                                     : 0;
  const int64_t block = span * across_ * stack_ * variant.knobs.lanes;
  return {{.pixels = of_.pixels,
           .period = of_.period,
           .row_shift = std::countr_zero<uint64_t>(copies_),
           .lanes = variant.knobs.lanes,
           .across = across_,
           .down = down_,
           .stack = stack_,
           .tiles = tiles_,
           .slices = slices_,
           .span = span,
           .batches = is_aligned ? steps_ / variant.knobs.unroll_y : 0,
           .edge_steps = edge_steps,
           .is_aligned = is_aligned,
           .first_run = run,
           .first_slice = slice,
           .first_start = start - base,
           .pieces = pieces,
           .blocks = blocks_of(pieces),
           .blocks_per_task = units_per_task(variant.knobs, block),
           .fold = of_.fold,
           .channels = of_.channels,
           .channels_in_group = of_.channels_in_group(),
           .groups = of_.groups()},
          base * of_.period,
          blocks_of(first) * slots(),
          std::min(of_.elements() - base * of_.period, kMaxKernelIndex),
          blocks_of(pieces)};
}

}  // namespace halokern::detail
