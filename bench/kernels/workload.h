// The timing core of the benchmark and the tuner. docs/performance.md describes the method.
#pragma once

#include "bench/kernels/operators.h"
#include "tests/support/memory.h"

namespace halokern::bench {

struct Timing {
  double seconds;  // the median time of one call
  double spread;   // the interquartile range over the median
};

// A call with several sets of tensors, so that it never finds its data in the cache.
class Workload {
 public:
  // The usual rotation is several times the last-level cache of an H100, or of a server CPU.
  Workload(Recipe recipe, DeviceType device, int threads, double bytes_in_rotation = 400e6);

  // What the plain operator must move: each input read once, and each output written once.
  double bytes() const { return bytes_; }
  // Runs one call, and describes what is wrong with its outputs, if anything.
  std::optional<std::string> check();
  // Repeats for about this long.
  Timing time(double seconds);
  // Runs no kernel, but chooses them as a call would. Returns the scratch bytes needed.
  size_t rehearse() const;

 private:
  struct Set {
    std::vector<support::Memory> memory;
    std::vector<TensorView> views;
  };

  Set make_set() const;
  Context context_with_scratch();
  std::vector<std::byte> sample_outputs() const;
  std::optional<std::string> compare_with_reference() const;

  Recipe recipe_;
  Device device_;
  int threads_;
  double bytes_ = 0;
  std::vector<Set> sets_;
  std::optional<support::Memory> scratch_;
  std::vector<std::byte> passed_;  // the sample of the last outputs that were right
};

// Bytes a second, read plus written, of a kernel that copies a large tensor.
double copy_rate(DeviceType device, int threads);

}  // namespace halokern::bench
