#include "runtime/planning/pointwise/packed_tiles.h"

#include <utility>

#include "runtime/planning/core/repack.h"

namespace halokern::detail {
namespace {

constexpr int64_t kMostElements = 8192, kMostRows = kMostElements / kMaskBlock;
// It lies on the stack, as a pointwise call makes no allocation.
constexpr int64_t kWorkspaceBytes = 48 << 10;
constexpr int64_t kLongRow = 256, kFoldedRow = 512;
// Below these, packing costs more than it saves: over a fast form's short rows, and over the
// strided form, which has only the baseline's instructions.
constexpr int64_t kFewestInRows = 1024, kFewestStrided = 64;

// A shorter row is mostly its guarded tail, which without masked accesses goes lane by lane. A sum
// must also find the start of each.
bool fills_vectors(const PointwiseOperands& operands, const Variant& variant) {
  const int64_t row = operands.loops.loops[0].extent;
  const int lanes = variant.knobs.lanes;
  // The masks of AVX2 are slow, most of all on AMD's processors, so a long formula's are too many.
  const bool has_masks =
      variant.target == Target::avx512 ||
      (variant.target == Target::avx2 && size_of(variant.types[0]) >= 4 && lanes <= 16);
  return row >= (has_masks && operands.is_map() ? 24 : std::max(96, 3 * lanes)) ||
         (row >= 64 && row % lanes == 0);
}

int64_t element_bytes(const Port& port) {
  return static_cast<int64_t>(size_of(port.view->dtype()));
}

// Cuts one row into short ones, if they come out even. Whatever repeats then has a single short
// row, which stays in the first-level cache.
Loops folded(Loops tile, const std::array<bool, kMaxOperands>& repeats) {
  Loops::Loop &row = tile.loops[0], &rows = tile.loops[1];
  if (row.extent % kFoldedRow != 0) return tile;
  rows.extent = std::exchange(row.extent, kFoldedRow) / kFoldedRow;
  for (int i = 0; i < kMaxOperands; ++i)
    rows.strides[i] = repeats[i] ? 0 : row.strides[i] * kFoldedRow;
  return tile;
}

}  // namespace

// Copies one operand's part of a tile into the workspace, or an output's out of it.
class PackedTiles::Packer {
 public:
  Packer(Call& call, const PackedTiles& tiles, int port, int64_t first_byte)
      : view_(tiles.packed_[port].view),
        size_(element_bytes(tiles.packed_[port])),
        apart_(tiles.packed_[port].role == Port::Output ? kTarget : kSource),
        first_byte_(first_byte),
        width_(tiles.width_),
        row_(part(tiles.loops_, port, 0, tiles.row_loops_, 1)),
        rows_(part(tiles.loops_, port, tiles.row_loops_, tiles.loops_.rank, width_)),
        repacker_(call, joined(row_, rows_), size_) {}

  bool unpacks() const { return apart_ == kTarget; }
  // Whether each run of elements is one value, as in the gradient of a sum or of a pooling.
  bool repeats() const { return rows_.rank == 0 && row_.loops[0].strides[apart_] == 0; }
  void* start(void* workspace) const { return offset_by(workspace, first_byte_); }
  // Whether so many elements from `x` lie `step` apart in the tensor.
  bool has_step(int64_t step, int64_t x, int64_t count) const {
    const Loops::Loop& run = row_.loops[0];
    return rows_.rank == 0 && run.strides[apart_] == step && x % run.extent + count <= run.extent;
  }
  void* element(int64_t x) const {
    int64_t offset = 0;
    for (int d = 0; d < row_.rank; x /= row_.loops[d++].extent)
      offset += x % row_.loops[d].extent * row_.loops[d].strides[apart_];
    return element_at(*view_, offset);
  }

  void copy(int64_t width, int64_t height, int64_t x, int64_t y, void* packed) const {
    for_each_box(rows_, y, y + height, [&](const Loops& rows, const PerOperand& a) {
      for_each_box(row_, x, x + width, [&](const Loops& row, const PerOperand& b) {
        std::array<void*, 2> ends{};
        const int together = 1 - apart_;
        ends[apart_] = element_at(*view_, a[apart_] + b[apart_]);
        ends[together] = offset_by(packed, (a[together] + b[together] - y * width_ - x) * size_);
        repacker_.copy(joined(row, rows), ends[kSource], ends[kTarget]);
      });
    });
  }

