// The plan that takes one axis at a time. Its time follows the taps, whatever the shape.
#include "kernels/resample.h"
#include "runtime/resample/costs.h"
#include "runtime/resample/fill.h"
#include "runtime/resample/passes.h"
#include "runtime/resample/plans.h"
#include "runtime/resample/slabs.h"

namespace halokern::detail {
namespace {

constexpr int kKernelRank = 4;

const KernelOf<PassArguments>& kernel_of(const Pass& pass) {
  return pass.scatters ? kernels::resample_scatter : kernels::resample_gather;
}

const Variant* variant_of(const Call& call, const Pass& pass) {
  const DType from = pass.ends[kSource].type, to = pass.ends[kTarget].type;
  return call.find(
      {kernel_of(pass), {from, to, to}},
      {.layout = pass.layout, .filter = pass.has_table() ? nullptr : pass.band.filter});
}

ConstTensorView view_of(const Stage& stage, const void* data) {
  return {data, stage.type, stage.shape, stage.strides};
}

// What a pass keeps in scratch memory: its table, and then its target unless it is the last.
struct Room {
  Room(const Call& call, const Problem& whole, const Pass& pass, bool is_last)
      : problem{whole.source, whole.target, {pass.band}},
        table(call, problem, {pass.has_table() ? 1 : 0}),
        bytes(table.bytes() + (is_last ? 0 : scratch_for(view_of(pass.ends[kTarget], nullptr)))) {}

