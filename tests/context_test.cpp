// Scratch memory, dry runs and threads.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <thread>

#include "tests/backend_test.h"

namespace halokern::test {
namespace {

class Scratch : public BackendTest {
 protected:
  // Calls that need scratch memory, and their results.
  Values run(const Tensor& x, const Context& context) {
    const Tensor y = empty(DType::F32, {2, 3, 50, 31}), loss = empty(DType::F32, {});
    interpolate(x, y, {InterpolationMode::Bicubic, false, true}, context);
    binary_cross_entropy(x, x, loss, {}, context);
    Values results = y.read();
    results.push_back(loss.read()[0]);
    return results;
  }
  Tensor input(Layout layout = Layout::Contiguous) {
    return random(DType::F32, {2, 3, 120, 96}, 0, 1, layout);
  }
};

TEST_P(Scratch, ADryRunFromShapesAloneCoversEveryAlignment) {
  DryRun plan{.load_kernels = true};
  auto shaped = [&](const Dims& shape) { return TensorView(nullptr, DType::F32, shape, device()); };
  const TensorView x = shaped({2, 3, 120, 96});
  interpolate(x, shaped({2, 3, 50, 31}), {InterpolationMode::Bicubic, false, true},
              {.dry_run = &plan});
  binary_cross_entropy(x, x, shaped({}), {}, {.dry_run = &plan});
  ASSERT_GT(plan.scratch_bytes, 0);

  const support::Memory memory(device(), plan.scratch_bytes, /*at_end=*/true);
  for (const Layout layout : {Layout::Contiguous, Layout::Misaligned}) {
    const Tensor data = input(layout);
    EXPECT_TRUE(same_bits(run(data, {.scratch = {memory.data(), memory.size()}}), run(data, {})));
  }
}

TEST_P(Scratch, ADryRunWritesNothing) {
  DryRun plan{.load_kernels = true};
  const Tensor x = of({-1, 2});
  leaky_relu(x, x, {}, {.dry_run = &plan});
  EXPECT_TRUE(holds(x, {-1, 2}));
  EXPECT_EQ(plan.scratch_bytes, 0);
}

TEST_P(Scratch, TheCallerMayAllocateIt) {
  std::vector<support::Memory> blocks;
  const Context context{
      .allocate = [&](size_t bytes) { return blocks.emplace_back(device(), bytes).data(); }};
  const Tensor x = input();
  EXPECT_TRUE(same_bits(run(x, context), run(x, {})));
  EXPECT_EQ(blocks.size(), 2);
}

TEST_P(Scratch, TooLittleIsAnErrorAndTheNextCallWorks) {
  const Tensor x = input();
  const Values expected = run(x, {});
  const support::Memory memory(device(), 1 << 20);
  EXPECT_TRUE(throws(ErrorCode::ScratchTooSmall, "got 16",
                     [&] { run(x, {.scratch = {memory.data(), 16}}); }));
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "aligned",
                     [&] { run(x, {.scratch = {memory.data() + 4, 1 << 19}}); }));
  EXPECT_TRUE(throws(ErrorCode::OutOfMemory, "could not allocate",
                     [&] { run(x, {.allocate = [](size_t) { return nullptr; }}); }));
  EXPECT_TRUE(same_bits(run(x, {}), expected));
}

HALOKERN_ON_EVERY_BACKEND(Scratch);

// Halves a large tensor of -2, and says whether all became -1.
bool halves_correctly(const Context& context) {
  std::vector<float> data(1 << 19, -2);
  const TensorView view(data.data(), {1 << 19});
  leaky_relu(view, view, {0.5}, context);
  return std::ranges::count(data, -1.0F) == std::ssize(data);
}

TEST(Threads, TheCallersPoolGetsLargeTensorsOnly) {
  int calls = 0;
  const Context context{.parallel_for = [&](int count, const std::function<void(int)>& task) {
    ++calls;
    while (count > 0) task(--count);
  }};
  std::vector<float> small(4096);
  leaky_relu(TensorView(small.data(), {4096}), TensorView(small.data(), {4096}), {}, context);
  EXPECT_EQ(calls, 0);
  EXPECT_TRUE(halves_correctly(context));
  EXPECT_EQ(calls, 1);
}

TEST(Threads, AnExceptionFromTheCallersPoolReachesTheCaller) {
  const Context context{
      .parallel_for = [](int, const std::function<void(int)>&) { throw std::logic_error("full"); }};
  EXPECT_THROW(halves_correctly(context), std::logic_error);
}

TEST(Threads, ManyCallersShareTheDefaultPool) {
  std::atomic<int> correct = 0;
  {
    std::vector<std::jthread> callers;
    callers.reserve(6);
    for (int i = 0; i < 6; ++i) {
      callers.emplace_back([&, i] {
        for (int call = 0; call < 10; ++call) correct += halves_correctly({.threads = i}) ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(correct, 60);
}

TEST(Threads, WorkersRoundAsTheCallerDoes) {
  const Dims shape = {1 << 20};
  const Tensor x(Device::cpu(), DType::F32, shape, Values(1 << 20, -1.0 / 3)),
      y(Device::cpu(), DType::F32, shape);
  leaky_relu(x, y, {0.1}, {.threads = 4});
  for (const int mode : {FE_UPWARD, FE_DOWNWARD}) {
    std::fesetround(mode);
    leaky_relu(x, y, {0.1}, {.threads = 4});
    std::fesetround(FE_TONEAREST);
    const Values values = y.read();
    EXPECT_EQ(std::ranges::count(values, values[0]), std::ssize(values));
  }
}

TEST(Threads, CallsWorkAfterFork) {
  ASSERT_TRUE(halves_correctly({.threads = 3}));
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(halves_correctly({.threads = 3}) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace halokern::test
