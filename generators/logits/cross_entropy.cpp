#include "generators/logits/formulas.h"
#include "generators/logits/softmax.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// How much each class counts, in itself and through label smoothing.
class ClassWeights {
 public:
  ClassWeights(const Signature& in, const Spec& spec, Expr classes)
      : classes_(std::move(classes)),
        smoothing_(cast(spec.compute_type(), in.scalar(Float(64), "label_smoothing"))),
        is_smoothed_(in.scalar(Bool(), "is_smoothed")),
        are_given_(in.scalar(Bool(), "has_weights")),
        weights_(in.strided(spec.compute_type(), 1, "weights")),
        total_(in.dense(spec.compute_type(), 1, "class_total")) {}

  Expr of(const Expr& c) const {
    return only_if(are_given_, weights_(clamp(c, 0, classes_ - 1)), cast(weights_.type(), 1));
  }
  Expr are_equal() const { return !are_given_; }
  Expr are_sharp() const { return !is_smoothed_; }
  // The share of its label's weight that a pixel keeps, and the share of each class's that it gets.
  Expr kept() const { return 1 - smoothing_; }
  Expr spread() const { return smoothing_ / cast(smoothing_.type(), classes_); }
  // It is known only if there is smoothing.
  Expr total() const {
    return only_if(are_given_ && is_smoothed_, total_(0), cast(weights_.type(), classes_));
  }

 private:
  Expr classes_, smoothing_, is_smoothed_, are_given_;
  ImageParam weights_, total_;
};

}  // namespace

void cross_entropy(Sweep& s, const Spec& spec) {
  const Labels labels(s.in.group("labels"));
  const ClassWeights weights(s.in.group("classes"), spec, labels.classes);
  Expr label = s.fetch(labels), presence = s.presence(), zero = math::constant(s.logit, 0);
  Expr class_weight = s.fetch(weights.of(s.site.c) * presence);
  s.likely = weights.are_sharp();

  // For smoothing, `kGaps` weighs how far each class so far lies below the largest.
  enum { kSum, kOfLabel, kGaps, kWeights, kLargest };
  FuncRef state = s.running();
  state = Tuple(zero, zero, zero, zero, SoftmaxStep::start(zero));
  const SoftmaxStep step(s, state[kLargest]);
  auto pick = [&](const Expr& found) { return select(s.site.c == label, s.logit, found); };
  auto if_smoothed = [&](const Expr& sum, const Expr& term) {
    return select(weights.are_sharp(), zero,
                  s.fold(sum, [&](const Expr& so_far) { return so_far + term; }));
  };
  Expr widened = state[kGaps] + math::times(state[kWeights], step.largest - state[kLargest]);
  state = Tuple(step.add(state[kSum], presence), s.fold(state[kOfLabel], pick),
                if_smoothed(widened, math::times(class_weight, step.largest - s.logit)),
                if_smoothed(state[kWeights], class_weight), step.largest);

  Expr log_sum = log_of_sum(state[kSum]), weight = weights.of(label);
  Expr of_label = state[kLargest] - state[kOfLabel] + log_sum;
  Expr of_all = weights.total() * log_sum + state[kGaps];
  Expr loss =
      math::times(weights.kept() * weight, of_label) + math::times(weights.spread(), of_all);
  auto if_labelled = [&](const Expr& value) {
    return select(label >= 0, value, label == Labels::kIgnored, zero, math::nan(zero));
  };
  s.define(Tuple(if_labelled(loss), state[kLargest], inverse_of_sum(state[kSum], label),
                 if_labelled(weight)));
}

void cross_entropy_gradient(LogitGradient& g, const Spec& spec) {
  const Type type = spec.compute_type();
  const Labels labels(g.in.group("labels"));
  const ClassWeights weights(g.in.group("classes"), spec, labels.classes);
  const StoredSoftmax softmax(g, spec);
  const ImageParam grad_output = g.in.strided(type, 4, "grad_output"),
                   total_weight = g.in.dense(type, 1, "total_weight");
  Expr is_mean = g.in.scalar(Bool(), "is_mean");

  Expr label = g.fetch(labels);
  Expr share = g.fetch(only_if(is_mean, 1 / total_weight(0), cast(type, 1)));
  Expr scale = g.fetch(g.site.read(grad_output) * share);
  Expr of_label = g.fetch(scale * weights.kept() * weights.of(label), {weights.are_equal()});
  Expr of_each = scale * weights.spread();
  Expr of_exp =
      math::multiply_add(of_each, g.fetch(weights.total()), of_label) * softmax.inverse_sum;

  Expr minus_wanted = math::multiply_add(of_each, g.fetch(-weights.of(g.site.c)),
                                         select(g.fetch(g.site.c) == label, -of_label, 0));
  g.define(math::multiply_add(relative_exp(g.logit, softmax.largest), of_exp, minus_wanted),
           label != Labels::kIgnored);
}

}  // namespace halokern::gen
