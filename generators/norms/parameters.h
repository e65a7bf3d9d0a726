// A norm's weight or bias, and its statistics as the kernels keep them.
#pragma once

#include "generators/numerics/math.h"
#include "generators/signature.h"

namespace halokern::gen {

// A number for each channel. It may be absent, or have the compute type, or have the type `narrow`.
class ChannelParameter {
 public:
  ChannelParameter(const Signature& signature, const std::string& name, const Element& narrow,
                   double absent)
      : in_(signature.group(name)),
        type_(narrow),
        absent_(Halide::Internal::make_const(narrow.compute, absent)),
        wide_(in_.strided(narrow.compute, 1, name + "_wide")),
        narrow_(in_.strided(narrow.storage, 1, name + "_narrow")),
        is_wide_(in_.scalar(Halide::Bool(), name + "_is_wide")),
        is_narrow_(in_.scalar(Halide::Bool(), name + "_is_narrow")) {}

  Expr operator()(const Expr& channel) const {
    Expr wide = only_if(is_wide_, wide_(channel), absent_);
    if (type_.bytes() > 2) return wide;
    return select(
        is_narrow_,
        type_.widen(only_if(is_narrow_, narrow_(channel), Halide::cast(type_.storage, 0))), wide);
  }

 private:
  Signature in_;
  Element type_;
  Expr absent_;
  ImageParam wide_, narrow_;
  Expr is_wide_, is_narrow_;
};

// Each group's mean and biased variance, in turn.
class Record {
 public:
  Record(const Signature& in, const Spec& spec)
      : numbers_(in.dense(spec.compute_type(), 1, "record")),
        eps_(in.scalar(Halide::Float(64), "eps")) {}

  Expr mean(const Expr& group) const { return numbers_(2 * group); }
  Expr variance(const Expr& group) const { return numbers_(2 * group + 1); }
  Expr inverse_deviation(const Expr& group) const {
    return math::inverse_root(variance(group) + cast(numbers_.type(), eps_));
  }

 private:
  ImageParam numbers_;
  Expr eps_;
};

}  // namespace halokern::gen
