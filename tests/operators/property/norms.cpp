// The norms, as operators.cpp describes the other functions.
#include "runtime/operators/activations/list.h"
#include "tests/operators/property/trial.h"
#include "tests/support/any_norm.h"

namespace halokern::property {
namespace {

using support::NormKind;

// The options and the inputs that both directions have.
struct DrawnNorm {
  explicit DrawnNorm(Trial& t)
      : type(t.float_type()),
        wide(type == DType::F64 ? type : DType::F32),
        shape(t.shape(static_cast<int>(t.between(2, 5)))),
        x(t.input(type, shape)) {
    o.kind = t.one_of({NormKind::Group, NormKind::Instance, NormKind::Batch});
    o.training = o.kind == NormKind::Group || !t.one_in(3);
    o.eps = o.kind == NormKind::Batch && t.one_in(16) ? -1 : t.one_of({1e-5, 0.1});
    o.num_groups = t.one_of<int64_t>({1, shape[1], 2, 4});
    if (!t.one_in(3)) {
      const int64_t last = t.one_in(2) ? 3 : std::ssize(detail::kActivations) - 1;
      o.activation = t.one_in(4) ? "silu" : detail::kActivations.at(t.between(0, last)).name;
    }
    t.require(o.eps >= 0, ErrorCode::InvalidArgument);
    if (o.kind == NormKind::Group) {
      t.require(o.num_groups > 0 && shape[1] % o.num_groups == 0, ErrorCode::InvalidArgument);
    } else if (o.training) {
      const int64_t groups = shape[1] * (o.kind == NormKind::Batch ? 1 : shape[0]);
      t.require(groups == 0 || x.element_count() != groups, ErrorCode::ShapeMismatch);
    }

    const bool has_residual = t.one_in(3);
    result_type = !has_residual && t.one_in(4) ? wide : type;
    reference = o.reference(result_type, shape);
    reference.input = x.values;
    auto give = [&](auto& option, Values& values, DType own, const Dims& lengths) {
      const Operand given = t.input(own, lengths);
      option = given, values = given.values;
    };
    parameter_type = t.one_of({type, wide});
    if (!t.one_in(4)) give(o.weight, reference.weight, parameter_type, {shape[1]});
    if (!t.one_in(4)) give(o.bias, reference.bias, parameter_type, {shape[1]});
    if (has_residual) give(o.residual, reference.residual, type, shape);
  }

  Operand statistics(Trial& t, Role role) const {
    const Dims lengths = o.statistics_shape(shape), dense = contiguous_strides(lengths);
    Operand record = t.operand(role, wide, lengths, {0.25, 1});
    for (int axis = 0; axis < std::min(record.rank(), lengths.size()); ++axis) {
      t.require(record.strides()[axis] == dense[axis] || lengths[axis] == 1 ||
                    record.element_count() == 0,
                ErrorCode::InvalidArgument);
    }
    return record;
  }

  DType type, wide, result_type, parameter_type;
  Dims shape;
  Operand x;
  support::AnyNorm o;
  reference::Norm reference;
};

void try_norm_forward(Trial& t) {
  DrawnNorm n(t);
  std::optional<Operand> mean, variance, record;
  if (!n.o.training) {
    const DType type = t.one_of({n.type, n.wide});
    n.o.running_mean = mean = t.input(type, {n.shape[1]});
    n.o.running_var = variance = t.input(type, {n.shape[1]}, {0.25, 1});
  }
  const Operand y = t.output(n.result_type, n.shape);
  if (t.one_in(3)) record = n.statistics(t, Role::Output);
  if (!t.call([&](const Context& c) { n.o.forward(n.x, y, record, c); }) || n.x.values.empty())
    return;
  const Values statistics = mean ? n.o.repeated(n.shape, mean->values, variance->values)
                                 : values_of(n.reference.statistics());
  t.expect("norm", y, n.reference.output(statistics));
  if (record && !mean) t.expect("norm, statistics", *record, n.reference.statistics());
}

void try_norm_backward(Trial& t) {
  const DrawnNorm n(t);
  const Operand g = t.input(n.result_type, n.shape), record = n.statistics(t, Role::Input);
  const Operand dx = t.output(n.type, n.shape, Role::Output);
  std::optional<Operand> of_weight, of_bias, of_residual;
  const DType type = n.parameter_type;
  if (!t.one_in(3)) of_weight = t.output(type, {n.shape[1]}, Role::Output);
  if (!t.one_in(3)) of_bias = t.output(type, {n.shape[1]}, Role::Output);
  if (n.o.residual && !t.one_in(4)) of_residual = t.output(n.type, n.shape, Role::Output);
  if (!t.call([&](const Context& c) {
        n.o.backward(g, n.x, record, dx, of_weight, of_bias, of_residual, c);
      }))
    return;
  const reference::Norm::Gradients expected = n.reference.gradients(record.values, g.values);
  t.expect("norm, gradient", dx, expected.input);
  if (of_weight) t.expect("norm, gradient", *of_weight, expected.weight);
  if (of_bias) t.expect("norm, gradient", *of_bias, expected.bias);
  if (of_residual) t.expect("norm, gradient", *of_residual, expected.residual);
}

}  // namespace

void try_norm(Trial& t) { t.one_of({try_norm_forward, try_norm_backward})(t); }

}  // namespace halokern::property
