#include "runtime/planning/norms/passes.h"

#include <cmath>

#include "runtime/core/arena.h"
#include "runtime/cpu/hardware.h"

namespace halokern::detail {
namespace {

struct FlatBuffer : Buffer {
  FlatBuffer(const ConstTensorView* tensor, const Walk::Part& part)
      : Buffer(tensor != nullptr ? element_at(*tensor, part.first_element) : nullptr) {
    then_always(part.elements, 1);
  }
};

struct SumsBuffer : Buffer {
  SumsBuffer(const PartialSums& sums, int index, const Walk::Part& part)
      : Buffer(sums.kind(index, part.first_sum)) {
    then_always(sums.walk.slots(), 1).then(part.blocks, sums.walk.slots());
  }
};

}  // namespace

std::optional<Fused> fused_form(std::string_view name, const Options& options) {
  // These give the very bits of the activations that they stand for. Nothing exceeds a NaN.
  if (name == "none") return Fused{epilogues::leaky_relu, {{"negative_slope", 1}}};
  if (name == "relu") return Fused{epilogues::hardtanh, {{"min_val", 0}, {"max_val", NAN}}};
  if (name == "relu6") return Fused{epilogues::hardtanh, {{"min_val", 0}, {"max_val", 6}}};
  for (const Epilogue& epilogue : kFusedActivations) {
    if (epilogue.name == name) return Fused{&epilogue, options};
  }
  return std::nullopt;
}

size_t PartialSums::bytes(const Walk& walk, DType type, int kinds) {
  return kinds * Arena::padded(walk.sums() * size_of(type));
}

void* PartialSums::kind(int index, int64_t first) const {
  return offset_by(memory_,
                   static_cast<int64_t>(bytes(walk, type_, index) + first * size_of(type_)));
}

ChannelVector::ChannelVector(const Operand& given)
    : Buffer(given ? given->data() : nullptr),
      is_narrow_(given && is_16_bit_float(given->dtype())),
      is_wide_(given && !is_narrow_) {
  then(given ? given->shape()[0] : 1, given ? given->strides()[0] : 0);
}

Passes::Passes(Call& call, const Arrangement& of, Types types)
    : call_(call), of_(of), types_(types) {}

Need Passes::need(const Kernel& kernel) const {
  return {kernel, &kernel == &kernels::norm_moments ? all_of(types_[0]) : types_,
          class_of_bytes(of_.elements() * static_cast<int64_t>(size_of(types_[0])))};
}

const Variant* Passes::find(const Kernel& kernel, const Epilogue* epilogue) const {
  return call_.find(need(kernel), {.layout = of_.layout, .epilogue = epilogue});
}

Walk Passes::walk(const Kernel& kernel, const Epilogue* epilogue) const {
  return {call_, of_, call_.require(need(kernel), {.layout = of_.layout, .epilogue = epilogue})};
}

// An idle step of a GPU loads the first vector, so there must be one.
bool Passes::is_aligned(const Walk& walk, const PassTensors& tensors) const {
  const int lanes = walk.variant.knobs.lanes;
  auto fits = [&](const ConstTensorView* each) {
    return each == nullptr || starts_aligned(*each, lanes);
  };
  return !call_.on_cuda() || (of_.elements() >= lanes && std::ranges::all_of(tensors.all(), fits));
}

bool Passes::has_no_edges(const Walk& walk, const PassTensors& tensors) const {
  return !walk.has_edges(is_aligned(walk, tensors));
}

// Gives whether whole vectors can be moved.
bool Passes::prepare(const Walk& walk, const PassTensors& t) const {
  constexpr int64_t kLeastStreamedRun = 1024;
  const int64_t bytes = of_.elements() * static_cast<int64_t>(size_of(types_[0]));
  bool streams = t.target != nullptr && of_.pixels * of_.period >= kLeastStreamedRun;
  for (const ConstTensorView* each : t.all()) {
    if (each == nullptr) continue;
    streams = streams && starts_aligned(*each, 2) &&
              (each == t.target || each->data() != t.target->data());
  }
  call_.share_work(of_.elements(), walk.variant.knobs);
  call_.plan_traffic(cpu::prefetches_walks() ? 0 : bytes, streams ? bytes : 0);
  return is_aligned(walk, t);
}

void Passes::moments(const ConstTensorView& input, const PartialSums& sums) const {
  const Walk& walk = sums.walk;
  const bool has_vectors = prepare(walk, {&input});
  for (int64_t index = 0; index < walk.parts(); ++index) {
    const Walk::Part part = walk.part(index, Walk::Stores::Sums, has_vectors);
    const FlatBuffer source(&input, part);
    const SumsBuffer counts(sums, 0, part), means(sums, 1, part), squares(sums, 2, part);
    call_.launch(kernels::norm_moments, walk.variant, need(kernels::norm_moments).shapes,
                 {.walk = part.group,
                  .input = &source,
                  .target = &counts,
                  .target2 = &means,
                  .target3 = &squares});
  }
}

void Passes::launch(const PassKernel& kernel, const Variant& variant, const Walk::Part& part,
                    const Fused& fused, const PassTensors& tensors,
                    const Coefficients& coefficients, const Buffer& target,
                    const Buffer& target2) const {
  const FlatBuffer input(tensors.input, part), residual(tensors.residual, part),
      grad_output(tensors.grad_output, part), kept(tensors.kept, part);
  const ChannelVector weight(coefficients.weight), bias(coefficients.bias);
  // Frozen statistics have no slopes, and the kernel drops what it reads in their place.
  Buffer record(coefficients.record),
      slopes(coefficients.is_frozen ? coefficients.record : coefficients.slopes);
  const Scalars options(types_[0], fused.options);
  call_.launch(kernel, variant, need(kernel).shapes,
               {.walk = part.group,
                .input = &input,
                .residual = &residual,
                .record = &record.then(2 * of_.groups(), 1),
                .eps = coefficients.eps,
                .scaling = weight.as<ScalingGroup>(),
                .shifting = bias.as<ShiftingGroup>(),
                .grad_output = &grad_output,
                .kept = &kept,
                .is_kept = tensors.kept != nullptr,
                .is_frozen = coefficients.is_frozen,
                .slopes = &slopes.then(2 * of_.groups(), 1),
                .options = &options,
                .target = &target,
                .target2 = &target2});
}

void Passes::sums(const PassKernel& kernel, const Fused& fused, const PassTensors& tensors,
                  const Coefficients& coefficients, const PartialSums& sums) const {
  const Walk& walk = sums.walk;
  const bool has_vectors = prepare(walk, tensors);
  for (int64_t index = 0; index < walk.parts(); ++index) {
    const Walk::Part part = walk.part(index, Walk::Stores::Sums, has_vectors);
    launch(kernel, walk.variant, part, fused, tensors, coefficients, SumsBuffer(sums, 0, part),
           SumsBuffer(sums, 1, part));
  }
}

void Passes::map(const PassKernel& kernel, const Walk& walk, const Fused& fused,
                 const PassTensors& tensors, const Coefficients& coefficients) const {
  const bool has_vectors = prepare(walk, tensors);
  auto run = [&](const Variant& variant, Walk::Stores stores) {
    for (int64_t index = walk.parts(); index-- > 0;) {
      const Walk::Part part = walk.part(index, stores, has_vectors);
      launch(kernel, variant, part, fused, tensors, coefficients, FlatBuffer(tensors.target, part),
             FlatBuffer(tensors.target2, part));
    }
  };
  if (has_vectors) run(walk.variant, Walk::Stores::Vectors);
  if (call_.on_cuda() && walk.has_edges(has_vectors)) {
    run(call_.require(need(kernel), {.layout = Layout::Unaligned, .epilogue = fused.epilogue}),
        Walk::Stores::Edges);
  }
}

}  // namespace halokern::detail
