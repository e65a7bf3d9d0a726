#include "generators/sampling/samples.h"

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;
using Corner = Window::Corner;

namespace {

bool holds_labels(const Spec& spec) { return spec.type(0).name.find('f') == std::string::npos; }

void constrain_channels(const OutputImageParam& tensor, bool are_contiguous, int alignment) {
  are_contiguous ? require_whole_vectors(tensor, alignment) : allow_any_strides(tensor);
}

Expr weighted_sum(const Values& values, const std::function<Expr(int)>& weight) {
  Expr sum = weight(0) * values[0];
  for (size_t tap = 1; tap < values.size(); ++tap)
    sum = math::multiply_add(weight(static_cast<int>(tap)), values[tap], sum);
  return sum;
}

}  // namespace

Texels::Texels(const Signature& in, const Spec& spec, Window::Use use, int alignment)
    : window(in, spec, use, alignment),
      input(in.dense(spec.type(0).storage, 3, "input", alignment)) {
  if (spec.form.runs_along_channels()) input.dim(1).set_stride(1);
  loaded(x, y, z, channel, point, image) =
      input(window.offset({x, y, z}, point, image), channel, image);
}

Expr Texels::operator()(const Values& corner, const Expr& channel, const Expr& point,
                        const Expr& image) const {
  return loaded(corner[0], corner[1], corner[2], channel, point, image);
}

Samples::Samples(const Spec& spec, int alignment)
    : texels(
          in, spec,
          holds_labels(spec) || spec.form.taps == 1 ? Window::Use::Weighing : Window::Use::Blending,
          alignment) {
  const Element& type = spec.type(0);
  // The bit to flip for labels to compare as their own type does.
  Expr sign = cast(type.storage, in.scalar(UInt(64), "sign"));
  const Var &point = texels.point, &image = texels.image;
  result(texels.channel, point, image) =
      spec.form.taps == 1  ? select(texels.window.is_tap({0, 0, 0}, point, image), texel({}), 0)
      : holds_labels(spec) ? vote(sign)
                           : blend(type);
  constrain_channels(result.output_buffer(),
                     spec.form.runs_along_channels() && !spec.form.strided_store, alignment);
}

Expr Samples::texel(const Corner& corner) const {
  return texels(values_of(corner), texels.channel, texels.point, texels.image);
}

// A tap of weight 0 is skipped, so a whole position gives its very pixel, even beside a NaN.
Expr Samples::blend(const Element& type) const {
  auto along = [&](int axis, const Values& values) {
    Expr sum = cast(type.compute, 0);
    for (int tap = 0; tap < texels.window.taps; ++tap) {
      Expr weight = texels.window.weight(axis, tap, texels.point, texels.image);
      sum = select(weight != 0, math::multiply_add(weight, values[tap], sum), sum);
    }
    return Internal::common_subexpression_elimination(sum);
  };
  return type.round(
      texels.window.reduce([&](const Corner& at) { return type.widen(texel(at)); }, along));
}

// Equal labels add the same weights in the same order, and so have equal scores.
Expr Samples::vote(const Expr& sign) const {
  const Window& window = texels.window;
  Values labels, weights;
  for (const Corner& corner : window.corners()) {
    Expr is_inside = window.is_tap(values_of(corner), texels.point, texels.image);
    labels.push_back(select(is_inside, texel(corner), 0) ^ sign);
    weights.push_back(window.weight(corner, texels.point, texels.image));
  }
  Values scores;
  for (const Expr& label : labels) {
    auto share = [&](int k) { return select(labels[k] == label, weights[k], 0); };
    scores.push_back(math::tree_sum(0, static_cast<int>(labels.size()), share));
  }
  Expr best = scores[0], winner = labels[0].type().max();
  for (size_t k = 1; k < scores.size(); ++k) best = max(best, scores[k]);
  for (size_t k = 0; k < scores.size(); ++k)
    winner = min(winner, select(scores[k] == best, labels[k], winner.type().max()));
  return Internal::common_subexpression_elimination(winner ^ sign);
}

Slopes::Slopes(const Spec& spec, int team, int width, int alignment)
    : texels(in, spec, Window::Use::Derivative, alignment),
      grad_output(in.strided(spec.type(0).storage, 3, "grad_output")) {
  const Element& type = spec.type(0);
  const Window& window = texels.window;
  const Var &x = texels.x, &y = texels.y, &z = texels.z;
  const Var &point = texels.point, &image = texels.image;
  constrain_channels(grad_output, alignment > 1 && !spec.form.strided_load, alignment);
  incoming(texels.channel, point, image) = type.widen(grad_output(texels.channel, point, image));

  const int span = team * width;
  Expr channels = grad_output.dim(0).extent();
  step = RDom(0, width, 0, (channels + span - 1) / span, "step");
  Expr first = step.y * span, shifted = span > 1 ? min(first, channels - span) : first;
  Expr channel = shifted + member * width + step.x;
  products(member, x, y, z, point, image) = cast(type.compute, 0);
  Expr so_far = products(member, x, y, z, point, image);
  Expr next = math::multiply_add(incoming(channel, point, image),
                                 type.widen(texels({x, y, z}, channel, point, image)), so_far);
  products(member, x, y, z, point, image) =
      span > 1 ? select(channel >= first, next, so_far) : next;

  auto product = [&](const Corner& at) {
    return select(window.is_tap(values_of(at), point, image),
                  products(member, at[0], at[1], at[2], point, image), 0);
  };
  Values each;
  for (int moved = 0; moved < window.axes; ++moved) {
    each.push_back(window.reduce(product, [&](int along, const Values& values) {
      return weighted_sum(values, [&](int tap) {
        return along == moved ? window.slope(along, tap, point, image)
                              : window.weight(along, tap, point, image);
      });
    }));
  }
  shares(member, point, image) = Tuple(each);

  Values totals;
  for (int moved = 0; moved < window.axes; ++moved)
    totals.push_back(
        math::tree_sum(0, team, [&](int k) { return shares(k, point, image)[moved]; }));
  result(axis, point, image) = spec.type(1).round(mux(axis, totals));
  allow_any_strides(result.output_buffer());
}

AffineSums::AffineSums(const Spec& spec) : lattice(in, spec) {
  const ImageParam slopes = in.dense(lattice.real, 3, "slopes");  // (point, axis, image)
  Expr parts = in.integer("parts"), points = slopes.dim(0).extent();
  step = RDom(0, (points + parts - 1) / parts, "step");
  Expr point = step * parts + part;
  Values factors;
  for (int each = 0; each <= lattice.axes; ++each)
    factors.push_back(lattice.homogeneous(each, point));
  Expr slope = select(point < points, slopes(min(point, points - 1), axis, image), 0);
  sums(part, column, axis, image) = cast(lattice.real, 0);
  sums(part, column, axis, image) =
      math::multiply_add(slope, mux(column, factors), sums(part, column, axis, image));
  result(part, column, axis, image) = sums(part, column, axis, image);
  require_dense_rows(result.output_buffer());
}

}  // namespace halokern::gen
