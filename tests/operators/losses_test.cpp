#include "tests/reference/losses.h"

#include <cmath>

#include "kernels/losses.h"
#include "runtime/core/text.h"
#include "tests/operators/pointwise_test.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

namespace kernels = detail::kernels;
using detail::Types;
using enum DType;

constexpr std::array<Types, 8> kTypes = {{{F16, F16, F16},
                                          {BF16, BF16, BF16},
                                          {F32, F32, F32},
                                          {F64, F64, F64},
                                          {F16, F32, F32},
                                          {BF16, F32, F32},
                                          {F16, F16, F32},
                                          {BF16, BF16, F32}}};

// One call of either loss, through one interface.
struct Problem {
  bool logits;
  Tensor x, t;
  Reduction reduction;
  std::optional<Tensor> weight = {}, pos_weight = {};

  BceOptions plain() const { return {reduction, weight}; }
  BceWithLogitsOptions with_logits() const { return {reduction, weight, pos_weight}; }
  Dims loss_shape() const { return reduction == Reduction::None ? x.shape() : Dims{}; }

  void forward(const Tensor& loss) const {
    logits ? binary_cross_entropy_with_logits(x, t, loss, with_logits())
           : binary_cross_entropy(x, t, loss, plain());
  }
  void backward(const Tensor& g, const Tensor& dx) const {
    logits ? binary_cross_entropy_with_logits_backward(g, x, t, dx, with_logits())
           : binary_cross_entropy_backward(g, x, t, dx, plain());
  }
  void target_backward(const Tensor& g, const Tensor& dt) const {
    logits ? binary_cross_entropy_with_logits_target_backward(g, x, t, dt, with_logits())
           : binary_cross_entropy_target_backward(g, x, t, dt, plain());
  }
};

Values broadcast(const std::optional<Tensor>& tensor, const Dims& shape) {
  Values result(support::element_count(shape), 1);
  if (!tensor) return result;
  const Values values = tensor->read();
  for (size_t i = 0; i < result.size(); ++i) {
    int64_t rest = static_cast<int64_t>(i), index = 0, stride = 1;
    for (int back = 1; back <= tensor->rank(); ++back) {
      const int64_t size = tensor->shape()[tensor->rank() - back];
      index += rest % shape[shape.size() - back] % size * stride;
      rest /= shape[shape.size() - back];
      stride *= size;
    }
    result[i] = values[index];
  }
  return result;
}

class Losses : public BackendTest {
 protected:
  void check(const Problem& p, DType loss_type, Layout layout) {
    const DType type = p.x.dtype();
    const Tensor g = random(loss_type, p.loss_shape(), -2, 2, layout);
    const Values xs = p.x.read(), ts = p.t.read(), gs = broadcast(g, p.x.shape());
    const Values ws = broadcast(p.weight, p.x.shape()), ps = broadcast(p.pos_weight, p.x.shape());
    const double scale = p.reduction == Reduction::Mean ? 1 / static_cast<double>(xs.size()) : 1;

    std::vector<reference::LossResult> results;
    reference::LossSum sum;
    for (size_t i = 0; i < xs.size(); ++i) {
      results.push_back((p.logits ? reference::bce_with_logits : reference::bce)(
          type, {xs[i], ts[i], ws[i], ps[i], gs[i] * scale}));
      sum.add(results.back().loss.value);
    }

    const Tensor loss = empty(loss_type, p.loss_shape(), layout);
    const Tensor dx = empty(type, p.x.shape(), layout),
                 dt = empty(p.t.dtype(), p.x.shape(), layout);
    p.forward(loss);
    p.backward(g, dx);
    p.target_backward(g, dt);
    ASSERT_TRUE(matches(loss, p.reduction == Reduction::None
                                  ? each(p.x, [&](int64_t i) { return results[i].loss; })
                                  : std::vector{sum.total(type, scale)}));
    ASSERT_TRUE(matches(dx, each(p.x, [&](int64_t i) { return results[i].input_gradient; })));
    ASSERT_TRUE(matches(dt, each(p.x, [&](int64_t i) { return results[i].target_gradient; })));
  }

