#include "bench/kernels/norms.h"

#include "runtime/core/numbers.h"
#include "tests/support/any_norm.h"
#include "tests/support/tensor.h"

namespace halokern::bench {
namespace {

using support::AnyNorm;
using support::NormKind;

// The operands. One that a case does without has a single element.
enum NormOperand : std::uint8_t {
  kX,
  kWeight,
  kBias,
  kMean,
  kVariance,
  kResidual,
  kGrad,
  kRecord,
  kOfWeight,
  kOfBias,
  kOfResidual,
  kResult
};

AnyNorm norm_options_of(const Case& c) {
  AnyNorm o;
  o.kind = c.op == "group_norm"   ? NormKind::Group
           : c.op == "batch_norm" ? NormKind::Batch
                                  : NormKind::Instance;
  const char* own =
      std::array{"num_groups", "use_input_stats", "training"}.at(static_cast<size_t>(o.kind));
  require_known_keys(c.args, {own, "activation", "residual"});
  if (c.shape.size() < 2) throw std::runtime_error("a norm's shape is (N, C, spatial...)");
  o.num_groups = field<int64_t>(c.args, "num_groups", 1);
  o.training = o.kind == NormKind::Group || field(c.args, own, o.kind == NormKind::Instance);
  o.activation = field<std::string>(c.args, "activation", "none");
  return o;
}

// Holds the last group to the reference.
std::optional<std::string> check_last_group(const Case& c, const AnyNorm& o, bool adds,
                                            const Reader& read) {
  const int64_t channels = c.shape[1], image = support::element_count(c.shape) / c.shape[0];
  const int64_t kept = o.kind == NormKind::Group ? channels / o.num_groups : 1;
  const int64_t images = o.kind == NormKind::Batch ? c.shape[0] : 1, plane = image / channels;
  auto last_group = [&](size_t operand) {
    reference::Values values;
    for (int64_t n = c.shape[0] - images; n < c.shape[0]; ++n)
      std::ranges::copy(read(operand, (n + 1) * image - kept * plane, kept * plane),
                        back_inserter(values));
    return values;
  };
  reference::Norm norm = o.reference(c.dtype.value(), {images, kept, plane});
  norm.groups = 1;
  norm.input = last_group(kX);
  norm.weight = read(kWeight, channels - kept, kept),
  norm.bias = read(kBias, channels - kept, kept);
  if (adds) norm.residual = last_group(kResidual);

  const reference::Values record =
      read(kRecord, support::element_count(o.statistics_shape(c.shape)) - 2, 2);
  const std::vector<reference::Expected> expected =
      c.direction != Direction::Forward
          ? norm.gradients(record, last_group(kGrad)).input
          : norm.output(o.training ? values_of(norm.statistics()) : record);
  return reference::first_mismatch(norm.type, last_group(kResult), expected);
}

}  // namespace

// The floor reads the input, and the incoming gradient, once for the sums and once for the result.
Recipe norm_recipe(const Case& c) {
  const AnyNorm options = norm_options_of(c);
  const bool adds = field(c.args, "residual", false),
             is_forward = c.direction == Direction::Forward;
  const DType type = c.dtype.value(), wide = detail::compute_type(type);
  auto tensor = [&](int passes, bool is_present = true) {
    Operand operand = input(c, type, is_present ? c.shape : Dims{1}, -2, 2);
    operand.passes = is_present ? passes : 0;
    return operand;
  };
  const Operand vector = input(c, wide, {c.shape[1]}, 0.5, 1.5);
  const Dims record = options.statistics_shape(c.shape);
  const int reads = options.training ? 2 : 1;

  Recipe recipe;
  recipe.operands = {tensor(reads),
                     vector,
                     vector,
                     vector,
                     vector,
                     tensor(is_forward ? 1 : 0, adds),
                     tensor(reads, !is_forward),
                     {wide, record, contiguous_strides(record)},
                     vector,
                     vector,
                     tensor(1, adds && !is_forward),
                     output(c, type, c.shape)};
  auto bound = [=](Views v) {
    AnyNorm o = options;
    o.weight = v[kWeight], o.bias = v[kBias], o.running_mean = v[kMean],
    o.running_var = v[kVariance];
    if (adds) o.residual = v[kResidual];
    return o;
  };
  recipe.prepare = [=](Views v) { bound(v).forward(v[kX], v[kResult], v[kRecord]); };
  recipe.call = [=](Views v, const Context& context) {
    if (is_forward) return bound(v).forward(v[kX], v[kResult], v[kRecord], context);
    bound(v).backward(v[kGrad], v[kX], v[kRecord], v[kResult], v[kOfWeight], v[kOfBias],
                      adds ? std::optional(v[kOfResidual]) : std::nullopt, context);
  };
  recipe.check = [=](const Reader& read) { return check_last_group(c, options, adds, read); };
  return recipe;
}

}  // namespace halokern::bench
