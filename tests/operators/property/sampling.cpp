// Sampling, as operators.cpp describes the other functions.
#include "runtime/core/numbers.h"
#include "tests/operators/property/trial.h"
#include "tests/support/any_sampling.h"

namespace halokern::property {

void try_sampling(Trial& t) {
  using enum SamplingMode;
  const int axes = t.one_in(3) ? 3 : 2;
  const bool goes_back = t.one_in(2), has_labels = !goes_back && t.one_in(4);
  reference::Sampling s{
      has_labels ? t.one_of({DType::U8, DType::I16, DType::I32, DType::I64}) : t.float_type(),
      t.shape(axes + 2),
      {}};
  for (int axis = 0; axis < axes; ++axis) s.size.push_back(t.length(axes + 2));
  s.is_affine = t.one_in(3);
  s.options = {has_labels ? t.one_of({Labels, Nearest}) : t.one_of({Bilinear, Nearest, Bicubic}),
               static_cast<PaddingMode>(t.one_in(32) ? 3 : t.between(0, 2)), t.one_in(2),
               static_cast<CoordinateSystem>(s.is_affine ? 0 : t.between(0, 2))};
  t.require(s.options.padding_mode <= PaddingMode::Reflection, ErrorCode::InvalidArgument);
  t.require(std::count(s.shape.begin() + 2, s.shape.end(), 0) == 0, ErrorCode::ShapeMismatch);

  const DType wide = detail::compute_type(s.type);
  const DType type = s.is_affine || has_labels ? wide : t.one_of({s.type, wide});
  const Operand x = t.input(s.type, s.shape, has_labels ? Range{0, 4} : Range{});
  const Operand positions =
      t.input(type, s.positions_shape(), t.one_of({Range{-1.2, 1.2}, Range{-3, 9}}));
  s.input = x.values, s.positions = positions.values;
  if (!goes_back) {
    const Operand y = t.output(s.type, s.output_shape(), Role::Output);
    if (t.call([&](const Context& c) { support::sample(s, x, positions, y, c); }))
      t.expect("sampling", y, s.output());
    return;
  }

  const Operand g = t.input(s.type, s.output_shape());
  std::optional<Operand> of_input, of_positions;
  if (!t.one_in(4)) of_input = t.output(s.type, s.shape, Role::Output);
  if (!t.one_in(4)) of_positions = t.output(type, s.positions_shape(), Role::Output);
  if (!t.call([&](const Context& c) {
        support::sample_backward(s, g, x, positions, of_input, of_positions, c);
      }))
    return;
  const reference::Sampling::Gradients expected = s.gradients(g.values);
  if (of_input) t.expect("sampling, input's gradient", *of_input, expected.input);
  if (of_positions) t.expect("sampling, positions' gradient", *of_positions, expected.positions);
}

}  // namespace halokern::property
