// The C entry points of the generated kernels. Their signatures are a promise, which this holds.
#include "halokern/direct/HalideRuntime.h"
#include "halokern/direct/bce.h"
#include "halokern/direct/bce_backward.h"
#include "halokern/direct/bce_logits.h"
#include "halokern/direct/bce_logits_backward.h"
#include "halokern/direct/bce_logits_target_backward.h"
#include "halokern/direct/bce_target_backward.h"
#include "halokern/direct/hardtanh.h"
#include "halokern/direct/hardtanh_backward.h"
#include "halokern/direct/leaky_relu.h"
#include "halokern/direct/leaky_relu_backward.h"
#include "halokern/direct/rrelu_backward.h"
#include "halokern/direct/rrelu_evaluation.h"
#include "halokern/direct/rrelu_training.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

using enum DType;

// A view as Halide has it, with the last axis first.
struct Buffer : halide_buffer_t {
  explicit Buffer(const TensorView& view) : halide_buffer_t{} {
    if (view.device() == Device::cpu()) {
      host = static_cast<std::uint8_t*>(view.data());
    } else {
      device = reinterpret_cast<std::uintptr_t>(view.data());
    }
    type.code = view.dtype() == BF16  ? halide_type_bfloat
                : view.dtype() == I64 ? halide_type_int
                                      : halide_type_float;
    type.bits = 8 * size_of(view.dtype());
    type.lanes = 1;
    dim = axes.data();
    for (int axis = view.rank() - 1; axis >= 0; --axis)
      axes.at(dimensions++) = {5, static_cast<int>(view.shape()[axis]),
                               static_cast<int>(view.strides()[axis])};
  }
  Buffer(const Buffer&) = delete;
  operator const halide_buffer_t*() const { return this; }

  std::array<halide_dimension_t, 4> axes;
};