  Problem draw(bool logits, const Types& types, const Dims& shape, Reduction reduction,
               Layout layout, bool weighted) {
    Problem p{logits, random(types[0], shape, logits ? -9 : 0, logits ? 9 : 1, layout),
              random(types[1], shape, 0, 1, layout), reduction};
    auto factor = [&] {
      Dims dims;
      for (auto axis = static_cast<int>(between(0, shape.size())); axis < shape.size(); ++axis) {
        dims.push_back(between(0, 2) == 0 ? 1 : shape[axis]);
      }
      return random(types[1], dims, 0.25, 3, one_of(kLayouts));
    };
    const int64_t which = weighted ? between(1, logits ? 3 : 1) : 0;
    if ((which & 1) != 0) p.weight = factor();
    if ((which & 2) != 0) p.pos_weight = factor();
    return p;
  }

  void check_types(const Types& types) {
    for (const Dims& shape : pointwise_shapes()) {
      for (const bool logits : {false, true}) {
        const Reduction reduction = one_of(kReductions);
        const bool weighted = between(0, 2) == 0;
        const Layout layout = between(0, 1) == 0 ? Layout::Contiguous : one_of(kLayouts);
        SCOPED_TRACE(detail::concat(types[0], " ", types[1], " ", types[2], " ", shape, " logits ",
                                    logits, " reduction ", static_cast<int>(reduction),
                                    " weighted ", weighted, " layout ", static_cast<int>(layout)));
        ASSERT_NO_FATAL_FAILURE(
            check(draw(logits, types, shape, reduction, layout, weighted), types[2], layout));
      }
    }
    // Each form, whatever was drawn above.
    for (int bits = 0; bits < 32; ++bits) {
      const Layout layout = (bits & 1) != 0 ? Layout::EveryOther : Layout::Contiguous;
      const Problem p =
          draw((bits & 2) != 0, types, {(bits & 16) != 0 ? 4 : 3, 336},
               (bits & 4) != 0 ? Reduction::Mean : Reduction::None, layout, (bits & 8) != 0);
      ASSERT_NO_FATAL_FAILURE(check(p, types[2], layout));
      if (!p.logits)
        binary_cross_entropy(p.x, p.t, empty(types[2], p.loss_shape()), {p.reduction, {}, true});
    }
  }
};

TEST_P(Losses, EveryKernelMatchesTheReference) {
  cover({&kernels::bce, &kernels::bce_sum, &kernels::bce_backward, &kernels::bce_target_backward,
         &kernels::bce_out_of_range, &kernels::bce_logits, &kernels::bce_logits_sum,
         &kernels::bce_logits_backward, &kernels::bce_logits_target_backward, &kernels::sum},
        [&](const auto& forced) {
          for (const Types& types : kTypes) {
            const bool wanted =
                !forced || forced->types[0] == types[0] || forced->types[2] == types[2];
            if (wanted && !HasFailure()) check_types(types);
          }
          check(draw(false, kTypes[2], {20011}, Reduction::Sum, Layout::Contiguous, false), F32,
                Layout::Contiguous);
          check(draw(false, kTypes[3], {20011}, Reduction::Sum, Layout::Contiguous, false), F64,
                Layout::Contiguous);
        });
}

TEST_P(Losses, EveryInputOfThe16BitTypesAndEveryExponentOfTheOthers) {
  for (const Types& types : {kTypes[0], kTypes[1], kTypes[2], kTypes[3], kTypes[4]}) {
    Values ts = support::random_values(generator(), types[1], 65536, 0, 1);
    for (double& t : ts) t = t < 0.25 ? 0 : t > 0.75 ? 1 : t;
    for (const bool logits : {false, true}) {
      SCOPED_TRACE(detail::concat(types[0], " logits ", logits));
      check({logits, of(sweep_of(types[0]), types[0]), of(ts, types[1]), Reduction::None}, types[2],
            Layout::Contiguous);
    }
  }
}

