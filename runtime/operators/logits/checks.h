// The checks that the operators on enlarged logits share.
#pragma once

#include "glue/logits.h"
#include "runtime/planning/logits/enlargement.h"
#include "runtime/planning/logits/masks.h"
#include "runtime/planning/logits/shrunk.h"

namespace halokern::detail {

// Each checks the logits and what gives their enlarged size, and describes the call to the trace.
// `model` has the shape (N, C, spatial...).
LogitProblem checked_enlargement(Call& call, const Operand& input, const Operand& model,
                                 const LogitsResize& resize);
LogitProblem checked_enlargement_to_labels(Call& call, const Operand& input, const Operand& labels,
                                           const LogitsResize& resize);
// Nothing without `via` and `crop`. The enlargement has been checked.
std::optional<Detour> checked_detour(Call& call, const Problem& enlargement,
                                     const LogitsResize& resize, const Dims& via, const Dims& crop);
void check_plane(const Call& call, const Problem& enlargement);
void check_full_size(Call& call, const Operand& input, const Operand& labels);

// These pass an absent operand.
void check_exactly(const Call& call, const Operand& operand, DType type, const Dims& shape);
// A float type, bool or uint8, that broadcasts to the model.
void check_numbers(const Call& call, const Operand& operand, const Operand& model);
void check_gradient(const Call& call, const Operand& input, const Operand& grad_input);
// The shape of a loss, or of its gradient.
Dims checked_loss_shape(Call& call, Reduction reduction, const Dims& unreduced);

}  // namespace halokern::detail
