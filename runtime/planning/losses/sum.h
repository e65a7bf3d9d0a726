// Launches kernels of the map-reduce pattern.
#pragma once

#include "runtime/planning/pointwise/packed_tiles.h"

namespace halokern::detail {

// A sum is planned first, since a call takes all its scratch memory at once.
class SumPlan {
 public:
  SumPlan(Call& call, const PointwiseKernel& kernel, DType input_type, DType target_type,
          const Ports& ports, DType result_type);

  size_t scratch_bytes() const { return scratch_bytes_for(variant_); }
  // The most that any alignment of the operands would need.
  size_t most_scratch_bytes() const;
  // Writes scale * sum to one element of the result type.
  void run(double scale, void* result, std::byte* scratch) const;

 private:
  int64_t partial_count(const Variant& variant) const;
  size_t scratch_bytes_for(const Variant& variant) const;
  bool fits_one_launch(const Variant& variant) const;
  void launch(const PointwiseKernel& kernel, const Need& need, const Variant& variant,
              const PointwiseOperands& operands, double scale, void* results) const;
  void launch_first(double scale, void* results) const;

  Call& call_;
  const PointwiseKernel& kernel_;
  PointwiseOperands operands_;
  Need need_, middle_need_, last_need_;
  std::optional<PackedTiles> tiles_;
  const Variant &variant_, &middle_, &last_;
};

}  // namespace halokern::detail
