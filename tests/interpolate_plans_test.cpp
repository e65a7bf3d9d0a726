// Forces each plan wherever it applies, and checks how the usual one is chosen.
#include "kernels/resample.h"
#include "tests/interpolate_test.h"

namespace halokern::test {
namespace {

using detail::Overrides, detail::ScopedOverrides, detail::Verdict;

class InterpolatePlans : public InterpolateTest {
 protected:
  Overrides on_this_backend() const {
    Overrides overrides;
    overrides.best_cpu_target = GetParam();
    return overrides;
  }

  // Runs the forward and the backward, and gives the plans with `quality` in either.
  std::set<std::string_view> plans_of(const Case& c, bool Verdict::*quality, Overrides overrides) {
    std::set<std::string_view> plans;
    overrides.on_verdict = [&](const Verdict& verdict) {
      if (verdict.*quality) plans.insert(verdict.plan);
    };
    const ScopedOverrides scope(overrides);
    check(c);
    return plans;
  }

  Case draw() {
    const int64_t axes = one_of(std::array{1, 2, 2, 2, 3}), factor = one_of(std::array{0, 0, 2, 4});
    const int64_t channels = one_of(std::array{1, 2, 3, 4, 6, 16, 17, 32, 40});
    const int64_t unit = one_of(std::array{1, 4}), longest = axes == 3 ? 5 : 12;
    Dims small = {between(1, 2), channels}, large = small;
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t step = axis == axes - 1 ? unit : 1, length = between(1, longest);
      small.push_back(length * step);
      large.push_back((factor > 0 ? length * factor : between(1, 3 * longest)) * step);
    }
    if (between(0, 2) == 0) std::swap(small, large);
    auto layout = [&] {
      return between(0, 3) == 0 ? one_of(kLayouts)
                                : one_of(std::array{Layout::Contiguous, Layout::ChannelsLast});
    };
    const Layout from = layout();
    return {one_of(std::array{F16, BF16, F32, F32, F64, U8}),
            small,
            large,
            between(0, 2) == 0 ? InterpolateOptions{Linear} : one_of(kModes),
            from,
            between(0, 3) == 0 ? layout() : from};
  }
};

TEST_P(InterpolatePlans, EachMatchesTheReferenceWhereverItApplies) {
  std::set<std::string_view> forced;
  for (int i = 0; i < 250 && !HasFailure(); ++i) {
    const Case c = draw();
    for (const std::string_view plan : plans_of(c, &Verdict::applies, on_this_backend())) {
      SCOPED_TRACE(plan);
      Overrides overrides = on_this_backend();
      overrides.plan = plan;
      EXPECT_TRUE(plans_of(c, &Verdict::is_taken, overrides).contains(plan));
      forced.insert(plan);
    }
  }
  const std::set<std::string_view> on_the_baseline = {"copy", "expand", "shrink", "strided"};
  for (const std::string_view plan : detail::kPlanNames) {
    const bool is_built = GetParam() == Target::baseline
                              ? on_the_baseline.contains(plan)
                              : GetParam() == Target::cuda || !plan.starts_with("sliding");
    EXPECT_EQ(forced.contains(plan), is_built) << plan;
  }
}

TEST_P(InterpolatePlans, ATunedVariantSendsItsCallsToThePlanThatItNames) {
  const Case c{F32, {1, 2, 9, 24}, {1, 2, 21, 56}, {Lanczos, false, true}};
  Overrides overrides = on_this_backend();
  detail::Variant rival{};
  overrides.on_launch = [&](const detail::Launch& launch) {
    if (&launch.kernel == &detail::kernels::resample_expand) rival = launch.variant;
  };
  using Plans = std::set<std::string_view>;
  ASSERT_EQ(plans_of(c, &Verdict::is_taken, overrides), (Plans{"expand", "shrink"}));

  overrides.on_launch = nullptr;
  overrides.rival_kernel = "resample_expand";
  overrides.rival = &rival;
  rival.plan = "strided";
  EXPECT_EQ(plans_of(c, &Verdict::is_taken, overrides), (Plans{"strided", "shrink"}));
  rival.plan = "whole_factor";  // which does not apply
  EXPECT_EQ(plans_of(c, &Verdict::is_taken, overrides), (Plans{"expand", "shrink"}));
}

TEST_P(InterpolatePlans, TheScratchOfADryRunServesEveryAlignment) {
  for (int i = 0; i < 100; ++i) {
    const Case c = draw();
    const Tensor x = empty(c.type, c.input, c.input_layout),
                 y = empty(c.type, c.output, c.output_layout);
    auto unplaced = [](const ConstTensorView& v) {
      return TensorView(nullptr, v.dtype(), v.shape(), v.strides(), v.device());
    };
    DryRun rehearsal;
    interpolate(unplaced(x), unplaced(y), c.options, {.dry_run = &rehearsal});
    const Tensor room = empty(F64, {static_cast<int64_t>(rehearsal.scratch_bytes / 16 * 2 + 2)});
    Context context;
    context.scratch = {TensorView(room).data(), rehearsal.scratch_bytes};
    EXPECT_NO_THROW(interpolate(x, y, c.options, context));
  }
}

HALOKERN_ON_EVERY_BACKEND(InterpolatePlans);

}  // namespace
}  // namespace halokern::test