TEST_P(Losses, ValuesDoNotDependOnTheLayout) {
  for (const bool logits : {false, true}) {
    const Problem dense =
        draw(logits, kTypes[2], {4099}, Reduction::None, Layout::Contiguous, false);
    const Problem strided{logits, Tensor(device(), F32, {4099}, dense.x.read(), Layout::Reversed),
                          dense.t, Reduction::None};
    const Tensor a = empty(F32, {4099}), b = empty(F32, {4099}), g = random(F32, {4099}, -1, 1);
    dense.forward(a);
    strided.forward(b);
    EXPECT_TRUE(same_bits(a.read(), b.read()));
    dense.backward(g, a);
    strided.backward(g, b);
    EXPECT_TRUE(same_bits(a.read(), b.read()));
  }
}

TEST_P(Losses, GradientsMayOverwriteTheirInputs) {
  const Problem p = draw(true, kTypes[0], {1029}, Reduction::Sum, Layout::Contiguous, true);
  const Tensor g = of({1.5}, F16, Dims{}), dx = empty(F16, {1029});
  p.backward(g, dx);
  p.backward(g, p.x);
  EXPECT_TRUE(same_bits(p.x.read(), dx.read()));
}

TEST_P(Losses, TheErrorOfASumDoesNotGrowWithItsLength) {
  const Tensor x = of({0.3}), t = of({0.9}), loss = empty(F32, {});
  const double term = reference::bce(F32, {0.3F, 0.9F}).loss.value;
  const Dims shape = {40'000'003};  // three levels of partial sums
  binary_cross_entropy(ConstTensorView(x.data(), F32, shape, Dims{0}, device()),
                       ConstTensorView(t.data(), F32, shape, Dims{0}, device()), loss);
  EXPECT_TRUE(holds(loss, {term}, 16 * 0x1p-23 * term));
}

TEST_P(Losses, SumsHaveTheSameBitsWithAnyThreads) {
  const Problem p = draw(true, kTypes[2], {300007}, Reduction::Mean, Layout::Contiguous, false);
  const Tensor first = empty(F32, {}), again = empty(F32, {});
  p.forward(first);
  for (const int threads : {1, 2, 3, 7}) {
    binary_cross_entropy_with_logits(p.x, p.t, again, {}, {.threads = threads});
    EXPECT_TRUE(same_bits(first.read(), again.read()));
  }
}

TEST_P(Losses, GradientsAgreeWithFiniteDifferences) {
  for (const bool logits : {false, true}) {
    Problem p{logits, of({0.2, 0.55, 0.9}, F64), of({0.1, 0.5, 0.8}, F64), Reduction::Mean,
              of({2, 1, 0.5}, F64)};
    if (logits) p.pos_weight = of({3}, F64);
    const Tensor loss = empty(F64, {}), one = of({1}, F64, Dims{}), gradient = empty(F64, {3});
    for (const Tensor* moved : {&p.x, &p.t}) {
      const Values at = moved->read();
      Values slopes(3);
      for (int step = 0; step < 6; ++step) {
        const double shift = step % 2 == 0 ? 1e-6 : -1e-6;
        Values shifted = at;
        shifted[step / 2] += shift;
        moved->write(shifted);
        p.forward(loss);
        slopes[step / 2] += loss.read()[0] / (2 * shift);
      }
      moved->write(at);
      moved == &p.x ? p.backward(one, gradient) : p.target_backward(one, gradient);
      EXPECT_TRUE(holds(gradient, slopes, 1e-8));
    }
  }
}

