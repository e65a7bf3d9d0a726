// Every function of the API: its operands, the rules for its options, and its reference.
// The manifest's activations join by themselves. To add another operator, describe it here and list
// it in try_any_function.
#include <algorithm>
#include <cmath>

#include "halokern/halokern.h"
#include "runtime/operators/activations/list.h"
#include "tests/operators/property/trial.h"
#include "tests/reference/activations.h"
#include "tests/reference/losses.h"

namespace halokern::property {
namespace {

using enum ErrorCode;

// Calls function(grad_output, saved, grad_input, context). The formula takes (type, x, g).
template <class Function, class Formula>
void gradient(Trial& t, const std::string& name, Function function, Formula formula) {
  const DType type = t.float_type();
  const Dims shape = t.any_shape();
  const Operand g = t.input(type, shape), x = t.input(type, shape), dx = t.output(type, shape);
  if (!t.call([&](const Context& context) { function(g, x, dx, context); })) return;
  t.expect_each(name, dx, [&](int64_t i) { return formula(type, x.values[i], g.values[i]); });
}

enum class Pass { Forward, Backward, FromResult };
Pass any_pass(Trial& t) { return t.one_of({Pass::Forward, Pass::Backward, Pass::FromResult}); }

// Any activation of the manifest, in any of its forms.
void try_activation(Trial& t) {
  const detail::Activation& f =
      detail::kActivations.at(t.between(0, detail::kActivations.size() - 1));
  const reference::Activation& expected = reference::activation_named(f.name);
  detail::OptionValues o = f.defaults;
  for (int i = 0; i < f.option_count; ++i) o[i] = t.scalar(o[i]);
  const std::string name(f.name);
  if (name == "hardtanh") t.require(o[0] <= o[1], InvalidArgument);

  const Pass pass = any_pass(t);
  if (pass == Pass::FromResult && f.backward_from_result != nullptr) {
    t.require(name == "hardtanh" || f.option_count == 0 || o[0] >= 0, InvalidArgument);
    return gradient(
        t, name + ", gradient",
        [&](const auto& g, const auto& y, const auto& dx, const Context& c) {
          f.backward_from_result(o, c, g, y, dx);
        },
        [&](DType type, double y, double g) {
          return expected.gradient_from_result({type, y, g, o});
        });
  }
  if (pass != Pass::Forward) {
    return gradient(
        t, name + ", gradient",
        [&](const auto& g, const auto& x, const auto& dx, const Context& c) {
          f.backward(o, c, g, x, dx);
        },
        [&](DType type, double x, double g) { return expected.gradient({type, x, g, o}); });
  }

  // The mask has every bit set, so the gradient from it passes unchanged.
  enum Form { Plain, WithMask, FromMask };
  const Form form = f.with_mask != nullptr ? t.one_of({Plain, WithMask, FromMask}) : Plain;
  const DType type = t.float_type();
  const Dims shape = t.any_shape();
  const Operand x = t.input(type, shape, {-9, 9}), y = t.output(type, shape);
  const bool ran = t.call([&](const Context& context) {
    if (form == Plain) return f.forward(o, context, x, y);
    const MaskView mask = t.full_mask_for(x);
    form == WithMask ? f.with_mask(o, context, x, y, mask)
                     : f.backward_from_mask(o, context, x, mask, y);
  });
  if (!ran) return;
  t.expect_each(name, y, [&](int64_t i) {
    return form == FromMask ? reference::exactly(type, x.values[i])
                            : expected.value({type, x.values[i], 0, o});
  });
}

void try_rrelu_forward(Trial& t, RReluOptions options, double slope) {
  const DType type = t.float_type();
  const Dims shape = t.any_shape();
  const bool has_noise = !t.one_in(4);
  t.require(has_noise || !options.training, InvalidArgument);
  const Operand x = t.input(type, shape);
  std::optional<Operand> state, noise;
  if (has_noise && t.one_in(3)) options.state = state = t.input(DType::I64, {2}, {0, 0x1p50});
  const Operand y = t.output(type, shape);
  if (has_noise) noise = t.output(type, shape);
  if (!t.call([&](const Context& context) { rrelu(x, y, noise, options, context); })) return;

  if (state) {
    options.seed = static_cast<std::uint64_t>(state->values[0]);
    options.offset = static_cast<std::uint64_t>(state->values[1]);
  }
  auto factor = [&](int64_t i) {
    if (options.training) return reference::rrelu_noise(type, x.values[i], i, options);
    return x.values[i] > 0 ? 1 : reference::in_compute_type(type, slope);
  };
  t.expect_each("rrelu", y,
                [&](int64_t i) { return reference::exactly(type, x.values[i] * factor(i)); });
  if (!noise) return;
  t.expect_each("rrelu", *noise, [&](int64_t i) { return reference::exactly(type, factor(i)); });
}

void try_rrelu(Trial& t) {
  const Pass pass = any_pass(t);
  const RReluOptions o{t.scalar(0.125), t.scalar(0.4), t.one_in(2), t.word(), t.word(), t.word(5)};
  const double slope = o.lower / 2 + o.upper / 2;
  t.require(o.lower <= o.upper && std::isfinite(o.upper - o.lower), InvalidArgument);
  if (pass == Pass::Forward) return try_rrelu_forward(t, o, slope);

  t.require(pass == Pass::Backward || o.training || slope >= 0, InvalidArgument);
  const bool has_noise = !t.one_in(8);
  t.require(has_noise || !o.training, InvalidArgument);
  // Each mode reads only one of the input and the noise, so one tensor serves as both.
  auto backward = [&](const auto& g, const auto& saved, const auto& dx, const Context& context) {
    (pass == Pass::Backward ? rrelu_backward : rrelu_backward_from_result)(
        g, saved, has_noise ? std::optional<ConstTensorView>(saved) : std::nullopt, dx, o, context);
  };
  gradient(t, "rrelu, gradient", backward, [&](DType type, double saved, double g) {
    return o.training
               ? reference::exactly(type, g * saved)
               : reference::activation_named("leaky_relu").gradient({type, saved, g, {slope}});
  });
}

std::optional<Operand> maybe_factor(Trial& t, DType type, const Dims& shape) {
  if (!t.one_in(2)) return std::nullopt;
  Dims lengths;
  for (auto axis = static_cast<int>(t.between(0, shape.size())); axis < shape.size(); ++axis)
    lengths.push_back(t.one_in(3) ? 1 : shape[axis]);
  return t.operand(Role::BroadcastInput, type, lengths, {0.25, 3});
}

struct Loss {
  Loss(Trial& t, bool logits)
      : logits(logits),
        reduction(t.one_in(32) ? Reduction{3} : static_cast<Reduction>(t.between(0, 2))),
        checks_range(!logits && t.one_in(4)),
        type(t.float_type()),
        target_type(t.one_in(4) ? DType::F32 : type),
        loss_type(t.one_in(4) ? t.one_of({DType::F32, DType::F32, type, DType::F64}) : target_type),
        shape(t.any_shape()),
        loss_shape(reduction == Reduction::None ? shape : Dims{}),
        x(t.input(type, shape, logits ? Range{-9, 9} : Range{0, t.one_in(8) ? 1.1 : 1})),
        target(t.input(target_type, shape, {0, 1})),
        weight(maybe_factor(t, target_type, shape)),
        pos_weight(logits ? maybe_factor(t, target_type, shape) : std::nullopt) {
    t.may_sum = true;
    const bool narrow = size_of(type) == 2;
    t.require(reduction <= Reduction::Mean, InvalidArgument);
    t.require(target_type == type || narrow, TypeMismatch);
    t.require(loss_type == target_type || (narrow && loss_type == DType::F32), TypeMismatch);
    t.require(!checks_range || std::ranges::all_of(x.values, [](double p) { return p <= 1; }),
              OutOfRange);
  }

