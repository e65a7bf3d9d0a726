#include "runtime/planning/resample/run_pass.h"

#include "kernels/interpolate.h"
#include "runtime/planning/core/repack.h"
#include "runtime/planning/resample/fill.h"

namespace halokern::detail {
namespace {

const KernelOf<PassArguments>& kernel_of(const Pass& pass) {
  return pass.scatters ? kernels::resample_scatter : kernels::resample_gather;
}

// A tile that adds to its targets has whole lines, unless that would leave threads idle.
Tiles tiles_of(const Pass& pass) {
  constexpr int64_t kTaskSize = 1 << 15;
  const Loops& loops = pass.loops;
  Tiles tiles(loops);
  int64_t left = kTaskSize / pass.span();
  if (pass.accumulates())
    left =
        std::min(left / tiles.cut(Pass::kOutputs, kMaxKernelIndex), kTaskSize / pass.band.inputs);

  // First come the loops that share cache lines with one window.
  const int64_t lines = pass.lines_of_a_tile();
  const int64_t first_cut =
      tiles.cut(Pass::kLines, pass.is_inner(0) ? std::max(lines, left) : lines);
  left /= first_cut;
  // A tile that clears its targets needs runs of them, or it would do so one by one.
  const int64_t least_run = pass.accumulates() ? Pass::kRunOfATile : 1;
  for (int d = 2; d < loops.rank; ++d) {
    if (pass.is_inner(d)) left /= tiles.cut(d, std::max(left, least_run));
  }
  if (!pass.accumulates()) left /= tiles.cut(Pass::kOutputs, left);
  if (left > 1) left = left * first_cut / tiles.cut(Pass::kLines, left * first_cut);
  for (int d = 2; d < loops.rank; ++d) {
    if (!pass.is_inner(d)) left /= tiles.cut(d, left);
  }

  // A tile is so long that only its two neighbours add to the same targets.
  constexpr int64_t kEnoughTiles = 32, kLeastTileLength = 256;
  if (pass.accumulates() && tiles.count() < kEnoughTiles) {
    const int64_t tile_lines = tiles[0].box.points_from(0) / loops.loops[Pass::kOutputs].extent;
    tiles.cut(Pass::kOutputs,
              std::max(kLeastTileLength, 2 * kTaskSize / (pass.span() * tile_lines)));
  }
  return tiles;
}

// What a box of a scatter adds to, as the target of a copy from one element.
Loops targets_of(const Pass& pass, Loops box) {
  const Stage& end = pass.ends[kTarget];
  box.loops[Pass::kOutputs] = {end.shape[pass.axis], {0, end.strides[pass.axis]}};
  Loops targets;
  for (int d = 0; d < box.rank; ++d)
    targets.push_back({box.loops[d].extent, {0, box.loops[d].strides[kTarget]}});
  targets.sort_and_merge(kTarget);
  return targets;
}

// An area's scatter also reads the output before its first, so even one output has a stride.
void describe(Buffer& buffer, const Pass& pass, int side, const Loops& chunk) {
  const Stage& end = pass.ends[side];
  for (int d = 0; d < Pass::kKernelRank; ++d) {
    const bool is_whole = d == Pass::kOutputs && side == pass.windows_side();
    is_whole ? buffer.then(end.shape[pass.axis], end.strides[pass.axis])
             : buffer.then_always(chunk.loops[d].extent, chunk.loops[d].strides[side]);
  }
}

}  // namespace

const Variant* variant_of(const Call& call, const Pass& pass) {
  const DType from = pass.ends[kSource].type, to = pass.ends[kTarget].type;
  return call.find(
      {kernel_of(pass), {from, to, to}},
      {.layout = pass.layout, .filter = pass.has_table() ? nullptr : pass.band.filter});
}

void run_pass(Call& call, const Pass& pass, const Buffer& table,
              const std::array<ConstTensorView, 2>& views) {
  const auto& kernel = kernel_of(pass);
  const Variant& variant = *variant_of(call, pass);
  auto run = [&](const Loops& chunk, const PerOperand& offsets) {
    Buffer source(element_at(views[kSource], offsets[kSource]));
    Buffer target(element_at(views[kTarget], offsets[kTarget]));
    describe(source, pass, kSource, chunk);
    describe(target, pass, kTarget, chunk);
    const PassArguments arguments{.table = &table,
                                  .first = offsets[Pass::kFirst],
                                  .taps = pass.taps(),
                                  .halvings = pass.halvings,
                                  .span = pass.span(),
                                  .gain = pass.gain,
                                  .inputs = pass.band.inputs,
                                  .outputs = pass.band.outputs,
                                  .step = pass.band.step,
                                  .phase = pass.band.phase,
                                  .origin = pass.band.origin,
                                  .transposed = pass.band.transposed,
                                  .rate = pass.line ? pass.line->rate : 0,
                                  .start = pass.line ? pass.line->start : 0,
                                  .source = &source,
                                  .target = &target};
    call.on_cuda() ? call.launch(kernel, variant, "any", arguments)
                   : call.run(kernel, variant, arguments);
  };
  Footprint footprint{.addressed_operands = 2, .wide_offsets = !call.on_cuda()};
  if (call.on_cuda()) {
    if (pass.accumulates()) fill(call, views[kTarget], 0);
    // A grid may count the taps too.
    footprint.elements = std::min(pass.span(), kMaxKernelIndex / 2);
    footprint.span[pass.windows_side()] = pass.reach();
    return for_each_chunk(pass.loops, Pass::kKernelRank, footprint, run);
  }

  // A tile clears its own targets if they stay in cache until it adds to them. Where it adds to few
  // of their lines, one walk along the tensor is faster.
  constexpr int64_t kMostCached = 1 << 18, kLineElements = 16, kSparse = 3;
  constexpr std::uint64_t kZero = 0;
  const Tiles tiles = tiles_of(pass);
  const int64_t tile_length = tiles[0].box.loops[Pass::kOutputs].extent;
  const bool shares_targets =
      pass.accumulates() && tile_length < pass.loops.loops[Pass::kOutputs].extent;
  std::optional<Repacker> clearer;
  if (pass.accumulates()) {
    const Loops targets = targets_of(pass, tiles[0].box);
    const int64_t step = std::max<int64_t>(std::abs(pass.ends[kTarget].strides[pass.axis]), 1);
    const bool is_sparse = pass.band.inputs > std::max(kSparse, kLineElements / step) *
                                                  pass.band.outputs * pass.span();
    if (shares_targets || is_sparse || targets.points_from(0) > kMostCached) {
      fill(call, views[kTarget], 0);
    } else {
      clearer.emplace(call, targets, size_of(views[kTarget].dtype()));
    }
  }
  call.announce({kernel, variant, "any"});
  if (call.is_dry_run()) return;
  // Even tiles go before odd ones, so the order of each sum does not depend on the threads.
  const int rounds = shares_targets ? 2 : 1;
  int round = 0;
  auto run_tile = [&](int index) {
    const auto [box, offsets] = tiles[index];
    if (offsets[Pass::kFirst] / tile_length % rounds != round) return;
    if (clearer)
      clearer->copy(targets_of(pass, box), &kZero, element_at(views[kTarget], offsets[kTarget]));
    for_each_chunk(box, Pass::kKernelRank, footprint, run, offsets);
  };
  call.share_tasks(tiles.count());
  for (; round < rounds; ++round) call.run_tasks(tiles.count(), std::ref(run_tile));
}

}  // namespace halokern::detail