TEST_P(Losses, ProbabilityEdgeCases) {
  const BceOptions none{Reduction::None};
  const Tensor four = empty(F32, {4}), two = empty(F32, {2}), halves = empty(F16, {2}),
               half = empty(F16, {});
  binary_cross_entropy(of({0, 1, 0, 1}), of({0, 1, 1, 0}), four, none);
  EXPECT_TRUE(holds(four, {0, 0, 100, 100}));
  binary_cross_entropy_backward(of({1, 1}, F16), of({0, 1}, F16), of({0, 1}, F16), halves, none);
  EXPECT_TRUE(holds(halves, {0, 0}));

  const Tensor outside = of({0.5, 1.5}), ones = of({1, 1});
  binary_cross_entropy(outside, ones, two, none);
  EXPECT_TRUE(holds(two, {0.693147, NAN}, 1e-6));
  binary_cross_entropy_backward(ones, outside, ones, two, none);
  EXPECT_TRUE(holds(two, {-2, NAN}, 1e-6));
  two.write({7, 7});
  EXPECT_TRUE(throws(ErrorCode::OutOfRange, "between 0 and 1", [&] {
    binary_cross_entropy(outside, ones, two, {Reduction::None, {}, true});
  }));
  EXPECT_TRUE(holds(two, {7, 7}));

  binary_cross_entropy(of(Values(131072, 0.5), F16), of(Values(131072, 1), F16), half);
  EXPECT_TRUE(holds(half, {0.693359375}));
}

TEST_P(Losses, LogitEdgeCases) {
  const Tensor zeros = of(Values(131072, 0), F16), ones = of(Values(131072, 1)),
               sum = empty(F32, {});
  binary_cross_entropy_with_logits(zeros, ones, sum, {Reduction::Sum});
  EXPECT_TRUE(holds(sum, {90852.2}, 0.1));
  binary_cross_entropy_with_logits_backward(of({65536}, F32, Dims{}), zeros, ones, zeros,
                                            {Reduction::Sum});
  EXPECT_TRUE(holds(zeros, Values(131072, -32768)));

  const BceWithLogitsOptions none{Reduction::None};
  const Tensor three = empty(F32, {3}), two = empty(F32, {2}), large = of({-150, 150, -150}),
               t = of({1, 1, 0});
  binary_cross_entropy_with_logits(large, t, three, none);
  EXPECT_TRUE(holds(three, {150, 0, 0}));
  binary_cross_entropy_with_logits_backward(of({1, 1, 1}), large, t, three, none);
  EXPECT_TRUE(holds(three, {-1, 0, 0}));
  binary_cross_entropy_with_logits(of({-INFINITY, INFINITY, -INFINITY}), of({0, 1, 1}), three,
                                   none);
  EXPECT_TRUE(holds(three, {0, 0, INFINITY}));
  binary_cross_entropy_with_logits_backward(of({1}, F32, Dims{}), of({0, 0}), of({0, 1}), two,
                                            {Reduction::Sum});
  EXPECT_TRUE(holds(two, {0.5, -0.5}));
}

TEST_P(Losses, BadArgumentsAreNamed) {
  const Tensor x = of({0.5, 0.5}), scalar = empty(F32, {}), three = of({1, 1, 1});
  EXPECT_TRUE(
      throws(ErrorCode::ShapeMismatch, "target", [&] { binary_cross_entropy(x, three, scalar); }));
  EXPECT_TRUE(throws(ErrorCode::ShapeMismatch, "rank 0",
                     [&] { binary_cross_entropy(x, x, empty(F32, {1})); }));
  EXPECT_TRUE(throws(ErrorCode::ShapeMismatch, "pos_weight must broadcast", [&] {
    binary_cross_entropy_with_logits(x, x, scalar, {.pos_weight = three});
  }));
  EXPECT_TRUE(throws(ErrorCode::TypeMismatch, "target",
                     [&] { binary_cross_entropy(x, of({1, 1}, F16), scalar); }));
  EXPECT_TRUE(throws(ErrorCode::TypeMismatch, "loss",
                     [&] { binary_cross_entropy(of({1, 1}, F16), x, empty(F16, {})); }));
  EXPECT_TRUE(throws(ErrorCode::Overlap, "loss overlaps input",
                     [&] { binary_cross_entropy(x, x, TensorView(x.data(), F32, {}, device())); }));
}

HALOKERN_ON_EVERY_BACKEND(Losses);

}  // namespace
}  // namespace halokern::test
