#include "generators/norms/formulas.h"

#include "generators/activations/formulas.h"
#include "generators/norms/parameters.h"
#include "generators/numerics/in_passing.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// A column's coefficients.
enum Coefficient : std::uint8_t { kMean, kScale, kShift, kTilt, kOffset };

struct FusedActivation : Epilogue {
  std::function<Expr(Value x, const Values& options)> value;
  std::function<Expr(Value x, Value g, const Values& options)> gradient;
};

template <class... Options>
std::array<Expr, sizeof...(Options) + 1> operands_of(Value first, const Values& options) {
  std::array<Expr, sizeof...(Options) + 1> all = {first};
  std::copy(options.begin(), options.end(), all.begin() + 1);
  return all;
}

template <class... Options>
FusedActivation smooth(Epilogue names, Expr (*value)(Value, Options...),
                       Expr (*gradient)(Value, Value, Options...)) {
  return {
      names,
      [=](Value x, const Values& o) { return std::apply(value, operands_of<Options...>(x, o)); },
      [=](Value x, Value g, const Values& o) {
        auto at_x = [&](Value g, Options... rest) { return gradient(x, g, rest...); };
        return std::apply(at_x, operands_of<Options...>(g, o));
      }};
}

template <class... Options>
FusedActivation two_sloped(Epilogue names, Expr (*value)(Value, Options...),
                           Expr (*passes)(Value, Options...),
                           Expr (*elsewhere)(Value, Options...)) {
  return {
      names,
      [=](Value x, const Values& o) { return std::apply(value, operands_of<Options...>(x, o)); },
      [=](Value x, Value g, const Values& o) {
        return select(std::apply(passes, operands_of<Options...>(x, o)), g,
                      std::apply(elsewhere, operands_of<Options...>(g, o)));
      }};
}

// To fuse another, add its row here and its name in kernels.json.
const std::vector<FusedActivation> kFused = {
    two_sloped({"leaky_relu", {"negative_slope"}}, formulas::leaky_relu,
               formulas::leaky_relu_passes, formulas::leaky_relu_elsewhere),
    two_sloped({"hardtanh", {"min_val", "max_val"}}, formulas::hardtanh, formulas::hardtanh_passes,
               formulas::hardtanh_elsewhere),
    smooth({"silu", {}}, formulas::silu, formulas::silu_gradient),
};

std::function<Expr(const Expr&)> flat(const Signature& in, const Element& type, const char* name) {
  const ImageParam buffer = in.dense(type.storage, 1, name);
  return [=](const Expr& element) { return type.widen(buffer(element)); };
}

// Halide walks an expression as a tree, and a formula uses each of its steps several times.
Expr stored(const Element& type, const Expr& value) {
  using Internal::common_subexpression_elimination;
  return common_subexpression_elimination(type.round(common_subexpression_elimination(value)));
}

Expr median(const Expr& a, const Expr& b, const Expr& c) {
  return select((a < b) == (b < c), b, (a < b) == (c < a), a, c);
}

// What the forward and the gradients share, so that they find the same input of the activation.
struct Normalising {
  Normalising(const Signature& in, const Spec& spec, Residual added)
      : input(flat(in, spec.type(0), "input")),
        residual(added == Residual::Added ? flat(in, spec.type(1), "residual") : nullptr),
        record(in, spec),
        weight(in, "scaling", spec.type(0), 1),
        bias(in, "shifting", spec.type(0), 0),
        activation(static_cast<const FusedActivation*>(spec.form.epilogue)),
        options(in.epilogue_options(spec)) {}

  auto coefficients(const Walk& walk) const {
    return [walk, *this](const Walk::Slot& at) {
      Expr group = walk.group(at), channel = walk.channel(at);
      return Values{record.mean(group), record.inverse_deviation(group) * weight(channel),
                    bias(channel)};
    };
  }
  Expr deviation(const Expr& element, const Values& c) const { return input(element) - c[kMean]; }
  Expr before_activation(const Expr& element, const Values& c) const {
    Expr scaled = math::multiply_add(deviation(element, c), c[kScale], c[kShift]);
    return residual ? scaled + residual(element) : scaled;
  }

  std::function<Expr(const Expr&)> input, residual;
  Record record;
  ChannelParameter weight, bias;
  const FusedActivation* activation;
  Values options;
};

