// Cuts logits at full size into the tiles of generators/full_size/tile.h, and chooses a variant.
#pragma once

#include "runtime/planning/logits/operands.h"

namespace halokern::detail {

struct TiledTensors {
  const ConstTensorView &logits, &labels;
  const ConstTensorView* of_pixels = nullptr;  // another with the labels' shape
  const ConstTensorView* gradient = nullptr;
  bool keeps_images_apart = false;
  bool goes_across_classes = false;  // neighbouring threads do, in some step
};

class LogitTiles {
 public:
  // One way to cut. A tile has `columns` times the variant's lanes in pixels.
  struct Cut {
    int64_t pixels() const { return columns * variant->knobs.lanes; }

    const Variant* variant = nullptr;
    int64_t columns = 0;
  };

  LogitTiles(Call& call, const Kernel& kernel, const TiledTensors& tensors);

  // False if the build has no variant for these tensors.
  bool applies() const { return cut().variant != nullptr; }
  const Cut& cut() const { return is_aligned_ ? *aligned_ : direct_; }
  // The most that `need` asks of the cuts that some alignment could lead to.
  int64_t most(const std::function<int64_t(const Cut&)>& need) const;

  int64_t width() const { return axes_[0].extent; }
  int64_t count(const Cut& of) const;
  // Also shares out the CPU's work. A unit of so many tiles lies within one image.
  TileGroup arguments(int64_t tiles_in_unit = 1) const;
  CachingGroup caching() const;
  StagingGroup staging() const;
  // With its axes merged as the tiles need them.
  ConstTensorView labels() const { return merged(tensors_.labels, kLabels); }
  ConstTensorView of_pixels() const { return merged(*tensors_.of_pixels, kOfPixels); }
  const Buffer* source() const { return &source_; }
  const Buffer* gradient() const { return &gradient_; }

  const std::string_view shapes;

 private:
  enum Role { kLogits, kGradient, kLabels, kOfPixels };

  void merge_axes();
  bool has_narrow_operands() const;
  bool are_planes(int64_t vector) const;
  bool are_interleaved(int64_t vector) const;
  Cut cut_for_a_cpu(const Need& need) const;
  std::optional<Cut> cut_for_registers(const Need& need, const Form& form) const;
  bool gains_by_staging() const;
  std::optional<Cut> cut_for_staging(const Need& need) const;
  void choose_for_a_gpu(const Need& need);
  int64_t pixel_stride(const Variant& variant) const;
  ConstTensorView merged(const ConstTensorView& view, Role role) const;
  void lay_out(Buffer& buffer, const ConstTensorView& view, Role role) const;

  Call& call_;
  TiledTensors tensors_;
  int64_t classes_;
  std::array<Loops::Loop, 4> axes_;  // x, y, z and n
  Cut direct_;
  std::optional<Cut> aligned_;  // a better one, if the tensors start aligned
  bool is_aligned_ = false;
  Buffer source_, gradient_;
};

}  // namespace halokern::detail
