// What calls take from the heap and from the device, and what they do when they cannot have it.
#include <malloc.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <thread>

#include "tests/platform/heap.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

using MemoryUse = BackendTest;
using enum DType;

TEST_P(MemoryUse, APointwiseCallAllocatesNothing) {
  ASSERT_GT(count_allocations([&] { of({1}); }), 0) << "the heap is not watched";
  // The larger shape is shared among threads.
  for (const Dims& shape : {Dims{1024}, Dims{3, 5, 7, 2000}}) {
    for (const Layout layout : {Layout::Contiguous, Layout::Transposed}) {
      const Tensor x = random(F32, shape, 0, 1, layout), y = empty(F32, shape),
                   noise = empty(F32, shape), one = of({1}, F32, Dims{});
      const Context context{.threads = 2};
      const std::function<void()> calls = [&] {
        leaky_relu(x, y, {}, context);
        hardtanh_backward(y, x, y, {}, context);
        rrelu(x, y, noise, {.training = true}, context);
        binary_cross_entropy(x, x, y, {Reduction::None, one}, context);
        binary_cross_entropy_with_logits_backward(one, x, x, y, {}, context);
      };
      calls();  // starts the threads, or loads the kernels
      EXPECT_EQ(count_allocations(calls), 0);
    }
  }
}

int64_t host_bytes() {
  int64_t pages = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  return resident * sysconf(_SC_PAGESIZE) + static_cast<int64_t>(mallinfo2().uordblks);
}

// The smallest leak, 32 bytes in one call of the four, would come to 8 MB.
TEST_P(MemoryUse, AMillionSmallCallsLeaveItFlat) {
  const Tensor x = random(F16, {1, 2, 4, 4}, 0, 1), y = empty(F16, {1, 2, 6, 6}),
               loss = empty(F16, {});
  auto call = [&](int count) {
    for (int i = 0; i < count / 4; ++i) {
      interpolate(x, y, {InterpolationMode::Bilinear});
      leaky_relu(y, y);
      binary_cross_entropy(y, y, loss);
      rrelu(y, y);
    }
  };
  auto device_bytes = [&] {
    return GetParam() == Target::cuda ? -static_cast<int64_t>(support::gpu::free_bytes()) : 0;
  };
  call(50'000);
  const int64_t device_before = device_bytes(), host_before = host_bytes();
  call(1'000'000);
  EXPECT_LE(device_bytes() - device_before, 0);
  EXPECT_LT(host_bytes() - host_before, 2 << 20);
  EXPECT_TRUE(std::isfinite(loss.read()[0]));
}

HALOKERN_ON_EVERY_BACKEND(MemoryUse);

using AFullDevice = BackendTest;

TEST_P(AFullDevice, IsAnErrorAndTheNextCallWorks) {
  const Tensor x = of({0.5}, F32, Dims{1, 1, 1}), y = of({7, 7}, F32, Dims{1, 1, 2});
  const ConstTensorView wide(x.data(), F32, {1, 1, 30'000'000}, {0, 0, 0}, device());
  DryRun plan{.load_kernels = true};
  const InterpolateOptions smooth{.mode = InterpolationMode::Linear, .antialias = true};
  interpolate(wide, y, smooth, {.dry_run = &plan});
  ASSERT_GT(plan.scratch_bytes, 128 << 20) << "its weights must be more than the pool keeps";
  {
    const support::Memory rest(device(), support::gpu::free_bytes() - plan.scratch_bytes / 2);
    EXPECT_TRUE(throws(ErrorCode::OutOfMemory, "could not allocate scratch memory",
                       [&] { interpolate(wide, y, smooth); }));
  }
  EXPECT_TRUE(holds(y, {7, 7}));
  interpolate(x, y, {InterpolationMode::Area});
  EXPECT_TRUE(holds(y, {0.5, 0.5}));
}

INSTANTIATE_TEST_SUITE_P(On, AFullDevice, testing::Values(Target::cuda), backend_name);

// Each round has a new thread, whose tiles have no memory yet.
TEST(AFullHeap, IsAnErrorAndTheNextCallWorks) {
  const Tensor x(Device::cpu(), F32, {1, 1, 8, 8}, Values(64, 2));
  int failures = 0;
  for (bool failed = true; failed; failures += failed ? 1 : 0) {
    std::jthread([&] {
      const Tensor y(Device::cpu(), F32, {1, 1, 16, 16}, Values(256, 7));
      const std::function<void()> call = [&] { interpolate(x, y, {InterpolationMode::Bilinear}); };
      failed = throws(ErrorCode::OutOfMemory,
                      "interpolate: ", [&] { count_allocations(call, failures); });
      // The first allocation is the scratch memory. Tiles come later, when writing has begun.
      EXPECT_TRUE(failures > 0 || holds(y, Values(256, 7)));
      call();
      EXPECT_TRUE(holds(y, Values(256, 2)));
    }).join();
  }
  EXPECT_GE(failures, 2) << "the weights, and a tile";
}

}  // namespace
}  // namespace halokern::test
