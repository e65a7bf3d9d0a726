// Launches the small kernels of generators/norms/statistics.h.
#pragma once

#include "runtime/planning/norms/norm.h"

namespace halokern::detail {

class Groups {
 public:
  // The results that nobody wants go to the one element at `spare`.
  static constexpr size_t kSpareBytes = 8;
  Groups(Call& call, const Norm& norm, const Arrangement& of, const void* record,
         const void* spare);

  // Of the record, and of the slopes.
  static size_t bytes(const Arrangement& of, DType type) { return 2 * of.groups() * size_of(type); }

  // These fill the record. The first also moves the running statistics on.
  void find_statistics(const PartialSums& moments) const;
  void copy_running_statistics() const;
  // Fills the slopes, unless the statistics are frozen, and the parameters' gradients.
  void find_slopes(const PartialSums& sums, const void* slopes,
                   const NormGradients& gradients) const;

 private:
  struct Task;

  // Its terms are the partial sums of `walk`, if any. With `by_channel`, a group is a channel of
  // the whole batch.
  Task task(const Kernel& kernel, const Operand& typed, const Walk* walk, bool by_channel) const;
  bool groups_are_channels() const {
    return of_.groups() == of_.channels && of_.separate_images() == 1;
  }
  double elements_in_group() const;
  RunningGroup running(const Buffer& mean, const Buffer& variance, bool is_updated) const;
  void average_running_statistics() const;

  Call& call_;
  const Norm& norm_;
  const Arrangement& of_;
  DType type_;
  const void *record_, *spare_;
};

// For an empty batch.
void zero_parameter_gradients(Call& call, const NormGradients& gradients);

}  // namespace halokern::detail
