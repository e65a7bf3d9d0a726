// How a kernel reads the input: with which variant, and in place or from a copy.
#pragma once

#include "runtime/planning/sampling/lists.h"

namespace halokern::detail {

// The kernel also has a tensor of points, which is the output or its gradient.
class Input {
 public:
  // `crossing` is the form that reads vectors of channels, beside points at any strides.
  Input(const Sampler& of, const Need& need, const Form& crossing, const ConstTensorView& points);

  // Whether only the layout of the points keeps it from vectors of channels. Like bytes(), this
  // does not depend on where the tensors start.
  bool wants_other_points() const { return wants_other_points_; }
  size_t bytes() const;
  int64_t images_at_once() const { return images_at_once_; }

  const Variant& variant(const ConstTensorView& points) const;
  Sampler::Windows windows(const Variant& variant, Range points, Range images) const;
  // It makes the copy, if there is one.
  const Buffer& lay_out(Buffer& buffer, Range images, std::byte* scratch) const;

 private:
  int alignment(const Variant& variant) const;
  bool suits(const Variant* variant, const ConstTensorView& tensor) const;

  const Sampler& of_;
  Need need_;
  const Variant *along_channels_, *crossing_;
  ConstTensorView read_;  // the input, or a copy of it that has no address
  bool is_copied_ = false, wants_other_points_ = false;
  int64_t images_at_once_;
};

}  // namespace halokern::detail
