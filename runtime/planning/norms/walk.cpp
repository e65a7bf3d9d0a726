#include "runtime/planning/norms/walk.h"

#include <bit>
#include <numeric>

#include "runtime/core/chunks.h"

namespace halokern::detail {
namespace {

constexpr int64_t kElementsInPart = 1 << 29;
// A small tensor gets shorter pieces, until it fills a large GPU, or has this many blocks on a CPU.
constexpr int64_t kWantedThreads = 1 << 18, kWantedBlocks = 64;
constexpr int64_t kFewestStepsOnCpu = 32;

int64_t X(const char* kind, const char* name, int64_t usual) {
  const char* text = std::getenv((std::string("X") + kind + name).c_str());
  return text != nullptr ? std::atoll(text) : usual;
}

}  // namespace

Walk::Walk(const Call& call, const Arrangement& arrangement, const Variant& variant)
    : variant(variant),
      of_(arrangement),
      on_cuda_(call.on_cuda()),
      copies_(variant.knobs.lanes / std::gcd(of_.period, variant.knobs.lanes)) {
  Knobs knobs = variant.knobs;
  const std::string_view symbol = variant.symbol;
  const char* kind = symbol.find("moments") != symbol.npos   ? "M"
                     : symbol.find("sums") != symbol.npos    ? "S"
                     : symbol.find("forward") != symbol.npos ? "F"
                                                             : "B";
  knobs.steps = X(kind, "S", knobs.steps), knobs.rows = X(kind, "R", knobs.rows),
  knobs.tile_width = X(kind, "W", knobs.tile_width);
  const int64_t row = copies_ * of_.period, width = row / knobs.lanes, unroll = knobs.unroll_y;
  const int64_t rows = divide_up(of_.pixels, copies_) + (on_cuda_ && has_edges(true) ? 1 : 0);
  const int64_t most_rows = kElementsInPart / 2 / row;
  if (of_.layout == Layout::Rows) {
    down_ = std::clamp<int64_t>(std::bit_floor<uint64_t>(rows / unroll), 1, knobs.rows);
    stack_ = knobs.threads / down_;
  } else {
    across_ = even_share(width, knobs.tile_width);
    tiles_ = divide_up(width, across_);
    down_ = std::clamp<int64_t>(knobs.threads / across_, 1, most_rows / unroll);
    down_ = std::min(down_, rows);
  }

  const int64_t wanted = on_cuda_ ? X(kind, "T", kWantedThreads) : kWantedBlocks * across_;
  const int64_t most = std::min<int64_t>(knobs.steps, most_rows / down_ / unroll * unroll);
  steps_ = std::max(of_.runs * rows * width / wanted, on_cuda_ ? unroll : kFewestStepsOnCpu);
  steps_ = round_up(even_share(divide_up(rows, down_), std::min(steps_, most)), unroll);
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
           .runs_in_table = of_.columns_in_table() / of_.period,
           .blocks_per_task = units_per_task(variant.knobs, block)},
          base * of_.period,
          blocks_of(first) * slots(),
          std::min(of_.elements() - base * of_.period, kMaxKernelIndex),
          blocks_of(pieces)};
}

}  // namespace halokern::detail
