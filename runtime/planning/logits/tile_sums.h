// Lays out the partial sums that the tiles of logits at full size leave, for add_up to finish.
#pragma once

#include "runtime/planning/core/sums.h"
#include "runtime/planning/logits/tiles.h"

namespace halokern::detail {

// Two lists, for the pattern PixelSums.
class PixelPartials {
 public:
  PixelPartials(const LogitTiles& tiles, DType type);

  size_t bytes() const;
  void place(std::byte* memory);
  const Buffer* buffer(int kind) const { return &buffers_.at(kind); }
  int64_t bundles() const { return bundles_of(tiles_.cut()); }
  const Lists& lists() const { return lists_; }

 private:
  static int64_t slots_of(const LogitTiles::Cut& cut);
  int64_t bundles_of(const LogitTiles::Cut& cut) const;

  const LogitTiles& tiles_;
  Lists lists_;
  std::array<Buffer, 2> buffers_;
};

// Three lists for each class of each image, and one more of them all, for the pattern ClassSums.
class ClassPartials {
 public:
  ClassPartials(const LogitTiles& tiles, const ConstTensorView& logits);

  bool fits() const;
  size_t bytes() const;
  void place(std::byte* memory);
  const Buffer* buffer(int kind) const { return &buffers_.at(kind); }
  GroupsGroup arguments() const;
  int64_t steps() const { return grouping_of(tiles_.cut()).steps; }
  const Lists& lists() const { return lists_; }
  const Lists& witnesses() const { return witnesses_; }

 private:
  struct Grouping {
    int64_t slices, steps, groups;
  };
  Grouping grouping_of(const LogitTiles::Cut& cut) const;
  int64_t most_terms() const;

  const LogitTiles& tiles_;
  Lists lists_, witnesses_;
  std::array<Buffer, 4> buffers_;
};

}  // namespace halokern::detail
