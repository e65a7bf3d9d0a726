// Masks from the kernels of generators/logits/masks.h, and labels from those or from a sweep.
#pragma once

#include "runtime/planning/logits/operands.h"

namespace halokern::detail {

// Two resizes with a crop between them, in place of a problem's own bands.
struct Detour {
  std::array<Band, 3> before, after;
  std::array<int64_t, 3> starts;  // of the crop
};

struct MaskOptions {
  double threshold;
  std::optional<ConstTensorView> boxes;
  bool packs;
};

void write_masks(Call& call, const Problem& problem, const std::optional<Detour>& detour,
                 const MaskOptions& options, const ConstTensorView& masks);
void write_labels(Call& call, const Problem& problem, const std::optional<Detour>& detour,
                  const std::optional<ConstTensorView>& scores, const ConstTensorView& labels,
                  const std::optional<TensorView>& maxima);

}  // namespace halokern::detail
