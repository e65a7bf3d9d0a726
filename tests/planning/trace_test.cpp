// The lines that HALOKERN_TRACE=1 prints, and their parser.
#include "bench/kernels/case.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

// The library reads the variable once, at its first call.
const int kTracing = setenv("HALOKERN_TRACE", "1", 1);

std::string trace_of_a_resize(const Tensor& x, const Tensor& y, InterpolationMode mode) {
  testing::internal::CaptureStderr();
  interpolate(x, y, {mode});
  return testing::internal::GetCapturedStderr();
}

TEST(Trace, ALogReadsBackThoughSomeCallsWereEmpty) {
  ASSERT_EQ(kTracing, 0);
  const Tensor x(Device::cpu(), DType::F32, {3}, Values(3, 0.5)),
      nothing(Device::cpu(), DType::F32, {0}), loss(Device::cpu(), DType::F32, {});
  testing::internal::CaptureStderr();
  binary_cross_entropy(nothing, nothing, loss);
  binary_cross_entropy(x, x, loss);
  const auto cases = bench::parse_cases(testing::internal::GetCapturedStderr(), "the log");
  ASSERT_EQ(cases.size(), 1);
  EXPECT_EQ(cases[0].shape, x.shape());
}

TEST(Trace, AResamplingSaysWhyEachFasterPlanDeclined) {
  const Tensor x(Device::cpu(), DType::F32, {1, 2, 9, 9}),
      y(Device::cpu(), DType::F32, {1, 2, 4, 4});
  const std::string log = trace_of_a_resize(x, y, InterpolationMode::Bicubic);
  const Json line = Json::parse(log.substr(log.find('{')));
  EXPECT_EQ(line.at("plan"), "shrink");
  EXPECT_EQ(line.at("declined").at("whole_factor"), "the ratio is not a small whole factor");
  EXPECT_EQ(line.at("declined").at("direct"), "the channels are not contiguous");
  EXPECT_FALSE(line.at("declined").contains("strided"));
  EXPECT_EQ(bench::parse_cases(log, "the log").size(), 1);
}

TEST(Trace, APlanThatLostToAnEstimateDoesNotBlameATuningTable) {
  const Tensor x(Device::cpu(), DType::F32, {1, 1, 400'000}),
      y(Device::cpu(), DType::F32, {1, 1, 145'125});
  const std::string log = trace_of_a_resize(x, y, InterpolationMode::Linear);
  const Json line = Json::parse(log.substr(log.find('{')));
  EXPECT_EQ(line.at("plan"), "by_axis");
  EXPECT_EQ(line.at("declined").at("shrink"), "a later plan is expected to be faster");
}

TEST(Trace, ADeeplyNestedLineIsRefusedWithItsNumber) {
  std::string log = R"(halokern: {"op": "leaky_relu", "shape": [2], "args": )";
  log.append(200'000, '[').append(200'000, ']').append("}");
  try {
    bench::parse_cases(log, "the log");
    FAIL() << "nothing was thrown";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "the log, line 1: values are nested more than 64 deep");
  }
}

}  // namespace
}  // namespace halokern::test
