#include "runtime/planning/pointwise/map.h"

#include "runtime/planning/core/repack.h"
#include "runtime/planning/pointwise/packed_tiles.h"

namespace halokern::detail {
namespace {

// The dense form draws four elements from one Philox block, so each row must start on one.
bool rows_start_on_tiles(const PointwiseOperands& operands, const RandomStream& random) {
  const Loops& loops = operands.loops;
  const int index = operands.size();
  bool aligned = random.first_index % 4 == 0 &&
                 (loops.loops[0].extent == 1 || loops.loops[0].strides[index] == 1);
  for (int d = 1; d < loops.rank; ++d) aligned &= loops.loops[d].strides[index] % 4 == 0;
  return aligned;
}

// `index` is the operand that counts the elements.
void describe_draws(PointwiseArguments& a, const RandomStream& random, int index,
                    const Loops& chunk, const PerOperand& offsets) {
  a.first_index = random.first_index + static_cast<std::uint64_t>(offsets[index]);
  a.index_step =
      per_axis([&](int d) { return static_cast<std::uint64_t>(chunk.loops[d].strides[index]); });
  a.seed = random.seed;
  a.offset = random.offset;
  a.state.is_given = static_cast<bool>(random.state);
  if (random.state) a.state.point_at(random.state->data());
  a.state.then(2, random.state ? random.state->strides()[0] : 0);
}

void describe_mask(PointwiseArguments& a, const Port& mask, const Loops& chunk, int64_t first_bit,
                   const Knobs& knobs) {
  void* start = offset_by(mask.bits, first_bit / kMaskBlock * (kMaskBlock / 8));
  a.mask.point_at(start).then(1, 1);
  a.first_bit = static_cast<int>(first_bit % kMaskBlock);
  auto step = [&](int d) {
    const bool moves = d < chunk.rank && chunk.loops[d].extent > 1;
    return moves ? static_cast<int>(chunk.loops[d].strides[1]) : 0;
  };
  a.bit_step = {step(0), step(1), step(2), step(3), step(4)};
  if (mask.role != Port::MaskOutput) return;

  // The two outputs have a fourth dimension, for the mask's bytes.
  const int64_t bits = round_up(a.first_bit + int64_t{a.width} * a.height * a.depth, kMaskBlock);
  a.items = static_cast<int>(bits / knobs.segment);
  a.output.then(bits / 8, 0);
  a.output2.point_at(start).then(a.width, 0).then(a.height, 0).then(a.depth, 0).then(bits / 8, 1);
}

// Takes dense tensors with their channels last, if the kernel has that form. `counted` has the
// index.
bool run_by_channels(Call& call, const PointwiseKernel& kernel, const Need& need,
                     const Ports& ports, const PointwiseOperands& counted, const Options& options,
                     const RandomStream& random) {
  // Past these, most words of a block would belong to other runs or to no plane.
  constexpr int64_t kMostChannels = 2048, kFewestPixels = 8;
  const Loops::Loop &channels = counted.loops.loops[0], &pixels = counted.loops.loops[1];
  const int index = counted.size();
  if (counted.loops.rank > kPointwiseRank || pixels.strides[index] != 1 ||
      channels.strides[index] != pixels.extent || channels.extent > kMostChannels ||
      pixels.extent < kFewestPixels || counted.element_count() > kMaxKernelIndex / 4)
    return false;
  const PointwiseOperands flat(ports);
  const Variant* variant = flat.is_one_row() ? flat.find(call, need, Layout::Channels) : nullptr;
  if (variant == nullptr) return false;

  PointwiseArguments arguments(need.types[0], options);
  flat.describe(arguments, flat.loops, {});
  describe_draws(arguments, random, index, counted.loops, {});
  arguments.channels = static_cast<int>(channels.extent);
  arguments.pixels = static_cast<int>(pixels.extent);
  call.launch(kernel, *variant, need.shapes, arguments);
  return true;
}

// Whether every input has one value for a whole row of the outputs, as an expanded tensor has.
bool repeats_along_rows(const PointwiseOperands& operands) {
  constexpr int64_t kShortestRow = 8;
  const Loops::Loop& row = operands.loops.loops[0];
  bool repeats = !operands.has_mask() && row.extent >= kShortestRow;
  for (int i = 0; i < operands.size(); ++i)
    repeats &= operands[i].role == Port::Output || row.strides[i] == 0;
  return repeats;
}

// Works out each distinct value once, at its first place in the outputs, and copies it from there.
void run_once_and_copy(Call& call, const PointwiseKernel& kernel, const Types& types, Ports ports,
                       const Options& options) {
  const Ports whole = ports;
  const Dims& shape = whole[0].view->shape();
  Dims distinct = shape;
  for (int axis = 0; axis < shape.size(); ++axis) distinct[axis] = 1;
  for (const Port& port : whole) {
    if (port.role == Port::Output || port.view == nullptr) continue;
    const ConstTensorView input = broadcast(*port.view, shape);
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (input.strides()[axis] != 0) distinct[axis] = shape[axis];
    }
  }

  std::array<std::optional<ConstTensorView>, kMaxOperands> firsts;
  auto first = firsts.begin();
  for (Port& port : ports) {
    if (port.view != nullptr) port.view = &(first++)->emplace(broadcast(*port.view, distinct));
  }
  run_map(call, kernel, types, ports, options);
  for (int i = 0; i < whole.size(); ++i) {
    if (whole[i].role == Port::Output)
      repack(call, broadcast(*ports[i].view, shape), *whole[i].view);
  }
}

}  // namespace

void run_map(Call& call, const PointwiseKernel& kernel, const Types& types, const Ports& ports,
             const Options& options, const RandomStream* random) {
  if (ports.begin()->view->element_count() == 0) return;
  const PointwiseOperands given(ports, random != nullptr);
  if (!call.on_cuda() && random == nullptr && repeats_along_rows(given))
    return run_once_and_copy(call, kernel, types, ports, options);
  const Need need{kernel, types, given.shape_class()};
  if (random != nullptr && run_by_channels(call, kernel, need, ports, given, options, *random))
    return;
  const std::optional<PackedTiles> tiles = PackedTiles::of(call, need, given);
  const PointwiseOperands& seen = tiles ? tiles->packed() : given;
  const Variant& variant =
      seen.choose(call, need, random != nullptr && !rows_start_on_tiles(seen, *random));
  const PointwiseOperands operands = seen.arranged_for(variant);

  auto complete = [&](PointwiseArguments& arguments, const Loops& chunk, const PerOperand& offsets,
                      int64_t /*tile*/ = 0) {
    const int64_t row = operands.writes_mask() ? kMaskBlock : chunk.loops[0].extent;
    arguments.units_per_task =
        units_per_task(variant.knobs, std::min<int64_t>(row, variant.knobs.segment));
    if (random != nullptr) describe_draws(arguments, *random, operands.size(), chunk, offsets);
    if (operands.has_mask())
      describe_mask(arguments, operands[1], chunk, offsets[1], variant.knobs);
  };
  if (tiles) return tiles->run(call, kernel, need, variant, options, std::ref(complete));

  call.share_work(operands.element_count(), variant.knobs);
  operands.plan_traffic(call);
  operands.for_each_chunk([&](const Loops& chunk, const PerOperand& offsets) {
    PointwiseArguments arguments(types[0], options);
    operands.describe(arguments, chunk, offsets);
    complete(arguments, chunk, offsets);
    call.launch(kernel, variant, need.shapes, arguments);
  });
}

}  // namespace halokern::detail
