// The launcher's state for each device and context, against a mock driver with several GPUs.
#include <latch>
#include <thread>

#include "tests/backend_test.h"
#include "tests/integration/mock_driver/libcuda.h"

namespace halokern::test {
namespace {

// Two launches with scratch memory between them.
void resize(int device, int owner, mock::Stream* stream = nullptr) {
  const TensorView x(mock::memory_of(owner), DType::F32, {1, 1, 8}, Device::cuda(device)),
      y(mock::memory_of(owner) + 4096, DType::F32, {1, 1, 16}, Device::cuda(device));
  interpolate(x, y, {InterpolationMode::Linear}, {.stream = stream});
}
void resize(int device) { resize(device, device); }

class MockDriver : public testing::Test {
 protected:
  static void reset(mock::Context& context) {
    context.id = 0;
    context.modules = context.launches = 0;
  }
  void SetUp() override {
    reset(first_);
    reset(second_);
  }
  void TearDown() override {
    EXPECT_EQ(mock::current_context(), nullptr);
    EXPECT_EQ(first_.allocations + second_.allocations, 0);
  }

  mock::Context &first_ = mock::primary_context(0), &second_ = mock::primary_context(1);
};

TEST_F(MockDriver, ManyThreadsLoadEachKernelOnceOnEachDevice) {
  std::latch start(8);
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      start.arrive_and_wait();
      for (int call = 0; call < 200; ++call) resize(call % 2);
      EXPECT_EQ(mock::current_context(), nullptr);
    });
  }
  callers.clear();
  for (const mock::Context* context : {&first_, &second_}) {
    EXPECT_EQ(context->modules, 2);
    EXPECT_EQ(context->launches, 8 * 200);
  }
}

// The pool may hand the same memory to another stream, so this order is all that keeps them apart.
TEST_F(MockDriver, ScratchIsTakenUsedAndFreedOnTheCallersStream) {
  std::latch start(8);
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      start.arrive_and_wait();
      for (int call = 0; call < 200; ++call) {
        mock::Stream stream;
        resize(0, 0, &stream);
        ASSERT_EQ(stream.work, "allocate launch launch free ");
      }
    });
  }
}

TEST_F(MockDriver, TheCallersContextIsUsedOnItsDeviceAndKeptOtherwise) {
  mock::Context own{.device = 0, .id = 1000};
  cuCtxPushCurrent_v2(&own);
  const TensorView x(mock::memory_of(0), DType::F32, {8}, Device::cuda(0));
  leaky_relu(x, x);
  resize(1);
  EXPECT_TRUE(
      throws(ErrorCode::DeviceMismatch, "not to memory of that device", [] { resize(1, 0); }));
  mock::Context* current = nullptr;
  cuCtxPopCurrent_v2(&current);
  EXPECT_EQ(current, &own);
  EXPECT_EQ(own.launches, 1);
  EXPECT_EQ(first_.launches, 0);
  EXPECT_EQ(second_.launches, 2);
}

TEST_F(MockDriver, AResetReloadsTheKernelsOfThatDeviceAlone) {
  resize(0);
  resize(1);
  reset(first_);
  resize(0);
  resize(1);
  EXPECT_EQ(first_.modules, 2);
  EXPECT_EQ(second_.modules, 2);
}

TEST_F(MockDriver, EachFailureIsNamedAndTheNextCallWorks) {
  EXPECT_TRUE(
      throws(ErrorCode::DeviceUnavailable, "cuda:2 has compute capability 7.0", [] { resize(2); }));
  EXPECT_TRUE(throws(ErrorCode::DeviceUnavailable, "there is no cuda:3", [] { resize(3); }));
  EXPECT_TRUE(throws(ErrorCode::DeviceMismatch, "input is declared on cuda:0", [] {
    std::array<float, 2> host{};
    const TensorView x(host.data(), {2}, Device::cuda(0));
    leaky_relu(x, x);
  }));
  first_.full = true;
  EXPECT_TRUE(throws(ErrorCode::OutOfMemory, "could not allocate scratch memory: out of memory",
                     [] { resize(0); }));
  first_.full = false;
  EXPECT_EQ(first_.launches, 0);
  resize(0);
  EXPECT_EQ(first_.launches, 2);
}

}  // namespace
}  // namespace halokern::test
