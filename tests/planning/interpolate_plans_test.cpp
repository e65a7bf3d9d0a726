// Forces each plan wherever it applies, and checks how the usual one is chosen.
#include "kernels/interpolate.h"
#include "tests/operators/interpolate_test.h"

namespace halokern::test {
namespace {

using InterpolatePlans = InterpolateTest;

TEST_P(InterpolatePlans, EachMatchesTheReferenceWhereverItApplies) {
  Plans forced = check_every_plan({F32, {2, 3, 4, 5}, {2, 3, 4, 5}, {Cubic}});
  forced.merge(check_every_plan({F32, {2, 3, 1, 1}, {2, 3, 4, 5}, {Cubic}}));
  for (int i = 0; i < 250 && !HasFailure(); ++i) forced.merge(check_every_plan(draw()));
  const Plans lacking = GetParam() == Target::baseline ? Plans{"whole_factor", "sliding", "fold"}
                        : GetParam() == Target::cuda   ? Plans{"lines"}
                                                       : Plans{"sliding", "fold"};
  for (const std::string_view plan : detail::kPlanNames) {
    const bool is_built = !lacking.contains(plan);
    EXPECT_EQ(forced.contains(plan), is_built) << plan;
  }
}

TEST_P(InterpolatePlans, ATunedVariantSendsItsCallsToThePlanThatItNames) {
  Overrides overrides = on_this_backend();
  overrides.transposes = true;  // so that both directions have one variant
  detail::Variant rival{};
  overrides.on_launch = [&](const detail::Launch& launch) {
    if (&launch.kernel == &detail::kernels::resample_expand) rival = launch.variant;
  };
  // Which calls expand is up to the rates, so this takes the first that does.
  Case c{F32, {4, 8, 40, 48}, {4, 8, 93, 112}, {Lanczos, false, true}};
  Plans usual = plans_of(c, &Verdict::is_taken, overrides);
  while (!usual.contains("expand") || usual.contains("by_axis")) {
    ASSERT_LT(c.output[3], 4000) << "no call expands";
    c.output[3] *= 2;
    usual = plans_of(c, &Verdict::is_taken, overrides);
  }

  overrides.on_launch = nullptr;
  overrides.rival_kernel = "resample_expand";
  overrides.rival = &rival;
  rival.plan = "by_axis";
  const Plans sent = plans_of(c, &Verdict::is_taken, overrides);
  EXPECT_TRUE(sent.contains("by_axis") && !sent.contains("expand"));
  rival.plan = "whole_factor";  // which does not apply
  EXPECT_EQ(plans_of(c, &Verdict::is_taken, overrides), usual);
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
