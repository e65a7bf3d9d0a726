// Launches the kernels that pass over a norm's whole tensors.
#pragma once

#include "runtime/planning/norms/walk.h"

namespace halokern::detail {

using PassKernel = KernelOf<NormPassArguments>;

// An activation as a kernel applies it.
struct Fused {
  const Epilogue* epilogue;
  Options options;
};

// The activation of that name, if it has a fused form. "none" has one.
std::optional<Fused> fused_form(std::string_view name, const Options& options);

// Each has the arrangement's layout, or is null.
struct PassTensors {
  const ConstTensorView* input;
  const ConstTensorView *residual = nullptr, *grad_output = nullptr;
  const ConstTensorView *target = nullptr, *target2 = nullptr;
  const ConstTensorView* kept = nullptr;  // where the sums store their terms

  auto all() const { return std::array{input, residual, grad_output, target, target2, kept}; }
};

// Partial sums in scratch memory, of up to three kinds.
class PartialSums {
 public:
  PartialSums(const Walk& walk, DType type, std::byte* memory)
      : walk(walk), type_(type), memory_(memory) {}

  static size_t bytes(const Walk& walk, DType type, int kinds);
  void* kind(int index, int64_t first = 0) const;

  const Walk& walk;

 private:
  DType type_;
  std::byte* memory_;
};

// A norm's weight or bias, as generators/norms/parameters.h takes it.
class ChannelVector : public Buffer {
 public:
  explicit ChannelVector(const Operand& given);

  template <class Group>
  Group as() const {
    return {.wide = this, .narrow = this, .is_wide = is_wide_, .is_narrow = is_narrow_};
  }

 private:
  bool is_narrow_, is_wide_;
};

// What the passes make their coefficients of. The record has each group's mean and variance in
// turn, and the slopes its tilt and offset.
struct Coefficients {
  Operand weight, bias;
  double eps;
  const void *record, *slopes = nullptr;
  bool is_frozen = false;
};

class Passes {
 public:
  // `types` are those of the input and of the output.
  Passes(Call& call, const Arrangement& of, Types types);

  // Null if the build lacks it.
  const Variant* find(const Kernel& kernel, const Epilogue* epilogue) const;
  Walk walk(const Kernel& kernel, const Epilogue* epilogue) const;

  void moments(const ConstTensorView& input, const PartialSums& sums) const;
  // Whether a pass meets these tensors in whole vectors alone.
  bool has_no_edges(const Walk& walk, const PassTensors& tensors) const;
  void sums(const PassKernel& kernel, const Fused& fused, const PassTensors& tensors,
            const Coefficients& coefficients, const PartialSums& sums) const;
  void map(const PassKernel& kernel, const Walk& walk, const Fused& fused,
           const PassTensors& tensors, const Coefficients& coefficients) const;

 private:
  Need need(const Kernel& kernel) const;
  bool is_aligned(const Walk& walk, const PassTensors& tensors) const;
  bool prepare(const Walk& walk, const PassTensors& tensors) const;
  void launch(const PassKernel& kernel, const Variant& variant, const Walk::Part& part,
              const Fused& fused, const PassTensors& tensors, const Coefficients& coefficients,
              const Buffer& target, const Buffer& target2) const;

  Call& call_;
  const Arrangement& of_;
  Types types_;
};

}  // namespace halokern::detail
