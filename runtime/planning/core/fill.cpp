#include "runtime/planning/core/fill.h"

#include "kernels/core.h"
#include "runtime/planning/core/repack.h"

namespace halokern::detail {

void fill(Call& call, const ConstTensorView& target, std::uint64_t bits) {
  if (target.element_count() == 0) return;
  if (!call.on_cuda())
    return repack(call, broadcast({&bits, target.dtype(), Dims{}}, target.shape()), target);

  constexpr int kKernelRank = 4;
  Loops loops;
  for (int axis = 0; axis < target.rank(); ++axis)
    loops.push_back({target.shape()[axis], {target.strides()[axis]}});
  loops.sort_and_merge(0);
  loops.fit_to(kKernelRank);
  const size_t bytes = loops.join_elements(size_of(target.dtype()), {target.data()});
  for (size_t done = size_of(target.dtype()); done < bytes; done *= 2) bits |= bits << (8 * done);

  const auto& kernel = kernels::resample_fill;
  const Variant& variant = call.require({kernel, bits_of_size(bytes)}, {Layout::Strided});
  const Footprint footprint{.addressed_operands = 1, .wide_offsets = true};
  for_each_chunk(loops, kKernelRank, footprint, [&](const Loops& chunk, const PerOperand& offsets) {
    Buffer buffer(offset_by(target.data(), offsets[0] * static_cast<int64_t>(bytes)));
    for (int d = 0; d < kKernelRank; ++d)
      buffer.then(chunk.loops[d].extent, chunk.loops[d].strides[0]);
    call.launch(kernel, variant, "any", {.bits = bits, .target = &buffer});
  });
}

}  // namespace halokern::detail
