// The formulas of the operators on enlarged logits. Each fills in one pattern.
#pragma once

#include "generators/logits/forward.h"
#include "generators/logits/gradient.h"

namespace halokern::gen {

// The first class with the largest value so far, or the first NaN, and that value.
struct Best {
  enum { kClass, kLargest };
  static Halide::Tuple none(const Expr& like);
  static Halide::Tuple with(const Halide::Tuple& so_far, const Expr& klass, const Expr& value);
  // A float target gets the value, and any other the class.
  static Expr result(const Spec& spec, const Halide::Tuple& best);
};

void argmax(Sweep& s, const Spec& spec);
// Of each class's score times the sigmoid of its logit.
void scored_argmax(Sweep& s, const Spec& spec);

// Each pixel's log of the sum of exponentials, its loss, and its weight in the mean. The last two
// are NaN where the label is out of range.
void cross_entropy(Sweep& s, const Spec& spec);
void cross_entropy_gradient(LogitGradient& g, const Spec& spec);

void binary_loss(LogitMap& map, const Spec& spec);
void binary_loss_sums(PlaneSums& sums, const Spec& spec);
void binary_loss_gradient(LogitGradient& g, const Spec& spec);

// The overlap's sums are of p, p * t and t. For class indices a sweep comes first, and gives each
// pixel's log of the sum of exponentials, its label, and the mean slope of the loss over its p.
void softmax(Sweep& s, const Spec& spec);
void softmax_overlap(PlaneSums& sums, const Spec& spec);
void softmax_overlap_gradient(LogitGradient& g, const Spec& spec);
void sigmoid_overlap(PlaneSums& sums, const Spec& spec);
void sigmoid_overlap_gradient(LogitGradient& g, const Spec& spec);

}  // namespace halokern::gen
