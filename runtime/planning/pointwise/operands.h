// The operands of a map or a sum, as loops that a kernel of rank 3 can run.
#pragma once

#include "runtime/core/call.h"
#include "runtime/core/chunks.h"
#include "runtime/planning/pointwise/arguments.h"

namespace halokern::detail {

inline constexpr int kPointwiseRank = 3;

// One tensor of a call. generators/pointwise/map.h explains the roles.
struct Port {
  enum Role { Input, BroadcastInput, OptionalFactor, MaskInput, MaskOutput, Output };
  using Field = PointwiseArguments::Tensor PointwiseArguments::*;
  static constexpr Field kInput = &PointwiseArguments::input, kTarget = &PointwiseArguments::target,
                         kWeight = &PointwiseArguments::weight,
                         kPosWeight = &PointwiseArguments::pos_weight,
                         kGradOutput = &PointwiseArguments::grad_output,
                         kOutput = &PointwiseArguments::output,
                         kOutput2 = &PointwiseArguments::output2;

  Role role;
  Field field;                  // null for a mask
  const ConstTensorView* view;  // null for an absent factor; the model of a mask
  void* bits = nullptr;         // of a mask

  bool is_mask() const { return role == MaskInput || role == MaskOutput; }
  bool may_broadcast() const { return role == BroadcastInput || role == OptionalFactor; }
};
using Ports = ShortList<Port, kMaxOperands>;

class PointwiseOperands {
 public:
  // The first port gives the shape. With `counts_elements`, the strides after the ports' step
  // through each element's row-major index.
  explicit PointwiseOperands(const Ports& ports, bool counts_elements = false);

  int size() const { return ports_.size(); }
  const Port& operator[](int index) const { return ports_[index]; }
  int64_t element_count() const { return ports_[0].view->element_count(); }
  std::string_view shape_class() const;
  bool is_one_row() const;  // and contiguous in all
  void plan_traffic(Call& call) const;
  bool is_map() const { return ports_[size() - 1].role == Port::Output; }  // and not a sum
  // A mask is the second port.
  bool has_mask() const { return ports_[1].is_mask(); }
  bool writes_mask() const { return ports_[1].role == Port::MaskOutput; }
  // The port whose order the loops follow.
  int leader() const;

  // The best variant for these layouts and addresses. `is_scattered`: see the layout of that name.
  const Variant& choose(const Call& call, const Need& need, bool is_scattered = false) const;

  // Null unless it is built, and these addresses suit it.
  const Variant* find(const Call& call, const Need& need, Layout layout) const;
  // With the loops that a variant takes.
  PointwiseOperands arranged_for(const Variant& variant) const;

  template <class Visit>
  void for_each_chunk(Visit visit) const {
    Footprint footprint{ports_.size()};
    footprint.in_order = writes_mask();
    detail::for_each_chunk(loops, kernel_rank_, footprint, visit);
  }
  // Gives `arguments` the extents of a chunk, and each tensor's part of it.
  void describe(PointwiseArguments& arguments, const Loops& chunk, const PerOperand& offsets) const;

  Loops loops;

 private:
  int64_t bytes() const;
  bool is_contiguous(int port) const;
  // The layouts that these strides allow, best first, but for Strided, which takes any.
  ShortList<Layout, 3> fast_layouts() const;
  bool is_aligned(const Variant& variant) const;

  Ports ports_;
  int kernel_rank_ = kPointwiseRank;
};

}  // namespace halokern::detail
