#include "generators/logits/operators.h"
#include "generators/logits/softmax.h"
#include "generators/patterns/buffers.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// How much each class counts, in itself and through label smoothing.
class ClassWeights {
 public:
  ClassWeights(const Signature& in, const Spec& spec, Expr classes)
      : classes_(std::move(classes)),
        smoothing_(cast(spec.compute_type(), in.scalar(Float(64), "label_smoothing"))),
        are_given_(in.scalar(Bool(), "has_weights")),
        weights_(in.strided(spec.compute_type(), 1, "weights")),
        total_(in.dense(spec.compute_type(), 1, "class_total")) {}

  Expr of(const Expr& c) const {
    return only_if(are_given_, weights_(clamp(c, 0, classes_ - 1)), cast(weights_.type(), 1));
  }
  // The share of its label's weight that a pixel keeps, and the share of each class's that it gets.
  Expr kept() const { return 1 - smoothing_; }
  Expr spread() const { return smoothing_ / cast(smoothing_.type(), classes_); }
  // It is known only if there is smoothing.
  Expr total() const {
    return only_if(are_given_ && smoothing_ != 0, total_(0), cast(weights_.type(), classes_));
  }

 private:
  Expr classes_, smoothing_, are_given_;
  ImageParam weights_, total_;
};

}  // namespace

void cross_entropy(Sweep& s, const Spec& spec) {
  const Labels labels(s.in.group("labels"));
  const ClassWeights weights(s.in.group("classes"), spec, labels.classes);
  Expr label = s.once_a_pixel(labels.at(s.site)), zero = math::constant(s.logit, 0);

  enum { kSum, kOfLabel, kWeighted, kLargest };
  FuncRef state = s.running();
  state = Tuple(zero, zero, zero, SoftmaxStep::start(zero));
  const SoftmaxStep step(s.logit, state[kLargest]);
  state =
      Tuple(step.add(state[kSum], zero + 1), select(s.site.c == label, s.logit, state[kOfLabel]),
            state[kWeighted] + math::times(weights.of(s.site.c), s.logit), step.largest);

  Expr log_sum = log_of_sum(state[kSum]), weight = weights.of(label);
  Expr of_label = state[kLargest] - state[kOfLabel] + log_sum;
  Expr of_all = weights.total() * (state[kLargest] + log_sum) - state[kWeighted];
  Expr loss =
      math::times(weights.kept() * weight, of_label) + math::times(weights.spread(), of_all);
  auto if_labelled = [&](const Expr& value) {
    return select(label >= 0, value, label == Labels::kIgnored, zero, math::nan(zero));
  };
  s.define(Tuple(if_labelled(loss), state[kLargest] + log_sum, if_labelled(weight)));
}

void cross_entropy_gradient(LogitGradient& g, const Spec& spec) {
  const Type type = spec.compute_type();
  const Labels labels(g.in.group("labels"));
  const ClassWeights weights(g.in.group("classes"), spec, labels.classes);
  const ImageParam log_sums = g.in.strided(type, 4, "log_sums"),
                   grad_output = g.in.strided(type, 4, "grad_output"),
                   total_weight = g.in.dense(type, 1, "total_weight");
  Expr is_mean = g.in.scalar(Bool(), "is_mean");

  Expr label = g.once_a_pixel(labels.at(g.site)), log_sum = g.once_a_pixel(g.site.read(log_sums));
  Expr share = only_if(is_mean, 1 / total_weight(0), cast(type, 1));
  Expr scale = g.once_a_pixel(g.site.read(grad_output) * share);
  Expr of_label = g.once_a_pixel(scale * weights.kept() * weights.of(label));
  Expr of_each = g.once_a_pixel(scale * weights.spread());
  Expr of_softmax = g.once_a_pixel(math::multiply_add(of_each, weights.total(), of_label));

  Expr wanted =
      math::multiply_add(of_each, weights.of(g.site.c), select(g.site.c == label, of_label, 0));
  Expr slope = math::multiply_add(probability(g.logit, log_sum), of_softmax, -wanted);
  g.define(spec, select(label >= 0, slope, 0));
}

}  // namespace halokern::gen
