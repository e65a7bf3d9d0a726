// The lines that HALOKERN_TRACE=1 prints, and their parser.
#include "bench/kernels/operators.h"
#include "bench/kernels/workload.h"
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
  const Tensor x(Device::cpu(), DType::F32, {1, 2, 300, 300}),
      y(Device::cpu(), DType::F32, {1, 2, 130, 130});
  const std::string log = trace_of_a_resize(x, y, InterpolationMode::Bicubic);
  const Json line = Json::parse(log.substr(log.find('{')));
  EXPECT_EQ(line.at("plan"), "shrink");
  EXPECT_EQ(line.at("declined").at("whole_factor"), "the ratio is not a small whole factor");
  EXPECT_EQ(line.at("declined").at("direct"), "a later plan is expected to be faster");
  EXPECT_FALSE(line.at("declined").contains("repacked"));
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

TEST(Trace, PicturesAndMasksGiveCasesThatRunAgain) {
  const Device cpu = Device::cpu();
  const Tensor pixels(cpu, DType::U8, {9, 7, 3}), batch(cpu, DType::F32, {1, 3, 6, 6}),
      patches(cpu, DType::F16, {8, 3, 2, 2, 2}), boxes(cpu, DType::F32, {1, 3, 4}),
      bits(cpu, DType::U8, {1, 3, 9, 2});
  const Picture picture{.pixels = pixels, .canvas = PictureSize{4, 3}};
  testing::internal::CaptureStderr();
  prepare_pictures({picture}, batch, {.like = ResizeLike::Torchvision});
  prepare_patches({picture}, patches, {2, {4}});
  interpolate_threshold(batch, bits, {{}, 0, {8, 8}, {0, 5, 1, 8}, boxes, 11});
  const auto cases = bench::parse_cases(testing::internal::GetCapturedStderr(), "the log");
  ASSERT_EQ(cases.size(), 3);
  EXPECT_EQ(cases[0].args.at("like"), "torchvision");
  EXPECT_EQ(cases[1].args.at("starts"), Json::array({4}));
  EXPECT_EQ(cases[2].args.at("size"), Json::array({9, 11}));
  for (const bench::Case& c : cases)
    EXPECT_EQ(bench::Workload(bench::recipe_for(c), DeviceType::Cpu, 1).check(), std::nullopt);
}

TEST(Trace, SamplingsGiveCasesThatRunAgain) {
  const Device cpu = Device::cpu();
  const Tensor x(cpu, DType::BF16, {2, 3, 6, 7}), y(cpu, DType::BF16, {2, 3, 4, 5}),
      grid(cpu, DType::F32, {2, 4, 5, 2}), theta(cpu, DType::F32, {2, 2, 3}),
      slopes(cpu, DType::F32, {2, 2, 3});
  testing::internal::CaptureStderr();
  grid_sample(x, grid, y,
              {.mode = SamplingMode::Bicubic, .coordinates = CoordinateSystem::Offsets});
  warp_affine_backward(y, x, theta, {}, slopes);
  const auto cases = bench::parse_cases(testing::internal::GetCapturedStderr(), "the log");
  ASSERT_EQ(cases.size(), 2);
  EXPECT_EQ(cases[0].args.at("coordinates"), "offsets");
  EXPECT_EQ(cases[1].args.at("of_input"), false);
  for (const bench::Case& c : cases)
    EXPECT_EQ(bench::Workload(bench::recipe_for(c), DeviceType::Cpu, 1).check(), std::nullopt);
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
