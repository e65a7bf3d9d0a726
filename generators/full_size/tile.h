// Logits that have their labels' size already. A tile is some pixels of one row with all their
// classes, and stays on the chip from its softmax to its last use. So each direction reads the
// logits once, and nothing is kept between the two.
//
// A formula sees this interface. Where the tile lies meanwhile is up to the classes that derive
// from it: in a CPU's cache, in a GPU's registers, or in its shared memory.
#pragma once

#include "generators/logits/operands.h"

namespace halokern::gen {

class Tile {
 public:
  using OfClass = std::function<Expr(const Expr& c)>;
  struct Softmax {
    Expr largest, sum;  // of the exponentials of the logits less the largest
    Expr weighted_sum;
  };
  struct Fetched {
    Func values;
    std::vector<Expr> likely;
  };

  Tile(const Tile&) = delete;
  Tile& operator=(const Tile&) = delete;
  virtual ~Tile() = default;

  // These are expressions for the pixel at `site`.
  virtual Expr logit(const Expr& c) const = 0;
  virtual Softmax softmax(const OfClass& weight) = 0;
  // A term of its sum.
  virtual Expr exp(const Expr& c, const Expr& largest) const;
  // It is 0, and costs nothing, unless `is_wanted`.
  Expr sum_over_classes(const Expr& is_wanted, const OfClass& term);
  // Computes a value once for a pixel. Each of the `likely` conditions gets code of its own.
  Expr fetch(const Expr& value, const std::vector<Expr>& likely = {});
  // Holds a few values of each pixel for a second pass over its classes.
  std::vector<Expr> keep(const std::vector<Expr>& values);
  // Makes `result` a tensor like the source, with these values.
  virtual void store(const OfClass& value) = 0;

  int lanes;  // a tile's pixels are `columns` vectors of so many
  Element type;
  Signature in;
  ImageParam source;  // (x, c, y, z, n)
  Signature sizes = in.group("tile");
  Expr classes = sizes.integer("class_count"), width = sizes.integer("width");
  Expr columns = sizes.integer("columns"), tiles_in_row = sizes.integer("tiles_in_row");
  // An image may have more tiles than its rows need.
  Expr tiles_in_image = sizes.integer("tiles_in_image"), tiles = sizes.integer("tiles");
  Expr tiles_per_task = sizes.integer("tiles_per_task");

  // See cached_tile.h.
  struct Caching {
    Signature of;
    Expr together = of.integer("together");
    Expr next_source = of.scalar(Halide::Int(64), "next_source");
    Expr next_target = of.scalar(Halide::Int(64), "next_target");
    Expr next_labels = of.scalar(Halide::Int(64), "next_labels"),
         label_size = of.integer("label_size");
  } caching{in.group("caching")};
  // See shared_tile.h. The tile takes `vectors` of shared memory.
  struct Staging {
    Signature of;
    Expr team = of.integer("team"), column_bits = of.integer("column_bits");
    Expr batches = of.integer("batches"), vectors = of.integer("vectors"),
         length = of.integer("length");
    Expr pixel_stride = of.integer("pixel_stride");
    Expr column_step = of.integer("column_step"), lane_step = of.integer("lane_step");
  } staging{in.group("staging")};

  Var lane{"lane"}, column{"column"}, tile{"tile"};
  Site site;
  // Otherwise the pixel is a spare one, which repeats another.
  Expr is_inside;
  // Threads that go across the classes should each start at another column.
  bool rotates = false;
  Expr likely;  // a condition on the arguments under which the formula is shorter, if there is one

  std::vector<Fetched> fetched;
  Func further{"further"}, kept{"kept"}, result{"result"};

 protected:
  Tile(const Spec& spec, int lanes);

  // Sets the site's row, and gives the tile's first pixel in it. That lies past the end for a tile
  // that no row needs.
  Expr find_row();
  // Where a row holds at least one tile, its last is moved to end with it. This sets the site,
  // given its place in the tile, and gives the tile's first pixel. That is a multiple of `unit`.
  Expr shift_inwards(const Expr& place, int unit = 1);

 private:
  bool has_one_row_;
};

// Defines `f` at these places alone. Where a place is met twice, its values are the same.
void scatter(Func& f, const std::vector<Expr>& place, const Halide::Tuple& values);

}  // namespace halokern::gen