  // Picks the function and the options for this loss.
  template <class Plain, class WithLogits, class... Tensors>
  bool call(Trial& t, Plain plain, WithLogits with_logits, const Tensors&... tensors) const {
    return t.call([&](const Context& context) {
      logits ? with_logits(tensors..., {reduction, weight, pos_weight}, context)
             : plain(tensors..., {reduction, weight, checks_range}, context);
    });
  }
  std::string row(const char* part) const {
    return std::string(logits ? "logits, " : "bce, ") + part;
  }
  double scale() const {
    return reduction == Reduction::Mean ? 1 / static_cast<double>(x.element_count()) : 1;
  }
  reference::LossResult at(int64_t i, double g = 1) const {
    return (logits ? reference::bce_with_logits : reference::bce)(
        type, {x.values[i], target.values[i], weight ? weight->at(i, shape) : 1,
               pos_weight ? pos_weight->at(i, shape) : 1, g * scale()});
  }

  bool logits;
  Reduction reduction;
  bool checks_range;
  DType type, target_type, loss_type;
  Dims shape, loss_shape;
  Operand x, target;
  std::optional<Operand> weight, pos_weight;
};

void try_loss(Trial& t) {
  const Loss l(t, t.one_in(2));
  const bool reduces = l.reduction != Reduction::None;
  const Operand loss =
      t.output(l.loss_type, l.loss_shape, reduces ? Role::Output : Role::PointwiseOutput);
  if (!l.call(t, binary_cross_entropy, binary_cross_entropy_with_logits, l.x, l.target, loss))
    return;
  if (!reduces) return t.expect_each(l.row("loss"), loss, [&](int64_t i) { return l.at(i).loss; });
  reference::LossSum sum;
  for (int64_t i = 0; i < l.x.element_count(); ++i) sum.add(l.at(i).loss.value);
  t.expect(l.row("sum and mean"), loss, {sum.total(l.type, l.scale())});
}

void try_loss_gradient(Trial& t) {
  const Loss l(t, t.one_in(2));
  const bool of_target = t.one_in(2);
  const Operand g = t.input(l.loss_type, l.loss_shape);
  const Operand result = t.output(of_target ? l.target_type : l.type, l.shape);
  if (!l.call(t, of_target ? binary_cross_entropy_target_backward : binary_cross_entropy_backward,
              of_target ? binary_cross_entropy_with_logits_target_backward
                        : binary_cross_entropy_with_logits_backward,
              g, l.x, l.target, result))
    return;
  t.expect_each(l.row(of_target ? "target's gradient" : "gradient"), result, [&](int64_t i) {
    const reference::LossResult expected = l.at(i, g.at(i, l.shape));
    return of_target ? expected.target_gradient : expected.input_gradient;
  });
}

}  // namespace

void try_any_function(Trial& trial) {
  // The families with more options are listed more often.
  trial.one_of({try_activation,
                try_activation,
                try_activation,
                try_activation,
                try_rrelu,
                try_loss,
                try_loss,
                try_loss_gradient,
                try_loss_gradient,
                try_interpolate,
                try_interpolate,
                try_interpolate,
                try_interpolate,
                try_onnx_resize,
                try_onnx_resize,
                try_enlarged_logits,
                try_enlarged_logits,
                try_enlarged_logits,
                try_norm,
                try_norm,
                try_norm,
                try_norm,
                try_sampling,
                try_sampling,
                try_sampling,
                try_pictures})(trial);
}

}  // namespace halokern::property
