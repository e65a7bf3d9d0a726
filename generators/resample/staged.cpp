#include "generators/resample/staged.h"

#include "generators/resample/ends.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// Where a tile starts in the target.
struct Corner {
  Expr x, y, z, c, n;
};

class StagedBuilder {
 public:
  StagedBuilder(Staged& staged, const Spec& spec, bool expands)
      : s_(staged),
        b_(staged.blocking),
        form_(spec.form),
        ends_(in_, spec),
        row_run_(expands ? b_.group : b_.rows),
        corner_(corner_of(s_.tile)) {
    ends_.lay_out_source(s_.source, b_.source_lanes);
    // At the right edge the window moves inwards, so that no load needs a clamp.
    Expr vector = s_.horizontal.first(corner_.x / channels_) * channels_ / b_.source_lanes;
    s_.origin(s_.tile) = Tuple(min(vector, source_width_ / b_.source_lanes - s_.span_x),
                               form_.axis_count() > 1 ? s_.vertical.first(corner_.y) : corner_.y);
    left_ = Gather::as_index(s_.origin(s_.tile)[0]);
    s_.first_rows(s_.block, s_.tile) = s_.vertical.first(corner_.y + s_.block * b_.group);
  }

  void expand() {
    const std::vector<Var> vars = {s_.i, s_.j, s_.block, s_.plane, s_.tile};
    Expr top = Gather::as_index(s_.origin(s_.tile)[1]);
    s_.rows(vars) = image(vars, min(top + s_.block * b_.rows + s_.j, source_height_ - 1));
    if (b_.channels > 1) {
      filter_pixels();
    } else {
      filter_rows();
      s_.stage(s_.x, s_.row, s_.plane, s_.tile) =
          s_.columns(s_.x, s_.row % b_.rows, s_.row / b_.rows, s_.plane, s_.tile);
    }

    auto staged = [&](const Expr& row) {
      return s_.stage(staged_column(), within(row, s_.span_y * b_.rows), s_.plane, s_.tile);
    };
    Expr leader = corner_.y + s_.block * b_.group;
    const std::vector<Var> target = {s_.x, s_.j, s_.block, s_.plane, s_.tile};
    Func values("values");
    values(target) =
        form_.axis_count() == 1
            ? staged(s_.block * b_.group + s_.j)
            : s_.vertical.define(target, leader + s_.j, [&](const Expr& k) {
                return staged(s_.first_rows(s_.block, s_.tile) + s_.vertical.step(k) - top);
              });
    store(values, form_.layout == Layout::Aligned ? b_.target_lanes : 1);
  }

  void shrink() {
    const std::vector<Var> vars = {s_.i, s_.j, s_.block, s_.plane, s_.tile};
    Expr row = corner_.y + s_.block * b_.rows + s_.j;
    if (form_.axis_count() == 1) {
      s_.loaded(vars) = image(vars, min(row, source_height_ - 1));
    } else {
      // Indexed by the tap that reads it, which keeps the bounds of the depth pass exact.
      Var k("k"), group("group");
      const std::vector<Var> tap_vars = {s_.i, k, group, s_.plane, s_.tile};
      Func tapped("tapped");
      tapped(tap_vars) =
          image(tap_vars, Gather::as_index(s_.first_rows(group, s_.tile)) + s_.vertical.step(k));
      s_.loaded(vars) = s_.vertical.define(vars, row, [&](const Expr& tap) {
        return tapped(s_.i, tap, (s_.block * b_.rows + s_.j) / b_.group, s_.plane, s_.tile);
      });
    }
    s_.rows(vars) = s_.loaded(vars);
    if (b_.channels > 1) {
      filter_pixels();
      s_.columns(s_.x, s_.j, s_.block, s_.plane, s_.tile) =
          s_.stage(staged_column(), s_.block * b_.rows + s_.j, s_.plane, s_.tile);
    } else {
      filter_rows();
    }
    store(s_.columns, 1);
  }