#define ON_DEVICE(name) \
  (GetParam() == Target::cuda ? halokern_##name##_cuda : halokern_##name##_cpu)

class Direct : public BackendTest {
 protected:
  Tensor any(DType type, double low = -2, double high = 2) {
    return random(type, kShape, low, high, one_of(kLayouts));
  }
  // Each takes an output. The entry point must write what the C++ function does.
  template <class Entry, class Wrapper>
  testing::AssertionResult agree(DType type, Entry entry, Wrapper wrapper) {
    const Tensor ours = any(type), theirs = any(type);
    if (entry(Buffer(ours)) != 0) return testing::AssertionFailure() << halokern_last_error();
    wrapper(theirs);
    return same_bits(ours.read(), theirs.read());
  }

  const Dims kShape = {3, 5, 37};
};

using Out = const Buffer&;
using View = const TensorView&;

TEST_P(Direct, ActivationsAgreeWithTheWrapper) {
  const Tensor x = any(F16), g = any(F16), wide = any(F64), other = any(BF16);
  const Buffer xs(x), gs(g);
  EXPECT_TRUE(agree(
      F16, [&](Out y) { return ON_DEVICE(leaky_relu_f16)(nullptr, xs, 0.1F, y); },
      [&](View y) { leaky_relu(x, y, {0.1}); }));
  EXPECT_TRUE(agree(
      F16, [&](Out dx) { return ON_DEVICE(leaky_relu_backward_f16)(nullptr, xs, gs, 0.1F, dx); },
      [&](View dx) { leaky_relu_backward(g, x, dx, {0.1}); }));
  EXPECT_TRUE(agree(
      F64, [&](Out y) { return ON_DEVICE(hardtanh_f64)(nullptr, Buffer(wide), -0.3, 1.1, y); },
      [&](View y) { hardtanh(wide, y, {-0.3, 1.1}); }));
  EXPECT_TRUE(agree(
      F16, [&](Out dx) { return ON_DEVICE(hardtanh_backward_f16)(nullptr, xs, gs, -1, 1, dx); },
      [&](View dx) { hardtanh_backward(g, x, dx); }));
  EXPECT_TRUE(agree(
      F16, [&](Out dx) { return ON_DEVICE(rrelu_backward_f16)(nullptr, xs, gs, dx); },
      [&](View dx) { rrelu_backward(g, x, x, dx, {.training = true}); }));

  const Tensor y = any(BF16), state = of({7, 9}, I64);
  const Buffer in(other), out(y), words(state);
  EXPECT_TRUE(agree(
      BF16,
      [&](Out noise) { return ON_DEVICE(rrelu_evaluation_bf16)(nullptr, in, 0.25F, out, noise); },
      [&](View noise) { rrelu(other, y, noise, {0.25, 0.25}); }));
  for (const bool from_state : {false, true}) {
    EXPECT_TRUE(agree(
        BF16,
        [&](Out noise) {
          return ON_DEVICE(rrelu_training_bf16)(nullptr, in, 0.1F, 0.4F, 11, 1, 37, 185,
                                                from_state ? 0 : 7, 9,
                                                from_state ? &words : nullptr, out, noise);
        },
        [&](View noise) { rrelu(other, y, noise, {0.1, 0.4, true, 7, 9, 11}); }));
  }
}

TEST_P(Direct, LossesAgreeWithTheWrapper) {
  const Tensor x = any(F16, 0, 1), t = any(F32, 0, 1), w = any(F32), g = any(F32);
  const Buffer xs(x), ts(t), ws(w), gs(g);
  constexpr Reduction kNone = Reduction::None;
  EXPECT_TRUE(agree(
      F32, [&](Out y) { return ON_DEVICE(bce_f16_f32)(nullptr, xs, ts, nullptr, y); },
      [&](View y) { binary_cross_entropy(x, t, y, {kNone}); }));
  EXPECT_TRUE(agree(
      F16, [&](Out y) { return ON_DEVICE(bce_backward_f16_f32)(nullptr, xs, ts, ws, gs, 1, y); },
      [&](View y) { binary_cross_entropy_backward(g, x, t, y, {kNone, w}); }));
  EXPECT_TRUE(agree(
      F32,
      [&](Out y) { return ON_DEVICE(bce_target_backward_f16_f32)(nullptr, xs, ts, ws, gs, 1, y); },
      [&](View y) { binary_cross_entropy_target_backward(g, x, t, y, {kNone, w}); }));
  EXPECT_TRUE(agree(
      F32, [&](Out y) { return ON_DEVICE(bce_logits_f16_f32)(nullptr, xs, ts, nullptr, ws, y); },
      [&](View y) { binary_cross_entropy_with_logits(x, t, y, {kNone, {}, w}); }));
  EXPECT_TRUE(agree(
      F16,
      [&](Out y) {
        return ON_DEVICE(bce_logits_backward_f16_f32)(nullptr, xs, ts, ws, nullptr, gs, 1, y);
      },
      [&](View y) { binary_cross_entropy_with_logits_backward(g, x, t, y, {kNone, w}); }));
  EXPECT_TRUE(agree(
      F32,
      [&](Out y) {
        return ON_DEVICE(bce_logits_target_backward_f16_f32)(nullptr, xs, ts, ws, ts, gs, 1, y);
      },
      [&](View y) {
        binary_cross_entropy_with_logits_target_backward(g, x, t, y, {kNone, w, t});
      }));
}

TEST_P(Direct, BadBuffersAreNamedAndNothingIsWritten) {
  const Tensor x = of({-2, 2}), y = of({7, 7});
  auto error_after = [&](const std::function<void(Buffer&)>& spoil) {
    Buffer output(y);
    spoil(output);
    const int status = ON_DEVICE(leaky_relu_f32)(nullptr, Buffer(x), 0.5F, output);
    const std::string error = status != 0 ? halokern_last_error() : "";
    return error.substr(error.find(' ') + 1);
  };
  EXPECT_EQ(error_after([](Buffer& b) { b.type.bits = 64; }), "output must be float32");
  EXPECT_EQ(error_after([](Buffer& b) { b.dimensions = 4; }),
            "output may have 0 to 3 dimensions, got 4");
  EXPECT_EQ(error_after([](Buffer& b) { b.dim = nullptr; }), "output has a null dim");
  EXPECT_EQ(error_after([](Buffer& b) { b.dim[0].extent = -1; }), "output has a negative extent");
  EXPECT_EQ(error_after([](Buffer& b) { b.dim[0].extent = 1; }),
            "output must have the shape of input, [2], got [1]");
  EXPECT_EQ(error_after([](Buffer& b) { b.dim[0].min = 0; }),
            "output must have the mins of input, [5], got [0]");
  EXPECT_EQ(error_after([](Buffer& b) { b.dim[0].stride = INT32_MIN; }),
            "output may have 1000000000 elements, and span 2000000000");
  EXPECT_TRUE(error_after([](Buffer& b) { b.dim[0].stride = 0; }).starts_with("output overlaps"));
  EXPECT_EQ(error_after([](Buffer& b) { b.host = nullptr, b.device = 0; }),
            "output has a null pointer");
  EXPECT_NE(ON_DEVICE(leaky_relu_f32)(nullptr, nullptr, 0.5F, Buffer(y)), 0);
  EXPECT_TRUE(holds(y, {7, 7}));

  EXPECT_EQ(error_after([](Buffer&) {}), "");
  EXPECT_TRUE(holds(y, {-1, 2}));
}

TEST_P(Direct, ScalarsAndEmptyBuffersAreValid) {
  const Tensor scalar = of({-2}, F32, Dims{}), nothing = empty(F32, {0, 3});
  EXPECT_EQ(ON_DEVICE(leaky_relu_f32)(nullptr, Buffer(scalar), 0.5F, Buffer(scalar)), 0);
  EXPECT_TRUE(holds(scalar, {-1}));
  EXPECT_EQ(ON_DEVICE(leaky_relu_f32)(nullptr, Buffer(nothing), 0.5F, Buffer(nothing)), 0);
}

TEST_P(Direct, TheContextGivesThePoolOrTheStream) {
  const Tensor x = of(Values(1 << 18, -2));
  int pool_calls = 0;
  halokern_context context{};
  context.pool = &pool_calls;
  context.parallel_for = [](void* pool, int count, void (*task)(void*, int), void* closure) {
    ++*static_cast<int*>(pool);
    while (count > 0) task(closure, --count);
  };
  auto call = [&](void* stream) {
    context.stream = stream;
    EXPECT_EQ(ON_DEVICE(leaky_relu_f32)(&context, Buffer(x), 0.5F, Buffer(x)), 0);
  };
  if (GetParam() == Target::cuda) {
    const support::Graph graph(call);
    EXPECT_TRUE(holds(x, Values(1 << 18, -2))) << "capturing runs nothing";
    graph.replay();
  } else {
    call(nullptr);
    EXPECT_EQ(pool_calls, 1);
  }
  EXPECT_TRUE(holds(x, Values(1 << 18, -1)));
}

INSTANTIATE_TEST_SUITE_P(On, Direct, testing::Values(Target::baseline, Target::cuda), backend_name);

}  // namespace
}  // namespace halokern::test