struct Differentiating : Normalising {
  Differentiating(const Signature& in, const Spec& spec, Residual added)
      : Normalising(in, spec, added), grad_output(flat(in, spec.type(1), "grad_output")) {
    if (added == Residual::Absent) return;
    const ImageParam kept = in.dense(spec.type(1).storage, 1, "kept");
    keep = [=, is_kept = in.scalar(Bool(), "is_kept")](const Expr& element, const Expr& g) {
      return stored_in_passing(is_kept, kept(element), stored(spec.type(1), g), g);
    };
  }

  Expr gradient(const Expr& element, const Values& c) const {
    return activation->gradient(before_activation(element, c), grad_output(element), options);
  }

  std::function<Expr(const Expr&)> grad_output;
  decltype(NormFormula::keep) keep;
};

}  // namespace

std::vector<const Epilogue*> fused_activations() {
  std::vector<const Epilogue*> all;
  all.reserve(kFused.size());
  for (const FusedActivation& row : kFused) all.push_back(&row);
  return all;
}

// Sums about one of the values do not cancel, unless that is an outlier. A median of three rarely
// is, and it is exact for a constant.
NormFormula moments(const Walk& walk, const Signature& in, const Spec& spec) {
  const auto input = flat(in, spec.type(0), "input");
  auto pivot = [=](const Walk::Slot& at) {
    Expr length = max(at.piece.end_pixel - at.piece.first_pixel, 0);
    auto sample = [&](int sixteenths) {
      Expr pixel = at.piece.end_pixel - 1 - length * sixteenths / 16;
      return input(as_index(pixel * walk.period + at.entry % walk.period));
    };
    return Values{median(sample(3), sample(7), sample(13))};
  };
  auto deviation = [=](const Expr& element, const Values& pivot) {
    return Values(2, input(element) - pivot[0]);
  };
  auto about_the_mean = [=](const Walk::Slot& at, const Values& sums, const Values& pivot) {
    Expr count = cast(pivot[0].type(), walk.count(at)),
         step = sums[0] / select(count > 0, count, 1);
    return Values{count, pivot[0] + step, math::at_least(sums[1] - sums[0] * step, 0)};
  };
  return {pivot, deviation, about_the_mean};
}

NormFormula normalised(const Walk& walk, const Signature& in, const Spec& spec, Residual residual) {
  const Normalising n(in, spec, residual);
  auto output = [=](const Expr& element, const Values& c) {
    return Values{
        stored(spec.type(1), n.activation->value(n.before_activation(element, c), n.options))};
  };
  return {n.coefficients(walk), output, nullptr};
}

NormFormula gradient_terms(const Walk& walk, const Signature& in, const Spec& spec,
                           Residual residual) {
  const Differentiating n(in, spec, residual);
  auto terms = [=](const Expr& element, const Values& c) {
    return Values{Internal::common_subexpression_elimination(n.gradient(element, c)),
                  n.deviation(element, c)};
  };
  return {n.coefficients(walk), terms, nullptr, n.keep};
}

NormFormula gradients(const Walk& walk, const Signature& in, const Spec& spec, Residual residual) {
  const Differentiating n(in, spec, residual);
  // Frozen statistics drop the term, as 0 times an infinite deviation would not.
  Expr is_frozen = in.scalar(Bool(), "is_frozen");
  auto results = [=](const Expr& element, const Values& c) {
    Expr g = n.gradient(element, c);
    Expr through_statistics = math::multiply_add(n.deviation(element, c), c[kTilt], c[kOffset]);
    Values both = {stored(
        spec.type(0), math::multiply_add(g, c[kScale], select(is_frozen, 0, through_statistics)))};
    if (n.residual) both.push_back(stored(spec.type(1), g));
    return both;
  };
  const ImageParam slopes = in.dense(spec.compute_type(), 1, "slopes");
  auto coefficients = [=](const Walk::Slot& at) {
    Values all = n.coefficients(walk)(at);
    all.insert(all.end(), {slopes(2 * walk.group(at)), slopes(2 * walk.group(at) + 1)});
    return all;
  };
  return {coefficients, results, nullptr};
}

}  // namespace halokern::gen