 private:
  Corner corner_of(const Expr& tile) const {
    Expr band = tile / tiles_x_;
    Expr slice = band / tiles_y_;
    Expr stack = b_.stacks_slices ? slice : slice / depth_;
    return {tile % tiles_x_ * s_.tile_x * b_.target_lanes, band % tiles_y_ * s_.tile_y * row_run_,
            slice % depth_, stack % tiles_c_ * s_.tile_c * b_.planes, stack / tiles_c_};
  }

  // The tile's corner in one of its planes, which is counted from the image's first.
  Corner in_plane(Corner corner, const Expr& plane) const {
    if (b_.stacks_slices) corner.z = plane % depth_;
    corner.c = b_.stacks_slices ? plane / depth_ : plane;
    return corner;
  }

  // Column `i` of the tile in one source row, with the depth already resampled.
  Expr image(const std::vector<Var>& vars, const Expr& row) {
    const Corner at = in_plane(corner_, min(corner_.c + s_.plane, planes_ - 1));
    auto load = [&](const Expr& slice) {
      return ends_.load(s_.source(left_ * b_.source_lanes + s_.i, row, slice, at.c, at.n));
    };
    if (form_.axis_count() < 3) return load(0);
    return s_.depth.define(vars, at.z,
                           [&](const Expr& k) { return load(s_.depth.index(at.z, k)); });
  }

  // Here `first_columns` counts groups of columns, which only rows of one channel have.
  void filter_rows() {
    Expr pixel = (corner_.x + s_.x * b_.group_x) / channels_;
    Expr channel = (corner_.x + s_.x) % channels_;
    s_.first_columns(s_.x, s_.tile) =
        Tuple(pixel, s_.horizontal.first(pixel) * channels_ + channel - left_ * b_.source_lanes);
    const Tuple first = s_.first_columns(s_.x / b_.group_x, s_.tile);
    auto tap = [&](const Expr& k) {
      Expr column = first[1] + s_.horizontal.step(k) * channels_;
      column = unsafe_promise_clamped(column, 0, s_.span_x * b_.source_lanes - 1);
      return s_.rows(column, s_.j, s_.block, s_.plane, s_.tile);
    };
    s_.columns(s_.x, s_.j, s_.block, s_.plane, s_.tile) =
        s_.horizontal.define({s_.j, s_.x, s_.block, s_.plane, s_.tile},
                             b_.group_x > 1 ? corner_.x + s_.x : Gather::as_index(first[0]), tap);
  }

  // The same into `stage`, for the whole pixels that a tile touches. The last vector of a pixel's
  // channels moves inwards.
  void filter_pixels() {
    Expr pixel = corner_.x / channels_ + s_.x;
    s_.first_columns(s_.x, s_.tile) = s_.horizontal.first(pixel) * channels_ - left_;
    auto tap = [&](const Expr& k) {
      Expr column = s_.first_columns(s_.x, s_.tile) + k * channels_ + s_.channel;
      return s_.rows(within(column, s_.span_x), s_.j, s_.block, s_.plane, s_.tile);
    };
    s_.horizontal.define({s_.channel, s_.j, s_.x, s_.block, s_.plane, s_.tile}, pixel, tap);

    RDom r(0, b_.channels, 0, (channels_ + b_.channels - 1) / b_.channels, 0, pixels(), "fill");
    s_.fill = {r.x, r.y, r.z};
    Expr channel = min(r.y * b_.channels, channels_ - b_.channels) + r.x;
    s_.stage(s_.x, s_.row, s_.plane, s_.tile) = undef(ends_.source.compute);
    s_.stage(within(r.z * channels_ + channel, pixels() * channels_), s_.row, s_.plane, s_.tile) =
        s_.horizontal({channel, s_.row % b_.rows, r.z, s_.row / b_.rows, s_.plane, s_.tile});
    s_.stage.update().allow_race_conditions();
  }

  Expr pixels() const { return (s_.tile_x * b_.target_lanes + 2 * channels_ - 2) / channels_; }
  Expr staged_column() const {
    if (b_.channels == 1) return s_.x;
    return within(s_.x + corner_.x % channels_, pixels() * channels_);
  }

