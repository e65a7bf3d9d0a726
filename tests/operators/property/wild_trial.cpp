#include "tests/operators/property/wild_trial.h"

#include <bit>
#include <climits>

#include "runtime/core/overrides.h"
#include "tests/operators/property/trial.h"
#include "tests/support/tensor.h"

namespace halokern::property {
namespace {

struct Launched {};

// The tensors are on a device that no machine has, so a call stops after its checks. Or else they
// are on the CPU, and the call is a dry run.
class WildTrial : public Trial {
 public:
  explicit WildTrial(std::span<const std::uint8_t> bytes) : Trial(bytes), rehearses_(one_in(2)) {}

  int64_t length(int parts) override { return one_in(parts + 1) ? wild() : between(1, 9); }
  double scalar(double usual) override {
    return one_in(4) ? std::bit_cast<double>(word()) : Trial::scalar(usual);
  }

  Operand operand(Role /*role*/, DType type, const Dims& asked, Range /*range*/) override {
    const Dims lengths = one_in(32) ? any_shape() : asked;
    Dims strides = lengths.size() >= 2 && one_in(3) ? channels_last_strides(lengths)
                                                    : contiguous_strides(lengths);
    for (int axis = 0; axis < strides.size(); ++axis) {
      if (one_in(8)) strides[axis] = one_in(2) ? wild() : between(-99, 99);
    }
    has_large_tensor_ |= support::element_count(lengths) > 1 << 16;
    // Far apart, unless drawn otherwise.
    std::uint64_t address = ++count_ << 60;
    if (one_in(4)) address = (one_in(2) ? address - (1ULL << 60) : 0) + 8 * wild_bits();
    return {TensorView(reinterpret_cast<void*>(address),
                       one_in(32) ? static_cast<DType>(between(0, 10)) : type, lengths, strides,
                       rehearses_ ? Device::cpu() : Device::cuda(INT_MAX))};
  }

  MaskView full_mask_for(const ConstTensorView& like) override {
    return {reinterpret_cast<void*>(wild_bits()), one_in(4) ? wild_bits() : SIZE_MAX, like};
  }

  bool call(const std::function<void(const Context&)>& function) override {
    if (rehearses_ && may_sum && has_large_tensor_) return false;
    DryRun plan;
    Context context{.dry_run = rehearses_ ? &plan : nullptr};
    if (one_in(4)) context.scratch = {reinterpret_cast<void*>(wild_bits()), wild_bits()};
    detail::Overrides overrides;
    overrides.best_cpu_target = static_cast<detail::Target>(between(0, 2));
    overrides.on_launch = [](const detail::Launch&) { throw Launched(); };
    const detail::ScopedOverrides scope(overrides);
    function(context);
    return false;
  }

  void expect(const std::string& /*row*/, const Operand& /*output*/,
              const std::vector<Expected>& /*expected*/) override {
    throw Violation("a wild trial has no results");
  }

 private:
  // Near a power of two or a limit, or anything.
  std::uint64_t wild_bits() {
    if (one_in(8)) return word();
    const std::uint64_t near =
        one_in(8) ? one_of({1'000'000'000ULL, 2'000'000'000ULL}) : 1ULL << between(0, 63);
    return near + between(-1, 1);
  }
  int64_t wild() { return static_cast<int64_t>(one_in(16) ? 0 - wild_bits() : wild_bits()); }

  bool rehearses_, has_large_tensor_ = false;
  std::uint64_t count_ = 0;
};

}  // namespace

bool run_wild_trial(std::span<const unsigned char> bytes) {
  try {
    WildTrial trial(bytes);
    try_any_function(trial);
  } catch (const Launched&) {
    return true;
  } catch (const Error& error) {
    if (*error.what() == '\0') throw Violation("an error names no cause");
  }
  return false;
}

}  // namespace halokern::property
