#include "runtime/pointwise/map.h"

namespace halokern::detail {
namespace {

// The dense form draws four elements from one Philox block, so each row must start on one.
bool rows_start_on_blocks(const PointwiseOperands& operands, const RandomStream& random) {
  const Loops& loops = operands.loops;
  const int index = operands.size();
  bool aligned = random.first_index % 4 == 0 &&
                 (loops.loops[0].extent == 1 || loops.loops[0].strides[index] == 1);
  for (int d = 1; d < loops.rank; ++d) aligned &= loops.loops[d].strides[index] % 4 == 0;
  return aligned;
}

class RandomArguments {
 public:
  RandomArguments(Arguments& arguments, const RandomStream& random, int index, const Loops& piece,
                  const PerOperand& offsets)
      : first_(random.first_index + static_cast<std::uint64_t>(offsets[index])),
        has_state_(random.state) {
    if (has_state_) state_.point_at(random.state->data());
    state_.then(2, has_state_ ? random.state->strides()[0] : 0);
    arguments.add(first_);
    for (int d = 0; d < kPointwiseRank; ++d) arguments.add(piece.loops[d].strides[index]);
    arguments.add(random.seed, random.offset, has_state_, state_);
  }

 private:
  std::uint64_t first_;
  bool has_state_;
  Buffer state_;
};

// Where a piece lies in the mask, from the start of its first block.
class MaskArguments {
 public:
  MaskArguments(Arguments& arguments, const Port& mask, const Loops& piece, int64_t first_bit)
      : start_(offset_by(mask.bits, first_bit / kMaskBlock * (kMaskBlock / 8))),
        first_(static_cast<int>(first_bit % kMaskBlock)),
        bytes_(start_) {
    int64_t elements = 1;
    arguments.add(bytes_.then(1, 1), first_);
    for (int d = 0; d < kPointwiseRank; ++d) {
      const Loops::Loop& loop = piece.loops[d];
      arguments.add(steps_[d] = loop.extent > 1 ? static_cast<int>(loop.strides[1]) : 0);
      elements *= extents_[d] = static_cast<int>(loop.extent);
    }
    bits_ = round_up(first_ + elements, kMaskBlock);
  }

  // The rest of a kernel that writes the mask, which has a fourth dimension for its bytes.
  void add_outputs(Arguments& arguments, const Knobs& knobs, Buffer& values) {
    items_ = static_cast<int>(bits_ / knobs.segment);
    for (const int extent : extents_) written_.then(extent, 0);
    arguments.add(extents_[0], extents_[1], extents_[2], items_, values.then(bits_ / 8, 0),
                  written_.point_at(start_).then(bits_ / 8, 1));
  }

 private:
  void* start_;
  int first_, items_ = 0;
  int64_t bits_;
  std::array<int, kPointwiseRank> steps_{}, extents_{};
  Buffer bytes_, written_;
};

}  // namespace

InputArguments::InputArguments(Arguments& arguments, const PointwiseOperands& operands,
                               const Loops& piece, const PerOperand& offsets) {
  static constexpr bool kPresent = true, kAbsent = false;
  for (int i = 0; i < operands.size() && operands[i].role < Port::MaskInput; ++i) {
    operands.describe(buffers_[i], i, piece, offsets);
    arguments.add(buffers_[i]);
  }
  for (int i = 0; i < operands.size(); ++i) {
    if (operands[i].role == Port::OptionalFactor)
      arguments.add(operands[i].view != nullptr ? kPresent : kAbsent);
  }
}

void run_map(Call& call, const Kernel& kernel, const Types& types, const Ports& ports,
             const Scalars& scalars, const RandomStream* random) {
  if (ports.begin()->view->element_count() == 0) return;
  const PointwiseOperands operands(ports, random != nullptr);
  const Need need{kernel, types, operands.shape_class()};
  const Variant& variant =
      operands.choose(call, need, random != nullptr && !rows_start_on_blocks(operands, *random));
  call.share_work(operands.element_count(), variant.knobs);
  operands.plan_traffic(call);

  operands.for_each_piece([&](const Loops& piece, const PerOperand& offsets) {
    const int64_t row = operands.writes_mask() ? kMaskBlock : piece.loops[0].extent;
    const int segments_per_task =
        units_per_task(variant.knobs, std::min<int64_t>(row, variant.knobs.segment));
    Arguments arguments;
    arguments.add(segments_per_task);
    const InputArguments inputs(arguments, operands, piece, offsets);

    std::array<std::optional<Scalar>, 2> converted;
    for (int i = 0; i < scalars.size(); ++i)
      arguments.add(converted[i].emplace(types[0], scalars[i]));
    std::optional<RandomArguments> draws;
    if (random != nullptr) draws.emplace(arguments, *random, operands.size(), piece, offsets);
    std::optional<MaskArguments> mask;
    if (operands.has_mask()) mask.emplace(arguments, operands[1], piece, offsets[1]);

    std::array<Buffer, 2> outputs;
    for (int i = 0, count = 0; i < operands.size(); ++i) {
      if (operands[i].role != Port::Output) continue;
      operands.describe(outputs.at(count), i, piece, offsets);
      if (mask && operands.writes_mask()) {
        mask->add_outputs(arguments, variant.knobs, outputs[count]);
      } else {
        arguments.add(outputs[count++]);
      }
    }
    call.launch(need, variant, arguments);
  });
}

}  // namespace halokern::detail
