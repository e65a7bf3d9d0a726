#include "generators/sampling/scatter.h"

#include "generators/numerics/flagged_sum.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

constexpr int kAbove = 1, kBelow = 2, kFlagBits = 2;
constexpr int kLoadsInFlight = 16;

Expr is_finite_number(const Expr& x) { return math::magnitude(x) < x.type().max(); }

}  // namespace

Scatter::Scatter(const Spec& spec)
    : lanes(std::max(spec.form.factor, 1)),
      window(in, spec, Window::Use::Weighing),
      grad_output(in.strided(spec.type(0).storage, 4, "grad_output")) {
  incoming(lane, point, group, image) = spec.type(0).widen(grad_output(lane, point, group, image));
  Values products;
  for (const Window::Corner& at : window.corners())
    products.push_back(window.weight(at, point, image));
  weights(corner, point, image) = mux(corner, products);
}

Values Scatter::corner_of_each() const {
  const int taps = window.taps;
  return {each.x % taps, each.x / taps % taps, each.x / taps / taps};
}

OrderedScatter::OrderedScatter(const Spec& spec) : Scatter(spec) {
  terms(lane, corner, point, group, image) =
      f64(weights(corner, point, image)) * f64(incoming(lane, point, group, image));

  each = RDom(0, static_cast<int>(window.corners().size()), 0, grad_output.dim(1).extent(), "each");
  each.where(window.is_tap(corner_of_each(), each.y, image));
  Expr pixels = in.integer("pixels");
  Expr place =
      unsafe_promise_clamped(window.offset(corner_of_each(), each.y, image), 0, pixels - 1);
  sums(lane, pixel, group, image) = f64(0);
  sums(lane, place, group, image) += terms(lane, each.x, each.y, group, image);

  const Element& type = spec.type(0);
  result(lane, pixel, group, image) =
      type.round(cast(type.compute, sums(lane, pixel, group, image)));
  allow_any_strides(result.output_buffer());
}

FixedPoint::FixedPoint(const Signature& signature, Type real)
    : in_(signature.group("fixed_point")), largest_(in_.dense(real, 1, "largest")) {}

// The unit is a power of two. It takes two factors, as it may be out of the type's range.
Expr FixedPoint::times_unit(const Expr& value, int power, const Expr& image) const {
  const Type real = value.type(), bits = Int(real.bits());
  const int fraction = real.bits() == 64 ? 52 : 23, bias = real.bits() == 64 ? 1023 : 127;
  Expr above_largest = i32(reinterpret(bits, largest_(image)) >> fraction) - bias + 1;
  Expr exponent = (above_largest - bits_) * power, half = exponent >> 1;
  auto two_to = [&](const Expr& e) { return reinterpret(real, cast(bits, e + bias) << fraction); };
  return value * two_to(half) * two_to(exponent - half);
}

Expr FixedPoint::scaled(const Expr& value, const Expr& image) const {
  return times_unit(value, -1, image);
}

Expr FixedPoint::with_term(const Expr& sum, const Expr& term) {
  Expr flags = select(term > 0, kAbove, term < 0, kBelow, kAbove | kBelow);
  return added_or_flagged(sum, is_finite_number(term), i64(round(term)) << kFlagBits, i64(flags));
}

Expr FixedPoint::value(const Expr& sum, const Expr& image) const {
  const Type real = largest_.type();
  Expr flags = i32(sum) & (kAbove | kBelow);
  Expr finite = times_unit(cast(real, sum >> kFlagBits), 1, image);
  return select(flags == 0, finite, flags == kAbove, real.max(), flags == kBelow, real.min(),
                math::nan(finite));
}

FixedPointScatter::FixedPointScatter(const Spec& spec)
    : Scatter(spec), fixed(in, spec.compute_type()) {
  scaled(lane, point, group, image) = fixed.scaled(incoming(lane, point, group, image), image);
}

Expr FixedPointScatter::term_of_each(const Expr& lane, const Expr& point, const Expr& group,
                                     const Expr& image) {
  Expr weight = weights(each.x, point, image), g = scaled(lane, point, group, image);
  Expr adds_nothing = g == 0 || (weight == 0 && is_finite_number(g));
  each.where(window.is_tap(corner_of_each(), point, image) && !adds_nothing);
  return weight * g;
}

AtomicScatter::AtomicScatter(const Spec& spec) : FixedPointScatter(spec) {
  Region loops = {{0, static_cast<int>(window.corners().size())}};
  for (int d = 0; d < 4; ++d) loops.emplace_back(0, grad_output.dim(d).extent());
  each = RDom(loops, "each");
  const RVar l = each[1], p = each[2], g = each[3], n = each[4];

  Expr term = term_of_each(l, p, g, n), place = window.offset(corner_of_each(), p, n);
  result(lane, pixel, group, image) = undef<int64_t>();
  result(l, place, g, n) = FixedPoint::with_term(result(l, place, g, n), term);
  require_dense_rows(result.output_buffer());
}

TiledScatter::TiledScatter(const Spec& spec, int pixels, int threads) : FixedPointScatter(spec) {
  Expr points = grad_output.dim(1).extent();
  each = RDom(0, static_cast<int>(window.corners().size()), 0, (points + threads - 1) / threads, 0,
              threads, "each");
  Expr wanted = each.y * threads + each.z, p = min(wanted, points - 1);
  guard(each, wanted, points);
  Expr term = term_of_each(0, p, group, image);
  Expr within = window.offset(corner_of_each(), p, image) - tile * pixels;
  each.where(u32(within) < pixels);

  Expr place = unsafe_promise_clamped(within, 0, pixels - 1);
  sums(pixel, tile, group, image) = i64(0);
  sums(place, tile, group, image) = FixedPoint::with_term(sums(place, tile, group, image), term);
  result(lane, pixel, group, image) =
      spec.type(0).round(fixed.value(sums(pixel % pixels, pixel / pixels, group, image), image));
  allow_any_strides(result.output_buffer());
}

FinishedSums::FinishedSums(const Spec& spec) : sums(in.dense(Int(64), 4, "sums")) {
  const FixedPoint fixed(in, spec.compute_type());
  Expr n = min(image, sums.dim(3).extent() - 1);
  result(lane, pixel, group, image) =
      spec.type(0).round(fixed.value(sums(lane, pixel, group, n), n));
  allow_any_strides(result.output_buffer());
}

Largest::Largest(const Spec& spec) {
  const ImageParam values = in.strided(spec.type(0).storage, 3, "values");
  Expr inner = values.dim(0).extent(), count = inner * values.dim(1).extent();
  Expr parts = in.integer("parts");
  step = RDom(0, kLoadsInFlight, 0, (count - 1) / (kLoadsInFlight * parts) + 1, "step");
  Expr i = min((step.y * kLoadsInFlight + step.x) * parts + part, count - 1);
  Expr size = math::magnitude(spec.type(0).widen(values(i % inner, i / inner, image)));
  largest(part, image) = cast(size.type(), 0);
  largest(part, image) =
      math::larger(largest(part, image), select(is_finite_number(size), size, 0));
  result(part, image) = largest(part, image);
  require_dense_rows(result.output_buffer());
}

}  // namespace halokern::gen