 private:
  // Some of the loops, with the port's strides and those of a dense copy.
  Loops part(const Loops& all, int port, int begin, int end, int64_t step) const {
    Loops loops;
    for (int d = begin; d < end; step *= all.loops[d++].extent) {
      Loops::Loop loop{all.loops[d].extent, {step, step}};
      loop.strides[apart_] = all.loops[d].strides[port];
      loops.push_back(loop);
    }
    loops.sort_and_merge(1 - apart_);
    return loops;
  }

  static Loops joined(const Loops& inner, const Loops& outer) {
    Loops all;
    all.append(inner);
    all.append(outer);
    return all;
  }

  const ConstTensorView* view_;
  int64_t size_;
  int apart_;  // the end of the copy that has the gaps
  int64_t first_byte_, width_;
  Loops row_, rows_;
  Repacker repacker_;
};

PackedTiles::PackedTiles(const PointwiseOperands& operands, bool may_have_rows)
    : loops_(operands.loops), packed_(operands) {
  loops_.sort_and_merge(operands.has_mask() ? 1 : operands.leader());
  Loops::Loop row{1, {}}, rows{};
  int transposed = 0;
  int64_t packed_bytes = 0;  // of one element of each
  for (int i = 0; i < kMaxOperands; ++i) {
    bool repeats = true;
    int64_t step = 1;
    for (int d = 0; d < loops_.rank; step *= loops_.loops[d++].extent) {
      if (loops_.loops[d].extent == 1) continue;
      has_gaps_[i] |= loops_.loops[d].strides[i] != step;
      repeats &= loops_.loops[d].strides[i] == 0;
    }
    const bool is_one_value = repeats && (i >= operands.size() || operands[i].may_broadcast());
    has_gaps_[i] &= !is_one_value;
    if (has_gaps_[i] && i < operands.size()) packed_bytes += element_bytes(operands[i]);
    row.strides[i] = is_one_value ? 0 : 1;
    if (may_have_rows) transposed = std::max(transposed, loops_.across(i));
  }

  const int64_t elements =
      std::min(kMostElements, kWorkspaceBytes / std::max<int64_t>(packed_bytes, 1));
  for (int d = 0; d < transposed; ++d) row.extent *= loops_.loops[d].extent;
  if (row.extent >= kLongRow) {
    row_loops_ = transposed;
    height_ = even_share(loops_.loops[transposed].extent, elements / kMaskBlock);
  } else {
    row_loops_ = loops_.rank;
    row.extent = operands.element_count();
  }
  width_ = elements / height_ / kMaskBlock * kMaskBlock;
  rows.extent = operands.element_count() / row.extent;
  for (int i = 0; i < kMaxOperands; ++i)
    rows.strides[i] = rows.extent > 1 ? row.strides[i] * row.extent : 0;
  packed_.loops = {{row, rows}, 2};
  packed_.loops.fit_to(kPointwiseRank);
}

std::optional<PackedTiles> PackedTiles::of(const Call& call, const Need& need,
                                           const PointwiseOperands& operands) {
  if (call.on_cuda() || operands.element_count() < kFewestStrided) return std::nullopt;
  const Variant& unpacked = operands.choose(call, need);
  if (unpacked.form.layout != Layout::Strided &&
      (operands.element_count() < kFewestInRows || fills_vectors(operands, unpacked)))
    return std::nullopt;

  for (const bool may_have_rows : {true, false}) {
    const PackedTiles tiles(operands, may_have_rows);
    // Neither the bits of a mask nor the index of a random draw can be packed.
    if ((operands.has_mask() && tiles.has_gaps_[1]) ||
        (operands.size() < kMaxOperands && tiles.has_gaps_[operands.size()]))
      break;
    const bool has_narrow_offsets =
        tiles.height_ == 1 || tiles.packed_.loops.loops[0].extent <= kMaxKernelIndex / kMostRows;
    if (has_narrow_offsets && tiles.packed_.choose(call, need).form.layout != Layout::Strided)
      return tiles;
  }
  return std::nullopt;
}

// A copy from tensor to tensor reads and writes memory at once, and the formula then works in place
// in the cache. Through the workspace, the reads and the writes would wait in turn.
int PackedTiles::guest_of_the_output(const std::array<bool, kMaxOperands>& repeats) const {
  const int last = packed_.size() - 1;
  if (!packed_.is_map() || has_gaps_[last] || packed_.loops.loops[1].extent > 1) return -1;
  int guest = -1;
  for (int i = 0; i < last; ++i) {
    const Port& port = packed_[i];
    if (port.view == nullptr || port.is_mask() || port.role == Port::Output) continue;
    if (port.view->data() == packed_[last].view->data()) return -1;
    if (has_gaps_[i] && !repeats[i] && port.view->dtype() == packed_[last].view->dtype()) guest = i;
  }
  return guest;
}

void PackedTiles::run(Call& call, const PointwiseKernel& kernel, const Need& need,
                      const Variant& variant, const Options& options,
                      const Complete& complete) const {
  std::array<std::optional<Packer>, kMaxOperands> packers;
  int64_t bytes = 0;
  bool may_stream = height_ == 1;
  std::array<bool, kMaxOperands> repeats{};
  for (int i = 0; i < packed_.size(); ++i) {
    if (!has_gaps_[i]) continue;
    may_stream &= !packers[i].emplace(call, *this, i, bytes).unpacks();
    repeats[i] = packers[i]->repeats();
    bytes += width_ * height_ * element_bytes(packed_[i]);
  }
  // A sum needs each tile as it is, and the writer of a mask needs one row.
  const bool may_fold = packed_.is_map() && !packed_.writes_mask();
  call.announce({kernel, variant, need.shapes});
  if (call.is_dry_run()) return;
  call.share_work(packed_.element_count(), variant.knobs);
  may_stream ? packed_.plan_traffic(call) : call.plan_traffic(0, 0);
  const int guest = call.traffic() == cpu::Traffic::Streamed ? -1 : guest_of_the_output(repeats);

  auto run_tile = [&](int64_t index, int64_t width, void* workspace) {
    const int64_t x = index % across() * width_, y = index / across() * height_;
    Loops tile;
    tile.append(packed_.loops);
    Loops::Loop &row = tile.loops[0], &rows = tile.loops[1];
    row.extent = std::min(width, row.extent - x);
    rows.extent = std::min(height_, rows.extent - y);
    PerOperand offsets;
    std::array<bool, kMaxOperands> is_constant{};
    for (int i = 0; i < kMaxOperands; ++i) {
      is_constant[i] = repeats[i] && packers[i]->has_step(0, x, row.extent);
      offsets[i] = x * row.strides[i] + y * rows.strides[i];
      if (packers[i]) rows.strides[i] = width_;
    }

    PointwiseArguments arguments(need.types[0], options);
    std::optional<Loops> short_rows;
    const bool folds = may_fold && is_constant != decltype(is_constant){};
    const Loops& seen = folds ? short_rows.emplace(folded(tile, is_constant)) : tile;
    packed_.describe(arguments, seen, offsets);
    complete(arguments, seen, offsets, index);
    arguments.units_per_task = kMostElements;  // all of them
    ShortList<const Packer*, kMaxOperands> outputs;
    for (int i = 0; i < packed_.size(); ++i) {
      if (!packers[i]) continue;
      const Packer& packer = *packers[i];
      const bool is_in_place = packer.has_step(1, x, row.extent);
      void* packed =
          i == guest ? element_at(*packed_[packed_.size() - 1].view, x) : packer.start(workspace);
      (arguments.*packed_[i].field).point_at(is_in_place ? packer.element(x) : packed);
      if (is_in_place) continue;
      if (packer.unpacks()) {
        outputs.push_back(&packer);
      } else {
        packer.copy(is_constant[i] ? seen.loops[0].extent : row.extent, rows.extent, x, y, packed);
      }
    }
    call.run(kernel, variant, arguments);
    for (const Packer* output : outputs)
      output->copy(row.extent, rows.extent, x, y, output->start(workspace));
  };
  const int64_t per_task = divide_up(variant.knobs.task_size, width_ * height_);
  auto run_task = [&](int task) {
    const int64_t first = task * per_task, width = per_task * width_;
    // Tiles that need no workspace, as most of a slice's do, or only a short row, go as one.
    bool goes_as_one = packed_.is_map() && packed_.loops.loops[1].extent == 1;
    const bool folds = may_fold && width % kFoldedRow == 0;
    for (int i = 0; i < packed_.size(); ++i) {
      auto has_step = [&](int step) { return packers[i]->has_step(step, first * width_, width); };
      goes_as_one &= !packers[i] || i == guest || has_step(1) || (folds && has_step(0));
    }
    alignas(cpu::kCacheLineBytes) std::array<std::byte, kWorkspaceBytes> workspace;
    if (goes_as_one) return run_tile(first, width, workspace.data());
    for (int64_t i = first; i < std::min(first + per_task, count()); ++i)
      run_tile(i, width_, workspace.data());
  };

  call.run_tasks(static_cast<int>(divide_up(count(), per_task)), std::ref(run_task));
}

}  // namespace halokern::detail
