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

// The coefficients of each column; see abi/norm_table.h.
struct Table {
  static size_t bytes(const Arrangement& of, DType type);
  void* row(int index) const;

  const Arrangement& of;
  DType type;
  std::byte* memory;
};

class Passes {
 public:
  // `types` are those of the input and of the output.
  Passes(Call& call, const Arrangement& of, Types types);

  // Null if the build lacks it.
  const Variant* find(const Kernel& kernel, const Epilogue* epilogue) const;
  Walk walk(const Kernel& kernel, const Epilogue* epilogue) const;

  void moments(const ConstTensorView& input, const PartialSums& sums) const;
  void sums(const PassKernel& kernel, const Fused& fused, const PassTensors& tensors,
            const Table& table, const PartialSums& sums) const;
  void map(const PassKernel& kernel, const Walk& walk, const Fused& fused,
           const PassTensors& tensors, const Table& table, bool is_frozen = false) const;

 private:
  Need need(const Kernel& kernel) const;
  bool prepare(const Walk& walk, const PassTensors& tensors) const;
  void launch(const PassKernel& kernel, const Variant& variant, const Walk::Part& part,
              const Fused& fused, const PassTensors& tensors, const Table& table, bool is_frozen,
              const Buffer& target, const Buffer& target2) const;

  Call& call_;
  const Arrangement& of_;
  Types types_;
};

}  // namespace halokern::detail
