// Scratch memory and dry runs.
#include "tests/support/backend_test.h"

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

}  // namespace
}  // namespace halokern::test