  // Scatters each tile to its place. No two items share an element, so they may run in parallel.
  void store(const Func& values, int alignment) {
    Expr items = s_.tile_x * s_.tile_y * s_.tile_c;
    const std::vector<Expr> extents =
        b_.deals_items ? std::vector<Expr>{(items + s_.threads - 1) / s_.threads, s_.threads, 1}
                       : std::vector<Expr>{s_.tile_x, s_.tile_y, s_.tile_c};
    RDom r({{0, b_.target_lanes},
            {0, row_run_},
            {0, b_.planes},
            {0, extents[0]},
            {0, extents[1]},
            {0, extents[2]},
            {0, tiles_}},
           "store");
    s_.store = {r[0], r[1], r[2], r[3], r[4], r[5], r[6]};
    const auto& at = s_.store;

    Expr item = at.x * s_.threads + at.y;
    // Bounds inference is exact only without %, and where it can see that a divisor is positive.
    Expr line = item / max(s_.tile_x, 1);
    Expr sheet = line / max(s_.tile_y, 1);
    Expr vector = b_.deals_items ? item - line * s_.tile_x : at.x;
    Expr row_run = b_.deals_items ? line - sheet * s_.tile_y : at.y;
    Expr plane_run = b_.deals_items ? sheet : at.c;
    const Corner corner = corner_of(at.tile);
    Expr column = vector * b_.target_lanes + at.lane;
    Expr plane = plane_run * b_.planes + at.plane;
    Expr y = corner.y + row_run * row_run_ + at.j;
    Expr c = corner.c + plane;

    guard(r, corner.x + (alignment > 1 ? vector * b_.target_lanes : column), width_);
    if (b_.deals_items) {
      // What lies past the last row or plane equals it. Storing that again costs less than a
      // branch.
      guard(r, item, items);
      guard(r, corner.y + row_run * row_run_, height_);
      guard(r, corner.c + plane_run * b_.planes, planes_);
      y = min(y, height_ - 1);
      c = min(c, planes_ - 1);
    } else {
      guard(r, y, height_);
      guard(r, c, planes_);
    }

    s_.result(Var(), Var(), Var(), Var(), Var()) = undef(ends_.target.storage);
    const Corner to = in_plane(corner, c);
    s_.result(to.x + column, y, to.z, to.c, to.n) =
        ends_.store(values(column, at.j, row_run, plane, at.tile));
    s_.result.update().allow_race_conditions();
    ends_.lay_out_target(s_.result.output_buffer(), alignment);
  }

  Staged& s_;
  const Signature& in_ = s_.in;
  const Staged::Blocking& b_;
  Form form_;
  Ends ends_;
  int row_run_;
  Expr channels_ = form_.layout == Layout::Rows ? 1 : in_.integer("channels");
  Expr source_width_ = in_.integer("source_width"), source_height_ = in_.integer("source_height");
  Expr width_ = in_.integer("width"), height_ = in_.integer("height"),
       depth_ = in_.integer("depth"), planes_ = in_.integer("planes");
  Expr tiles_x_ = in_.integer("tiles_x"), tiles_y_ = in_.integer("tiles_y"),
       tiles_c_ = in_.integer("tiles_c"), tiles_ = in_.integer("tiles");
  Corner corner_;
  Expr left_;  // the first source vector of the tile
};

}  // namespace

Staged::Staged(const Spec& spec, Order order, Gather::Sum sum, const Blocking& blocking)
    : blocking(blocking),
      horizontal(in.group("weights"), "horizontal", spec,
                 blocking.group_x > 1 ? Gather::Sum::Selecting : sum, blocking.group_x,
                 blocking.unroll_x),
      vertical(in.group("weights"), "vertical", spec, sum, blocking.group, blocking.unroll_y),
      depth(in.group("weights"), "depth", spec, sum, 1, blocking.unroll_z),
      source(in.strided(spec.type(0).storage, 5, "source")) {
  StagedBuilder builder(*this, spec, order == Order::Expand);
  order == Order::Expand ? builder.expand() : builder.shrink();
}

}  // namespace halokern::gen
