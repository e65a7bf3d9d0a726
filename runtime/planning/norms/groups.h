// Launches the small kernels of generators/norms/statistics.h.
#pragma once

#include "runtime/planning/norms/norm.h"

namespace halokern::detail {

// A record has each group's mean and variance in turn, in the compute type.
class Groups {
 public:
  Groups(Call& call, const Norm& norm, const Table& table);

  static size_t record_bytes(const Arrangement& of, DType type);

  // Each of these three fills the forward's rows of the table, and a record.
  void from_moments(const PartialSums& moments, const void* record) const;
  void from_running_statistics(const void* record) const;
  void from_record(const void* given, const void* copy) const;

  void update_running_statistics(const void* record) const;
  void find_slopes(const PartialSums& sums, const void* record) const;
  void find_parameter_gradients(const PartialSums& sums, const void* record,
                                const ConstTensorView& of_weight,
                                const ConstTensorView& of_bias) const;

 private:
  struct Task;
  struct Coefficients;
  struct Record;

  int64_t count() const { return of_.separate_images() * of_.grouping.groups; }
  int64_t channels_in_group() const { return of_.channels / of_.grouping.groups; }
  double elements_in_group() const;
  DType parameter_type() const;
  Task task(const Kernel& kernel, Types types, const Walk* walk, bool by_channel) const;
  void from_statistics(DType type, const Buffer& mean, const Buffer& variance,
                       const void* record) const;

  Call& call_;
  const Norm& norm_;
  const Table& table_;
  const Arrangement& of_;
};

// For an empty batch.
void zero_parameter_gradients(Call& call, const ConstTensorView& of_weight,
                              const ConstTensorView& of_bias);

}  // namespace halokern::detail
