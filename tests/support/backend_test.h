// The fixture that runs a test on each CPU instruction set, and on CUDA.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "halokern/halokern.h"
#include "runtime/core/overrides.h"
#include "tests/support/tensor.h"

namespace halokern::test {

inline constexpr std::array kReductions = {Reduction::None, Reduction::Sum, Reduction::Mean};

using detail::Target;
using reference::Expected;
using support::Layout;
using support::Tensor;
using support::Values;

inline constexpr std::array kFloatTypes = {DType::F16, DType::BF16, DType::F32, DType::F64};
inline constexpr std::array kLayouts = {
    Layout::Contiguous, Layout::ChannelsLast, Layout::Misaligned,
    Layout::PaddedRows, Layout::ChannelSlice, Layout::ChannelsLastSlice,
    Layout::EveryOther, Layout::Reversed,     Layout::Transposed};

class BackendTest : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override;

  Device device() const { return GetParam() == Target::cuda ? Device::cuda(0) : Device::cpu(); }

  Tensor empty(DType type, const Dims& shape, Layout layout = Layout::Contiguous) const {
    return {device(), type, shape, layout};
  }
  Tensor of(const Values& values, DType type = DType::F32,
            const std::optional<Dims>& shape = {}) const {
    return {device(), type, shape.value_or(Dims{static_cast<int64_t>(values.size())}), values};
  }
  Tensor random(DType type, const Dims& shape, double low, double high,
                Layout layout = Layout::Contiguous) {
    return {device(), type, shape,
            support::random_values(random_, type, support::element_count(shape), low, high),
            layout};
  }
  std::mt19937_64& generator() { return random_; }
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  template <class List>
  auto one_of(const List& list) {
    return *std::next(std::begin(list), between(0, static_cast<int64_t>(std::size(list)) - 1));
  }

  // Runs `sweep`, then again with each tuned variant of the kernels forced, for that variant's
  // types. Fails unless every variant of this backend that has this epilogue was launched.
  void cover(const std::vector<const detail::Kernel*>& kernels,
             const std::function<void(const std::optional<detail::Variant>& forced)>& sweep,
             const detail::Epilogue* epilogue = nullptr);

  // The forms that `work` launched, with `plan` taken wherever it applies.
  std::set<std::string> forms_launched_by(const std::function<void()>& work,
                                          std::string_view plan = {});

 private:
  std::mt19937_64 random_{20240229};
  std::optional<detail::ScopedOverrides> overrides_;
};

std::string backend_name(const testing::TestParamInfo<Target>& info);

#define HALOKERN_ON_EVERY_BACKEND(Suite)                                                        \
  INSTANTIATE_TEST_SUITE_P(                                                                     \
      On, Suite, testing::Values(Target::baseline, Target::avx2, Target::avx512, Target::cuda), \
      backend_name)

testing::AssertionResult matches(const Tensor& actual, const std::vector<Expected>& expected);
// Within `tolerance`, and 0 matches -0.
testing::AssertionResult holds(const Tensor& actual, const Values& expected, double tolerance = 0);
// Any NaN matches any NaN.
testing::AssertionResult same_bits(const Values& a, const Values& b);
testing::AssertionResult throws(ErrorCode code, std::string_view words,
                                const std::function<void()>& call);

// formula(i) for each element of `like`.
template <class Formula>
std::vector<Expected> each(const ConstTensorView& like, Formula formula) {
  std::vector<Expected> expected;
  expected.reserve(like.element_count());
  for (int64_t i = 0; i < like.element_count(); ++i) expected.push_back(formula(i));
  return expected;
}

// All 65,536 values of a 16-bit type, or as many over every exponent of a wider one.
Values sweep_of(DType type);

}  // namespace halokern::test
