// Streams, graphs and contexts.
#include <cmath>
#include <thread>

#include "runtime/cuda/driver.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

using Cuda = BackendTest;

// Each test is a process of its own, so these calls are the first, and load their kernels.
TEST_P(Cuda, AFirstCallCanBeCaptured) {
  const Tensor x = random(DType::F16, {2, 3, 40, 56}, 0, 1), y = empty(DType::F16, {2, 3, 17, 90});
  const Tensor loss = empty(DType::F16, {}), dx = empty(DType::F16, x.shape());
  auto step = [&](void* stream) {
    interpolate(x, y, {InterpolationMode::Bilinear, false, true}, {stream});
    hardtanh(y, y, {0.3, 0.6}, {stream});
    binary_cross_entropy(y, y, loss, {}, {stream});
    interpolate_backward(y, dx, {InterpolationMode::Bicubic}, {stream});
  };
  const support::Graph graph(step);
  EXPECT_TRUE(holds(loss, {NAN})) << "capturing runs nothing";

  graph.replay();
  graph.replay();
  const Values replayed_loss = loss.read(), replayed_dx = dx.read();
  loss.write({0});
  step(nullptr);
  EXPECT_TRUE(same_bits(replayed_loss, loss.read()));
  EXPECT_TRUE(same_bits(replayed_dx, dx.read()));
}

TEST_P(Cuda, EachReplayDrawsFromTheCurrentState) {
  const Tensor x = of(Values(64, -1)), y = empty(DType::F32, {64}), noise = empty(DType::F32, {64});
  const Tensor state = of({0, 0}, DType::I64);
  const support::Graph graph(
      [&](void* stream) { rrelu(x, y, noise, {.training = true, .state = state}, {stream}); });
  for (const std::uint64_t offset : {1, 2}) {
    state.write({5, static_cast<double>(offset)});
    graph.replay();
    const Values replayed = noise.read();
    rrelu(x, y, noise, {.training = true, .seed = 5, .offset = offset});
    EXPECT_TRUE(same_bits(replayed, noise.read()));
  }
}

TEST_P(Cuda, ARangeCheckCannotBeCaptured) {
  const Tensor x = of({0.5}), loss = empty(DType::F32, {});
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "captured", [&] {
    const support::Graph graph(
        [&](void* stream) { binary_cross_entropy(x, x, loss, {.check_range = true}, {stream}); });
  }));
}

TEST_P(Cuda, AHostPointerIsRefusedUnlessKernelsCanReachIt) {
  std::array<float, 2> host = {-2, 2};
  const Tensor y = empty(DType::F32, {2});
  auto from_the_host = [&] { leaky_relu(TensorView(host.data(), {2}, device()), y, {0.25}); };
  constexpr int kPageableMemoryAccess = 88;
  if (detail::cuda::driver().attribute(kPageableMemoryAccess, 0) != 0) {
    from_the_host();
    EXPECT_TRUE(holds(y, {-0.5, 2}));
  } else {
    EXPECT_TRUE(throws(ErrorCode::DeviceMismatch, "input is declared on cuda:0", from_the_host));
  }
  leaky_relu(of({-2, 2}), y, {0.5});
  EXPECT_TRUE(holds(y, {-1, 2}));
}

TEST_P(Cuda, AThreadWithNoContextIsLeftWithNone) {
  const Tensor x = of({-2, 2});
  void* context = x.data();  // anything but null
  std::jthread([&] {
    leaky_relu(x, x, {0.5});
    detail::cuda::driver().current_context(&context);
  }).join();
  EXPECT_EQ(context, nullptr);
  EXPECT_TRUE(holds(x, {-1, 2}));
}

TEST_P(Cuda, TheRuntimesContextStaysCurrent) {
  const Tensor x = of({-2, 2});
  void *before = nullptr, *after = nullptr;
  detail::cuda::driver().current_context(&before);
  leaky_relu(x, x, {0.5});
  detail::cuda::driver().current_context(&after);
  EXPECT_NE(before, nullptr);
  EXPECT_EQ(after, before);
  EXPECT_TRUE(holds(x, {-1, 2}));
}

TEST_P(Cuda, CallsSurviveADeviceReset) {
  auto work = [&] {
    const Tensor x = of({0, 4}, DType::F32, Dims{1, 1, 2}), y = empty(DType::F32, {1, 1, 4});
    interpolate(x, y, {InterpolationMode::Linear});
    std::jthread([&] { leaky_relu(y, y); }).join();
    EXPECT_TRUE(holds(y, {0, 1, 3, 4}));
  };
  for (int round = 0; round < 3; ++round) {
    work();
    support::gpu::reset();
    if (round == 0) continue;
    // Here the library is the first to touch the device again.
    DryRun plan{.load_kernels = true};
    const TensorView shaped(nullptr, DType::F32, {4}, device());
    leaky_relu(shaped, shaped, {}, {.dry_run = &plan});
  }
  work();
}

TEST_P(Cuda, AnUnknownDeviceIsRefusedAndTheNextCallWorks) {
  const Tensor x = of({-2, 2});
  for (const int index : {-1, cuda_device_count()}) {
    const TensorView elsewhere(x.data(), DType::F32, {2}, Device::cuda(index));
    EXPECT_TRUE(throws(ErrorCode::DeviceUnavailable,
                       "there is no cuda:", [&] { leaky_relu(elsewhere, elsewhere); }));
  }
  leaky_relu(x, x, {0.5});
  EXPECT_TRUE(holds(x, {-1, 2}));
}

INSTANTIATE_TEST_SUITE_P(On, Cuda, testing::Values(Target::cuda), backend_name);

}  // namespace
}  // namespace halokern::test
