#include "generators/norms/statistics.h"

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;
using Halide::ConciseCasts::f64;

namespace {

using Term = PerGroup::Term;

auto partial_sums(const PerGroup& g, const Spec& spec, const char* name) {
  const ImageParam buffer = g.in.strided(spec.compute_type(), 5, name);
  return [=](const Term& term) { return f64(buffer(term.place())); };
}

// A number for each channel, which may be absent.
auto parameter(const PerGroup& g, const Element& type, const std::string& name, double absent) {
  const ImageParam buffer = g.in.strided(type.storage, 1, name);
  Expr is_given = g.in.scalar(Bool(), "has_" + name);
  return [=](const Expr& channel) {
    return only_if(is_given, f64(type.widen(buffer(channel))), Expr(absent));
  };
}

// A number for each group of each image.
auto statistic(const PerGroup& g, const Element& type, const char* name) {
  const ImageParam buffer = g.in.strided(type.storage, 2, name);
  return [=](const Expr& group, const Expr& image) { return type.widen(buffer(group, image)); };
}

Element computed(const Spec& spec) {
  return Element::named(spec.compute_type().bits() == 64 ? "f64" : "f32");
}

Expr inverse_deviation(const PerGroup& g, const Expr& variance) {
  Expr padded = f64(variance) + g.in.scalar(Float(64), "eps");
  return Expr(1.0) / intrinsic(Float(64), "llvm.sqrt.f64", {padded});
}

// They follow from the statistics as the record holds them, so that a gradient finds them again.
void store_coefficients(PerGroup& g, const Spec& spec, const Expr& mean, const Expr& variance) {
  const Type type = spec.compute_type();
  const auto weight = parameter(g, spec.type(0), "weight", 1);
  const auto bias = parameter(g, spec.type(0), "bias", 0);
  g.numbers(g.group) =
      Tuple(cast(type, mean), cast(type, variance), inverse_deviation(g, cast(type, variance)));
  const Tuple own = g.numbers(g.group);
  g.store({own[0], cast(type, own[2] * weight(g.channel_of_column())),
           cast(type, bias(g.channel_of_column())), own[0], own[1]});
}

}  // namespace

Term PerGroup::term(const Expr& index) const {
  Expr rest = index;
  auto digit = [&](const Expr& radix) { return std::exchange(rest, rest / radix) % radix; };
  return {digit(fold), digit(copies), digit(slices), group % groups * channels + digit(channels),
          group / groups + rest};
}

Values PerGroup::add_up(const std::function<Values(const Term&)>& addends) {
  const Tuple zeros(Expr(0.0), Expr(0.0));
  Expr count = fold * copies * slices * channels * images, members = has_teams ? team : 1;
  step = RDom(0, unroll, 0, (count + members * unroll - 1) / (members * unroll), "step");
  Expr index = (step.y * unroll + step.x) * members + member;
  shares(member, group) = zeros;
  shares(member, group) +=
      select(index < count, Tuple(addends(term(min(index, count - 1)))), zeros);
  if (!has_teams) return Tuple(shares(0, group)).as_vector();

  further = RDom(0, team / kBundles, "further");
  bundles(member, group) = zeros;
  bundles(member, group) += Tuple(shares(further * kBundles + member, group));
  auto total = [&](int i) {
    return math::tree_sum(0, kBundles, [&](int k) -> Expr { return bundles(k, group)[i]; });
  };
  return {total(0), total(1)};
}

void PerGroup::store(const Values& row) {
  result(column, group) = Tuple(row);
  start_at_zero(result.output_buffers().front());
  for (OutputImageParam buffer : result.output_buffers()) buffer.dim(0).set_stride(Expr());
}

// The pieces are joined about the mean of the first.
void statistics(PerGroup& g, const Spec& spec) {
  const auto counts = partial_sums(g, spec, "counts"), means = partial_sums(g, spec, "means"),
             squares = partial_sums(g, spec, "squares");
  Expr count = g.in.scalar(Float(64), "count"), origin = means(g.term(0));
  const Values sums = g.add_up([&](const Term& term) {
    Expr step = means(term) - origin;
    return Values{counts(term) * step, squares(term) + counts(term) * step * step};
  });
  Expr step = sums[0] / count;
  store_coefficients(g, spec, origin + step, math::at_least(sums[1] / count - step * step, 0));
}

void columns(PerGroup& g, const Spec& spec) {
  const auto mean = statistic(g, spec.type(1), "mean");
  const auto variance = statistic(g, spec.type(1), "variance");
  Expr group = g.group % g.groups, image = g.group / g.groups;
  store_coefficients(g, spec, mean(group, image), variance(group, image));
}

void slopes(PerGroup& g, const Spec& spec) {
  const auto sums = partial_sums(g, spec, "sums"), products = partial_sums(g, spec, "products");
  const auto weight = parameter(g, spec.type(0), "weight", 1);
  const auto variance = statistic(g, computed(spec), "variance");
  Expr inverse = inverse_deviation(g, variance(g.group % g.groups, g.group / g.groups));
  Expr share = (Expr(0.0) - inverse) / g.in.scalar(Float(64), "count");
  const Values totals = g.add_up([&](const Term& term) {
    return Values{weight(term.channel) * sums(term), weight(term.channel) * products(term)};
  });
  g.numbers(g.group) = Tuple(cast(spec.compute_type(), share * totals[1] * inverse * inverse),
                             cast(spec.compute_type(), share * totals[0]));
  g.store(Tuple(g.numbers(g.group)).as_vector());
}

// Each becomes `kept` times itself, and a share of each image's statistic.
void running_statistics(PerGroup& g, const Spec& spec) {
  const auto mean = statistic(g, computed(spec), "mean");
  const auto variance = statistic(g, computed(spec), "variance");
  const Values totals = g.add_up([&](const Term& term) {
    return Values{f64(mean(term.channel, term.image)), f64(variance(term.channel, term.image))};
  });
  Expr kept = g.in.scalar(Float(64), "kept");
  auto updated = [&](const std::string& name, const Expr& total) {
    const Element& type = spec.type(0);
    Expr old = f64(type.widen(g.in.strided(type.storage, 1, "running_" + name)(g.group)));
    return type.round(
        cast(type.compute, kept * old + g.in.scalar(Float(64), name + "_share") * total));
  };
  g.numbers(g.group) = Tuple{updated("mean", totals[0]), updated("variance", totals[1])};
  g.store(Tuple(g.numbers(g.group)).as_vector());
}

void parameter_gradients(PerGroup& g, const Spec& spec) {
  const auto sums = partial_sums(g, spec, "sums"), products = partial_sums(g, spec, "products");
  const auto variance = statistic(g, computed(spec), "variance");
  Expr channels_in_group = g.in.integer("channels_in_group");
  const Values totals = g.add_up([&](const Term& term) {
    Expr inverse = inverse_deviation(g, variance(term.channel / channels_in_group, term.image));
    return Values{products(term) * inverse, sums(term)};
  });
  auto rounded = [&](const Expr& total) {
    return spec.type(0).round(cast(spec.compute_type(), total));
  };
  g.numbers(g.group) = Tuple(rounded(totals[0]), rounded(totals[1]));
  g.store(Tuple(g.numbers(g.group)).as_vector());
}

}  // namespace halokern::gen
