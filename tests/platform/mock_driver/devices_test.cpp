// The launcher's state for each device and context, against a mock driver with several GPUs.
#include <sys/mman.h>

#include <latch>
#include <thread>

#include "runtime/cuda/device.h"
#include "tests/platform/mock_driver/libcuda.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

// Two launches with scratch memory between them.
void resize(int device, int owner, mock::Stream* stream = nullptr) {
  detail::Overrides overrides;
  overrides.plan = "direct";  // which has a table, whatever the rates would choose
  const detail::ScopedOverrides scope(overrides);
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
  EXPECT_TRUE(throws(ErrorCode::DeviceUnavailable, "there is no cuda:5", [] { resize(5); }));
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

TEST_F(MockDriver, ADeviceWithoutPoolsWaitsBeforeItFrees) {
  mock::Stream stream;
  resize(3, 3, &stream);
  EXPECT_EQ(stream.work, "launch launch wait ");
  EXPECT_EQ(mock::primary_context(3).allocations, 0);
  stream.is_capturing = true;
  EXPECT_TRUE(
      throws(ErrorCode::InvalidArgument, "no memory pools", [&] { resize(3, 3, &stream); }));
}

TEST_F(MockDriver, AllContextsOfADeviceShareOnePool) {
  for (unsigned long long id = 2000; id < 2010; ++id) {
    mock::Context own{.device = 0, .id = id}, *popped = nullptr;
    cuCtxPushCurrent_v2(&own);
    resize(0);
    cuCtxPopCurrent_v2(&popped);
    reset(first_);
    resize(0);
  }
  EXPECT_EQ(first_.pools, 1);
}

bool is_accepted(void* data, int device, mock::Stream* stream = nullptr) {
  const TensorView x(data, DType::F32, {2}, Device::cuda(device));
  return !throws(ErrorCode::DeviceMismatch, "", [&] { relu(x, x, {}, {.stream = stream}); });
}

TEST_F(MockDriver, ACaptureTakesAGraphsMemoryButNotTheHosts) {
  std::array<float, 2> host{};
  void* reserved = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mock::Stream capture{.work = "", .is_capturing = true};
  EXPECT_TRUE(is_accepted(reserved, 0, &capture));
  EXPECT_FALSE(is_accepted(reserved, 0));
  EXPECT_FALSE(is_accepted(host.data(), 0, &capture));
  munmap(reserved, 4096);
}

TEST_F(MockDriver, PeerAndPageableMemoryAreTakenWhereKernelsCanReachThem) {
  std::array<float, 2> host{};
  EXPECT_FALSE(is_accepted(mock::memory_of(1), 0));
  first_.reaches_peers = true;
  EXPECT_TRUE(is_accepted(mock::memory_of(1), 0));
  first_.reaches_peers = false;
  EXPECT_TRUE(is_accepted(host.data(), 4));
  EXPECT_FALSE(is_accepted(reinterpret_cast<void*>(16), 4));
}

TEST_F(MockDriver, ManagedMemoryFromDlpackIsOnTheCurrentDevice) {
  constexpr int kManaged = 13;
  EXPECT_EQ(detail::device_from_dlpack(kManaged, 0), Device::cuda(0));
  mock::Context own{.device = 1, .id = 3000}, *popped = nullptr;
  cuCtxPushCurrent_v2(&own);
  EXPECT_EQ(detail::device_from_dlpack(kManaged, 0), Device::cuda(1));
  cuCtxPopCurrent_v2(&popped);
}

TEST_F(MockDriver, ACallLoadsNothingAfterItsDryRun) {
  const TensorView x(mock::memory_of(0), DType::F32, {8}, Device::cuda(0));
  DryRun ahead{.load_kernels = true};
  silu(x, x, {}, {.dry_run = &ahead});
  EXPECT_EQ(first_.modules, 1);
  silu(x, x);
  EXPECT_EQ(first_.modules, 1);
}

TEST_F(MockDriver, ACardGetsTheNewestMachineCodeThatItRunsAndElsePtx) {
  auto image = [](char card) { return std::string(mock::kElf) + card; };
  const std::array images = {image(75), image(80), image(86), image(89)};
  std::array<detail::MachineCode, 5> list{};
  for (size_t i = 0; i < images.size(); ++i) list[i] = {images[i].back(), images[i].c_str()};
  // The two lengths, and then a DEFLATE block that is stored as it is.
  const char* ptx = "\x08\0\0\0\x0d\0\0\0\x01\x08\0\xf7\xff.version";
  auto loaded_on = [&](mock::Context& context) {
    reset(context);
    detail::cuda::Scope(context.device, nullptr).load({ptx, "kernel", list.data()});
    EXPECT_EQ(context.modules, 1);
    return context.assembled_for.load();
  };
  EXPECT_EQ(loaded_on(second_), 86);
  EXPECT_EQ(loaded_on(first_), 0);
  second_.refuses_machine_code = true;
  EXPECT_EQ(loaded_on(second_), 0);
  second_.refuses_machine_code = false;
}

TEST_F(MockDriver, OnlyAKernelThatWaitsMayStartEarly) {
  resize(0);
  resize(1);
  EXPECT_TRUE(first_.started_early);
  EXPECT_TRUE(first_.waits || first_.assembled_for != 0);  // machine code comes from that text
  EXPECT_FALSE(second_.waits || second_.started_early);
}

TEST_F(MockDriver, ACallAfterForkIsAnError) {
  resize(0);
  EXPECT_EXIT(_exit(throws(ErrorCode::DeviceUnavailable, "forked", [] { resize(0); }) ? 0 : 1),
              testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace halokern::test
