#include "generators/norms/statistics.h"

#include "generators/norms/parameters.h"

namespace halokern::gen {

using namespace Halide;
using Halide::ConciseCasts::f64;

namespace {

using Term = PerGroup::Term;

auto partial_sums(const PerGroup& g, const Spec& spec, const char* name) {
  const ImageParam buffer = g.in.strided(spec.compute_type(), 5, name);
  return [=](const Term& term) { return f64(buffer(term.place())); };
}

Expr rounded(const Element& type, const Expr& value) {
  return type.round(cast(type.compute, value));
}

// Each becomes `kept` times itself, and a share of the new statistic.
Values moved_on(const PerGroup& g, const Element& type, const Expr& mean, const Expr& variance) {
  const Signature in = g.in.group("running");
  Expr is_given = in.scalar(Bool(), "is_given"), kept = in.scalar(Float(64), "kept");
  auto updated = [&](const std::string& name, const Expr& value) {
    const ImageParam old = in.strided(type.storage, 1, "running_" + name);
    return rounded(type,
                   kept * f64(type.widen(only_if(is_given, old(g.group), cast(type.storage, 0)))) +
                       in.scalar(Float(64), name + "_share") * value);
  };
  return {updated("mean", mean), updated("variance", variance)};
}

}  // namespace

Term PerGroup::term(const Expr& index) const {
  Expr rest = index;
  auto digit = [&](const Expr& radix) { return std::exchange(rest, rest / radix) % radix; };
  return {digit(fold), digit(copies), digit(slices), group % groups * channels + digit(channels),
          group / groups + rest};
}

Values PerGroup::add_up(const std::function<Values(const Term&)>& addends) {
  Expr count = fold * copies * slices * channels * images, members = has_teams ? team : 1;
  step = RDom(0, unroll, 0, (count + members * unroll - 1) / (members * unroll), "step");
  Expr index = (step.y * unroll + step.x) * members + member;
  const Tuple terms(addends(term(min(index, count - 1)))), zeros(Values(terms.size(), Expr(0.0)));
  shares(member, group) = zeros;
  shares(member, group) += select(index < count, terms, zeros);
  if (!has_teams) return Tuple(shares(0, group)).as_vector();

  further = RDom(0, team / kBundles, "further");
  bundles(member, group) = zeros;
  bundles(member, group) += Tuple(shares(further * kBundles + member, group));
  Values totals(terms.size());
  for (int i = 0; i < static_cast<int>(totals.size()); ++i)
    totals[i] = math::tree_sum(0, kBundles, [&](int k) -> Expr { return bundles(k, group)[i]; });
  return totals;
}

void PerGroup::store(const Values& numbers) {
  result(group) = Tuple(numbers);
  start_at_zero(result.output_buffers().front());
  for (OutputImageParam buffer : result.output_buffers()) buffer.dim(0).set_stride(Expr());
}

// The pieces are joined about the mean of the first.
void statistics(PerGroup& g, const Spec& spec) {
  const auto counts = partial_sums(g, spec, "counts"), means = partial_sums(g, spec, "means"),
             squares = partial_sums(g, spec, "squares");
  Expr share = g.in.scalar(Float(64), "share"), origin = means(g.term(0));
  const Values sums = g.add_up([&](const Term& term) {
    Expr step = means(term) - origin;
    return Values{counts(term) * step, squares(term) + counts(term) * step * step};
  });
  Expr step = sums[0] * share, mean = origin + step;
  Expr variance = math::at_least(sums[1] * share - step * step, 0);
  const Values running = moved_on(g, spec.type(0), mean, variance);
  g.store({cast(spec.compute_type(), mean), cast(spec.compute_type(), variance), running[0],
           running[1]});
}

void frozen_statistics(PerGroup& g, const Spec& spec) {
  auto given = [&](const char* name) {
    return spec.type(0).widen(g.in.strided(spec.type(0).storage, 1, name)(g.group % g.groups));
  };
  g.store({given("mean"), given("variance")});
}

void running_statistics(PerGroup& g, const Spec& spec) {
  const Record record(g.in, spec);
  const Values totals = g.add_up([&](const Term& term) {
    Expr plane = term.image * g.groups + term.channel;
    return Values{f64(record.mean(plane)), f64(record.variance(plane))};
  });
  g.store(moved_on(g, spec.type(0), totals[0], totals[1]));
}

void slopes(PerGroup& g, const Spec& spec) {
  const auto sums = partial_sums(g, spec, "sums"), products = partial_sums(g, spec, "products");
  const Record record(g.in, spec);
  const ChannelParameter weight(g.in, "scaling", spec.type(0), 1);
  // These place a term in the record, whose groups may be others than this launch's.
  Expr channels_in_group = g.in.integer("channels_in_group"),
       groups_per_image = g.in.integer("groups_per_image");
  const Values totals = g.add_up([&](const Term& term) {
    Expr inverse = f64(
        record.inverse_deviation(term.image * groups_per_image + term.channel / channels_in_group));
    Expr scale = f64(weight(term.channel)) * inverse, product = products(term) * inverse;
    return Values{scale * product * inverse, scale * sums(term), product, sums(term)};
  });
  Expr share = Expr(0.0) - g.in.scalar(Float(64), "share");
  g.store({cast(spec.compute_type(), share * totals[0]),
           cast(spec.compute_type(), share * totals[1]), rounded(spec.type(0), totals[2]),
           rounded(spec.type(0), totals[3])});
}

}  // namespace halokern::gen
