// What cross entropy makes of a pixel's softmax, however that was found.
#pragma once

#include "generators/logits/softmax.h"

namespace halokern::gen {

// How much each class counts, in itself and through label smoothing.
class ClassWeights {
 public:
  ClassWeights(const Signature& in, const Spec& spec, Expr classes)
      : classes_(std::move(classes)),
        smoothing_(cast(spec.compute_type(), in.scalar(Halide::Float(64), "label_smoothing"))),
        is_smoothed_(in.scalar(Halide::Bool(), "is_smoothed")),
        are_given_(in.scalar(Halide::Bool(), "has_weights")),
        weights_(in.strided(spec.compute_type(), 1, "weights")),
        total_(in.dense(spec.compute_type(), 1, "class_total")) {}

  Expr of(const Expr& c) const {
    return only_if(are_given_, weights_(clamp(c, 0, classes_ - 1)),
                   Halide::cast(weights_.type(), 1));
  }
  Expr are_equal() const { return !are_given_; }
  Expr are_sharp() const { return !is_smoothed_; }
  Expr are_plain() const { return are_equal() && are_sharp(); }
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

// A pixel's loss, and its weight in the mean. Both are NaN if its label is out of range.
struct PixelEntropy {
  // `gap` is how far the label's logit lies below the largest, and `gaps` weighs that of each
  // class.
  PixelEntropy(const ClassWeights& weights, const Expr& label, const Expr& sum, const Expr& gap,
               const Expr& gaps) {
    Expr log_sum = log_of_sum(sum), own = weights.of(label), zero = math::constant(sum, 0);
    auto if_labelled = [&](const Expr& value) {
      return select(label >= 0, value, label == Labels::kIgnored, zero, math::nan(zero));
    };
    Expr of_all = math::times(weights.spread(), weights.total() * log_sum + gaps);
    loss = if_labelled(select(weights.are_sharp(), math::times(own, gap + log_sum),
                              math::times(weights.kept() * own, gap + log_sum) + of_all));
    weight = if_labelled(own);
  }

  Expr loss, weight;
};

}  // namespace halokern::gen
