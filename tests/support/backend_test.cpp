#include "tests/support/backend_test.h"

#include <cmath>

#include "runtime/cpu/hardware.h"

namespace halokern::test {

void BackendTest::SetUp() {
  if (GetParam() == Target::cuda) {
    if (!support::have_gpu()) GTEST_SKIP() << "no GPU";
    overrides_.emplace(detail::Overrides());  // so that a test may build on them, as on the CPU
    return;
  }
  if (GetParam() > detail::cpu::best_target()) GTEST_SKIP() << "this CPU lacks the instruction set";
  detail::Overrides overrides;
  overrides.best_cpu_target = GetParam();
  overrides_.emplace(overrides);
}

void BackendTest::cover(const std::vector<const detail::Kernel*>& kernels,
                        const std::function<void(const std::optional<detail::Variant>&)>& sweep,
                        const detail::Epilogue* epilogue) {
  std::set<const detail::Variant*> launched;
  detail::Overrides overrides;
  overrides.best_cpu_target = GetParam();
  overrides.on_launch = [&](const detail::Launch& launch) { launched.insert(&launch.variant); };
  {
    detail::Overrides untuned = overrides;
    untuned.ignores_tuning = true;
    const detail::ScopedOverrides scope(untuned);
    sweep(std::nullopt);
  }
  for (const detail::Kernel* kernel : kernels) {
    for (const detail::Variant& variant : *kernel) {
      if (variant.target != GetParam() || variant.form.epilogue != epilogue || HasFatalFailure())
        continue;
      if (variant.form.layout == detail::Layout::RowsVnni && !detail::cpu::has_vnni()) continue;
      SCOPED_TRACE(std::string(variant.symbol) + " for " + std::string(variant.shapes));
      if (variant.tuned) {
        overrides.rival_kernel = kernel->name;
        overrides.rival = &variant;
        const detail::ScopedOverrides scope(overrides);
        sweep(variant);
      }
      EXPECT_TRUE(launched.contains(&variant)) << "no test reaches this kernel";
    }
  }
}

std::set<std::string> BackendTest::forms_launched_by(const std::function<void()>& work,
                                                     std::string_view plan) {
  std::set<std::string> forms;
  detail::Overrides overrides;
  overrides.plan = plan;
  overrides.best_cpu_target = GetParam();
  overrides.on_launch = [&](const detail::Launch& launch) {
    forms.insert(std::string(launch.kernel.name) + ":" + std::string(launch.variant.form_name));
  };
  const detail::ScopedOverrides scope(overrides);
  work();
  return forms;
}

std::string backend_name(const testing::TestParamInfo<Target>& info) {
  return std::array{"baseline", "avx2", "avx512", "cuda"}.at(static_cast<size_t>(info.param));
}

testing::AssertionResult matches(const Tensor& actual, const std::vector<Expected>& expected) {
  const std::optional<std::string> mismatch =
      reference::first_mismatch(actual.dtype(), actual.read(), expected);
  return mismatch ? testing::AssertionFailure() << *mismatch : testing::AssertionSuccess();
}

testing::AssertionResult holds(const Tensor& actual, const Values& expected, double tolerance) {
  const Values values = actual.read();
  auto close = [&](double a, double b) {
    return a == b || std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b));
  };
  if (std::ranges::equal(values, expected, close)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << testing::PrintToString(values);
}

testing::AssertionResult same_bits(const Values& a, const Values& b) {
  std::vector<Expected> expected;
  for (const double value : b) expected.push_back({value, Expected::kExact});
  const std::optional<std::string> mismatch = reference::first_mismatch(DType::F64, a, expected);
  return mismatch ? testing::AssertionFailure() << *mismatch : testing::AssertionSuccess();
}

testing::AssertionResult throws(ErrorCode code, std::string_view words,
                                const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.code() == code &&
        std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

Values sweep_of(DType type) {
  std::mt19937_64 random(1);
  Values values;
  const size_t spare_bits = 8 * size_of(type) - 16;
  for (std::uint64_t high = 0; high < 65536; ++high) {
    // Zeros and infinities keep their low bits clear.
    const std::uint64_t low = high % 16 == 0 || spare_bits == 0 ? 0 : random() >> (64 - spare_bits);
    const std::uint64_t bits = high << spare_bits | low;
    values.push_back(reference::decode(type, &bits));
  }
  return values;
}

}  // namespace halokern::test