  Problem problem;
  Tables table;
  size_t bytes;
};

// Outputs that add to one target must be in one task.
Tiles tiles_of(const Pass& pass) {
  constexpr int64_t kTaskSize = 1 << 15, kContiguousLines = 512, kOtherLines = 8;
  const Loops& loops = pass.loops;
  Tiles tiles(loops);
  int64_t left = kTaskSize / pass.band.taps();
  if (pass.scatters && pass.has_table()) left /= tiles.cut(Pass::kOutputs, kMaxKernelIndex);

  // First come the loops that share cache lines with one window.
  const int64_t lines = pass.has_contiguous_lines() ? kContiguousLines : kOtherLines;
  const int64_t first_cut =
      tiles.cut(Pass::kLines, pass.is_inner(0) ? std::max(lines, left) : lines);
  left /= first_cut;
  for (int d = 2; d < loops.rank; ++d) {
    if (pass.is_inner(d)) left /= tiles.cut(d, left);
  }
  if (!pass.scatters || !pass.has_table()) left /= tiles.cut(Pass::kOutputs, left);
  if (left > 1) left = left * first_cut / tiles.cut(Pass::kLines, left * first_cut);
  for (int d = 2; d < loops.rank; ++d) {
    if (!pass.is_inner(d)) left /= tiles.cut(d, left);
  }
  return tiles;
}

// An area's scatter also reads the output before its first, so even one output has a stride.
void describe(Buffer& buffer, const Pass& pass, int side, const Loops& piece) {
  const Stage& end = pass.ends[side];
  for (int d = 0; d < kKernelRank; ++d) {
    const bool is_whole = d == Pass::kOutputs && side == pass.windows_side();
    is_whole ? buffer.then(end.shape[pass.axis], end.strides[pass.axis])
             : buffer.then_always(piece.loops[d].extent, piece.loops[d].strides[side]);
  }
}

void run_pass(Call& call, const Pass& pass, const Tables& table,
              const std::array<ConstTensorView, 2>& views) {
  if (pass.scatters && pass.has_table()) fill(call, views[kTarget], 0);
  const auto& kernel = kernel_of(pass);
  const Variant& variant = *variant_of(call, pass);
  auto run = [&](const Loops& piece, const PerOperand& offsets) {
    Buffer source(element_at(views[kSource], offsets[kSource]));
    Buffer target(element_at(views[kTarget], offsets[kTarget]));
    describe(source, pass, kSource, piece);
    describe(target, pass, kTarget, piece);
    const PassArguments arguments{.table = table.of_axis(0),
                                  .first = offsets[Pass::kFirst],
                                  .taps = pass.band.taps(),
                                  .inputs = pass.band.inputs,
                                  .outputs = pass.band.outputs,
                                  .source = &source,
                                  .target = &target};
    call.on_cuda() ? call.launch(kernel, variant, "any", arguments)
                   : call.run(kernel, variant, arguments);
  };
  Footprint footprint{.addressed_operands = 2, .wide_offsets = true};
  if (call.on_cuda()) {
    // A grid may count the taps too.
    footprint.elements = std::min(pass.band.taps(), kMaxKernelIndex / 2);
    return for_each_piece(pass.loops, kKernelRank, footprint, run);
  }

  call.announce({kernel, variant, "any"});
  if (call.is_dry_run()) return;
  const Tiles tiles = tiles_of(pass);
  auto run_tile = [&](int index) {
    const auto [box, offsets] = tiles[index];
    for_each_piece(box, kKernelRank, footprint, run, offsets);
  };
  call.share_tasks(tiles.count());
  call.run_tasks(tiles.count(), std::ref(run_tile));
}

void run_passes(Call& call, const Problem& problem, const Passes& passes, std::byte* scratch) {
  const void* source = problem.source.data();
  for (const Pass& pass : passes) {
    const bool is_last = &pass + 1 == passes.end();
    Room room(call, problem, pass, is_last);
    room.table.fill(call, scratch);
    const void* target = is_last ? problem.target.data() : after(scratch, room.table.bytes());
    run_pass(call, pass, room.table,
             {view_of(pass.ends[kSource], source), view_of(pass.ends[kTarget], target)});
    source = target;
    scratch = after(scratch, room.bytes);
  }
}

// The slabs, and the passes over each.
std::pair<Slabs, Passes> route_of(const Problem& problem) {
  const Passes whole = passes_of(problem);
  size_t bytes = 0;
  for (int i = 1; i < whole.size(); ++i)
    bytes += scratch_for(view_of(whole[i].ends[kSource], nullptr));
  const Slabs slabs(problem, bytes);
  if (slabs.count() == 1) return {slabs, whole};
  const auto [source, target] = slabs[0];
  return {slabs, passes_of(problem.between(source, target))};
}

}  // namespace

Offer offer_by_axis(const Call& call, const Problem& problem) {
  if (problem.epilogue != nullptr) return "it has no epilogue";
  const auto [slabs, passes] = route_of(problem);
  if (passes.size() == 0) return "no axis changes";

  Choice choice{Arrangement::pixels(problem, /*any_strides=*/true), nullptr};
  for (const Pass& pass : passes) {
    choice.variant = variant_of(call, pass);
    if (choice.variant == nullptr) return kNoVariant;
    for (const Stage& end : pass.ends) {
      if (end.shape[pass.axis] > 1 && std::abs(end.strides[pass.axis]) > kMaxKernelIndex)
        return "a plane spans more than 32-bit offsets";
    }
    if (pass.has_table() && !Tables::can_hold(pass.band)) return kManyTaps;
    choice.scratch_bytes += Room(call, problem, pass, &pass + 1 == passes.end()).bytes;
  }
  if (!call.on_cuda())
    choice.nanoseconds = static_cast<double>(slabs.count()) * nanoseconds_of(passes);
  if (call.on_cuda() && !problem.has_few_taps()) return choice;
  return {choice, call.on_cuda() ? 15.0 : 25.0, "it goes over the tensors once for each axis"};
}

void run_by_axis(const Job& job) {
  const std::pair<Slabs, Passes> route = route_of(job.problem);
  route.first.for_each(job.call, [&](const Problem& slab) {
    run_passes(job.call, slab, route.second, job.scratch);
  });
}

}  // namespace halokern::detail
