#include "runtime/planning/norms/norm.h"

#include "runtime/planning/core/packed.h"
#include "runtime/planning/norms/groups.h"

namespace halokern::detail {
namespace {

Fused identity() { return *fused_form("none", {}); }

// A tensor as the passes take it.
Packed packed(const Arrangement& of, const Operand& given) {
  return given && !of.holds(*given.view) ? Packed(*given.view, of.strides(given->shape()))
                                         : Packed(given.view);
}

const PassKernel& forward_kernel(const Norm& norm) {
  return norm.residual ? kernels::norm_residual_forward : kernels::norm_forward;
}

// The manifest gives all passes the same epilogues.
std::optional<Fused> fused_in_build(const Passes& passes, const Norm& norm) {
  const std::optional<Fused> fused = fused_form(norm.activation.name, norm.activation.options);
  return fused && passes.find(forward_kernel(norm), fused->epilogue) != nullptr ? fused
                                                                                : std::nullopt;
}

}  // namespace

void run_norm(Call& call, const Norm& norm, const Operand& output, const Operand& statistics) {
  if (norm.input->element_count() == 0) return;
  const Arrangement of(call, norm.grouping, *output.view, *norm.input.view);
  const DType type = compute_type(output->dtype());
  const Passes passes(call, of, {norm.input->dtype(), output->dtype(), output->dtype()});
  const std::optional<Fused> fused = fused_in_build(passes, norm);
  const Walk summing = passes.walk(kernels::norm_moments, nullptr);
  const Walk mapping = passes.walk(forward_kernel(norm), fused.value_or(identity()).epilogue);

  Packed x = packed(of, norm.input), residual = packed(of, norm.residual), y = packed(of, output);
  const auto [of_x, of_residual, of_y, of_sums, of_record, spare] =
      split_scratch(call, x.bytes(), residual.bytes(), y.bytes(),
                    norm.is_frozen ? 0 : PartialSums::bytes(summing, type, 3),
                    statistics ? 0 : Groups::bytes(of, type), Groups::kSpareBytes);
  x.read(call, of_x);
  residual.read(call, of_residual);
  y.place(of_y);
  const Coefficients coefficients{norm.weight, norm.bias, norm.eps,
                                  statistics ? statistics->data() : of_record};
  const Groups groups(call, norm, of, coefficients.record, spare);

  if (norm.is_frozen) {
    groups.copy_running_statistics();
  } else {
    const PartialSums moments(summing, type, of_sums);
    passes.moments(*x.view(), moments);
    groups.find_statistics(moments);
  }
  passes.map(forward_kernel(norm), mapping, fused.value_or(identity()),
             {.input = x.view(), .residual = residual.view(), .target = y.view()}, coefficients);
  if (!fused) norm.activation.apply(y.writable());
  y.write_back(call);
}

void run_norm_backward(Call& call, const Norm& norm, const Operand& grad_output,
                       const Operand& statistics, const NormGradients& gradients) {
  if (norm.input->element_count() == 0) return zero_parameter_gradients(call, gradients);
  const Arrangement of(call, norm.grouping, *gradients.input.view, *norm.input.view);
  const DType type = compute_type(grad_output->dtype());
  const Passes passes(call, of, {norm.input->dtype(), grad_output->dtype(), grad_output->dtype()});
  const std::optional<Fused> fused = fused_in_build(passes, norm);
  const Fused applied = fused.value_or(identity());
  // The residual matters only to the activation.
  const bool reads_residual = norm.residual && norm.activation.name != "none";
  const bool fuses_residual = reads_residual && fused;
  const auto& sums_kernel =
      fuses_residual ? kernels::norm_residual_gradient_sums : kernels::norm_gradient_sums;
  const Walk summing = passes.walk(sums_kernel, applied.epilogue);
  const bool needs_sums = gradients.weight || gradients.bias || !norm.is_frozen;

  Packed x = packed(of, norm.input), g = packed(of, grad_output), dx = packed(of, gradients.input);
  Packed residual = reads_residual ? packed(of, norm.residual) : Packed();
  // The gradient of the activation's input, where it is stored.
  Packed inner = fuses_residual && gradients.residual ? packed(of, gradients.residual)
                 : fuses_residual || !fused
                     ? Packed::temporary(*grad_output.view, of.strides(grad_output->shape()))
                     : Packed();
  const auto [of_x, of_g, of_dx, of_residual, of_inner, of_sums, slopes, spare] =
      split_scratch(call, x.bytes(), g.bytes(), dx.bytes(), residual.bytes(), inner.bytes(),
                    needs_sums ? PartialSums::bytes(summing, type, 2) : 0, Groups::bytes(of, type),
                    Groups::kSpareBytes);
  x.read(call, of_x);
  g.read(call, of_g);
  residual.read(call, of_residual);
  dx.place(of_dx);
  inner.place(of_inner);
  const Coefficients coefficients{norm.weight,        norm.bias, norm.eps,
                                  statistics->data(), slopes,    norm.is_frozen};

  if (!fused) {
    passes.map(forward_kernel(norm), passes.walk(forward_kernel(norm), identity().epilogue),
               identity(), {.input = x.view(), .residual = residual.view(), .target = inner.view()},
               coefficients);
    norm.activation.apply_gradient(*g.view(), inner.writable());
  }
  PassTensors tensors{x.view(), fuses_residual ? residual.view() : nullptr,
                      fused ? g.view() : inner.view()};
  // If the sums store that gradient, the map reads one tensor less. It must lose nothing by that.
  if (fuses_residual && needs_sums &&
      (grad_output->dtype() == type || applied.epilogue == epilogues::hardtanh)) {
    tensors.kept = inner.view();
    if (!passes.has_no_edges(summing, tensors)) tensors.kept = nullptr;
  }
  if (needs_sums) {
    const PartialSums sums(summing, type, of_sums);
    passes.sums(sums_kernel, applied, tensors, coefficients, sums);
    Groups(call, norm, of, statistics->data(), spare).find_slopes(sums, slopes, gradients);
  }
  const Fused remaining = tensors.kept != nullptr ? identity() : applied;
  if (tensors.kept != nullptr) tensors = {.input = x.view(), .grad_output = inner.view()};
  tensors.target = dx.view();
  tensors.target2 = tensors.residual != nullptr ? inner.view() : nullptr;
  const auto& map_kernel =
      tensors.residual != nullptr ? kernels::norm_residual_backward : kernels::norm_backward;
  passes.map(map_kernel, passes.walk(map_kernel, remaining.epilogue), remaining, tensors,
             coefficients);
  dx.write_back(call);

  if (fuses_residual) {
    inner.write_back(call);
  } else if (gradients.residual) {
    repack(call, *tensors.grad_output, *gradients.residual.view);
  }
}

}  // namespace halokern::detail
