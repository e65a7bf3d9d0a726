#include "generators/resample/sliding.h"

#include "generators/resample/ends.h"
#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// `count` units of `size`, for an index that bounds inference cannot follow.
Expr units(const Expr& count, int size) {
  return unsafe_promise_clamped(count, 0, (Int(32).max() - 16) / size - 1) * size;
}

// Along the row, the rows, the slices, the planes and the images.
struct Place {
  Place(Expr x, Expr y, Expr z, Expr c, Expr n)
      : x(std::move(x)), y(std::move(y)), z(std::move(z)), c(std::move(c)), n(std::move(n)) {}
  Place(const Signature& in, const std::string& name)
      : x(in.integer(name + "_x")),
        y(in.integer(name + "_y")),
        z(in.integer(name + "_z")),
        c(in.integer(name + "_c")),
        n(in.integer(name + "_n")) {}

  Expr x, y, z, c, n;
};

// A table whose entries lie target by target; see tables.h.
class SlidingTable {
 public:
  SlidingTable(const Signature& in, const std::string& name, int taps)
      : words_(in.dense(Float(32), 1, name)), taps_(taps) {}

  Expr weight(const Expr& o, const Expr& k) const { return words_(units(o, 2 * taps_) + k); }
  Expr first_source(const Expr& o) const { return reinterpret<int>(weight(o, taps_)); }
  Expr targets_before(const Expr& i) const { return reinterpret<int>(weight(i, taps_ + 1)); }

 private:
  ImageParam words_;
  int taps_;
};

class SlidingBuilder {
 public:
  SlidingBuilder(Sliding& sliding, const Spec& spec, int lanes, int steps)
      : s_(sliding), form_(sliding.form), ends_(sliding.in, spec), lanes_(lanes), steps_(steps) {}

  void build() {
    find_origin();
    lay_out_tiles();
    find_columns();
    filter_rows();
    filter_columns();
    emit();
    if (form_.is_staged) s_.targets.copy_out(s_.result, s_.finished, tiles_.n);
    require_dense_rows(s_.result.output_buffer());
  }

 private:
  // The channels of a pixel share their column.
  Expr own(const Expr& lane) const { return form_.by_pixels ? 0 : lane; }
  Expr pixel_of(const Expr& x) const { return form_.is_planar ? x : x / channels_; }
  Expr pixel_stride() const { return form_.is_planar ? 1 : source_strides_.x; }
  Expr left() const { return s_.origin(s_.tile)[0]; }
  Expr top() const { return s_.origin(s_.tile)[1]; }
  Expr first_source() const { return s_.origin(s_.tile)[2]; }

  Expr sum_of_taps(const std::function<Expr(int)>& weight,
                   const std::function<Expr(int)>& value) const {
    return unrolled_sum(form_.taps, weight, value, ZeroWeights::Skipped);
  }

  static Expr offset(const Place& strides, const Place& at) {
    return at.y * strides.y + at.z * strides.z + at.c * strides.c + at.n * strides.n;
  }

  Place find_corner() const {
    Expr band = s_.tile / tiles_.x;
    Expr slice = band / tiles_.y;
    Expr stack = form_.axes == 3 ? slice / tiles_.z : slice;
    Expr top = band % tiles_.y * tile_height_;
    return {min(s_.tile % tiles_.x * tile_width_, size_.x - tile_width_),
            form_.is_staged ? min(top, size_.y - tile_height_) : top,
            form_.axes == 3 ? slice % tiles_.z : 0,
            min(stack % tiles_.c * tile_planes_, size_.c - tile_planes_), stack / tiles_.c};
  }

  void find_origin() {
    Expr first_x = form_.layout == Layout::Aligned ? corner_.x * lanes_ : pixel_of(corner_.x);
    Expr x = form_.copies_in ? min(horizontal_.first_source(first_x), last_left_) : 0;
    Expr y = form_.axes == 1 ? corner_.y : min(vertical_.first_source(corner_.y), last_top_);
    Expr z = form_.axes == 3 ? depth_.first_source(corner_.z) : 0;
    s_.origin(s_.tile) = Tuple(x, y,
                               source_lead_ + x * pixel_stride() +
                                   offset(source_strides_, {0, y, z, corner_.c, corner_.n}));
  }

  void lay_out_tiles() {
    s_.targets.lay_out({target_lead_ + corner_.x + offset(target_, corner_), tile_width_,
                        tile_height_, tile_planes_, target_.y, target_.c, 0},
                       ends_.target, s_.threads);
    if (!form_.copies_in) return;
    s_.sources.lay_out(
        {first_source(), source_width_, source_height_, tile_planes_, source_strides_.y,
         source_strides_.c, source_strides_.z, form_.axes == 3 ? form_.taps : 1},
        ends_.source, s_.threads);
    s_.sources.copy_in(s_.copied, source_, select(gapless_ > 0, source_lead_, Int(32).max() - 16),
                       source_lead_ + gapless_);
  }

  // A spare thread repeats the work of another, which costs less than a branch.
  void find_columns() {
    Expr plane = min(s_.thread / across_, tile_planes_ - 1), slot = s_.thread % across_;
    // The threads take turns along a row, which spreads them over the banks of shared memory.
    Expr within = form_.is_staged ? min(slot + s_.lane * across_, tile_width_ - 1) : slot;
    Expr x = form_.layout == Layout::Aligned ? (corner_.x + within) * lanes_ + s_.lane
                                             : corner_.x + within;
    Expr pixel = pixel_of(x), channel = form_.is_planar ? 0 : x - pixel * channels_;

    Expr first =
        form_.copies_in ? s_.sources.start_of(plane) : first_source() + plane * source_strides_.c;
    s_.columns(s_.lane, s_.thread, s_.tile) =
        first + (horizontal_.first_source(pixel) - left()) * pixel_stride() + channel;
    s_.column_weights(s_.i, s_.lane, s_.thread, s_.tile) = horizontal_.weight(pixel, s_.i);

    Expr column = form_.by_pixels ? pixel * target_.x + channel : corner_.x + within;
    s_.sink(s_.lane, s_.thread, s_.tile) =
        form_.is_staged ? s_.targets.start_of(plane) + within
                        : column + plane * target_.c + offset(target_, corner_);
  }

  void filter_rows() {
    const Runs& runs = s_.sources;
    // An iteration of several steps may reach past either end.
    Expr y = steps_ > 1 ? clamp(s_.row, 0, source_height_ - 1) : Expr(s_.row);
    Expr start = s_.columns(own(s_.lane), s_.thread, s_.tile);
    auto stored = [&](int kx, int kz) -> Expr {
      // A constant outside a promise becomes part of the instruction.
      const int beside = form_.is_planar ? kx : 0;
      Expr pixel = start + (kx - beside) * pixel_stride();
      if (!form_.copies_in) {
        pixel += y * source_strides_.y + kz * source_strides_.z;
        return source_(form_.by_pixels ? units(pixel, lanes_) + s_.lane : units(pixel, 1) + beside);
      }
      pixel += y * runs.row_pitch + kz * runs.slice_pitch;
      Expr last = runs.size() - (form_.is_planar ? form_.taps : 1);
      return s_.copied(unsafe_promise_clamped(pixel, 0, last) + beside, s_.tile);
    };
    auto through_depth = [&](int kx) {
      if (form_.axes < 3) return ends_.load(stored(kx, 0));
      return sum_of_taps([&](int k) { return depth_.weight(corner_.z, k); },
                         [&](int k) { return ends_.load(stored(kx, k)); });
    };
    auto weight = [&](int k) -> Expr {
      return s_.column_weights(k, own(s_.lane), s_.thread, s_.tile);
    };
    s_.window(s_.lane, s_.row, s_.thread, s_.tile) = sum_of_taps(weight, through_depth);
  }

  // Rows count from the tile's first, in the source and in the target.
  void filter_columns() {
    s_.tile_weights(s_.i, s_.row, s_.tile) =
        vertical_.weight(corner_.y + min(s_.row, rows_ - 1), s_.i);
    Expr source_row = min(top() + s_.position, last_top_ + source_height_);
    s_.tile_rows(s_.position, s_.tile) =
        clamp(vertical_.targets_before(source_row) - corner_.y, 0, rows_);
    auto entry = [&](const Expr& e) { return unsafe_promise_clamped(e, 0, s_.entries - 1); };
    s_.first_rows(s_.position, s_.tile) = form_.axes == 1
                                              ? min(s_.position, tile_height_ - 1)
                                              : s_.tile_rows(entry(s_.position), s_.tile);
    s_.row_weights(s_.i, s_.row, s_.position, s_.tile) =
        s_.tile_weights(s_.i, entry(s_.first_rows(s_.position, s_.tile) + s_.row), s_.tile);

    Var step("step"), iteration("iteration");
    auto weight = [&](int k) -> Expr {
      return s_.row_weights(k, s_.row, iteration * steps_ + step, s_.tile);
    };
    // Halide slides wrongly if the window's bounds name a loop inside the iteration.
    auto filtered = [&](int k) {
      std::vector<Expr> rows(steps_);
      for (int i = 0; i < steps_; ++i)
        rows[i] = s_.window(s_.lane, iteration * steps_ + i + k, s_.thread, s_.tile);
      return mux(step, rows);
    };
    s_.values(s_.lane, s_.row, step, iteration, s_.thread, s_.tile) =
        ends_.store(form_.axes == 1 ? filtered(0) : sum_of_taps(weight, filtered));
  }

  void emit() {
    Region loops = {{0, lanes_},
                    {0, form_.axes == 1 ? 1 : tile_height_},
                    {0, steps_},
                    {0, iterations_},
                    {0, s_.threads}};
    if (!form_.is_staged) loops.emplace_back(0, tiles_.n);
    RDom r(loops, "emit");
    s_.emit = {r[0], r[1], r[2], r[3], r[4], form_.is_staged ? RVar() : r[5]};
    const auto& at = s_.emit;
    Expr tile = form_.is_staged ? Expr(s_.tile) : Expr(at.tile);
    Expr position = at.iteration * steps_ + at.step;
    Expr y = s_.first_rows(position, tile) + at.row,
         sink = s_.sink(form_.is_staged ? Expr(at.lane) : 0, at.thread, tile);
    if (form_.axes > 1)
      guard(r, at.row, s_.first_rows(position + 1, tile) - s_.first_rows(position, tile));

    Expr value = s_.values(at.lane, at.row, at.step, at.iteration, at.thread, tile);
    if (form_.is_staged) {
      const Runs& runs = s_.targets;
      Expr place = unsafe_promise_clamped(sink + y * runs.row_pitch, 0, runs.size() - 1);
      s_.finished(s_.i, s_.tile) = undef(ends_.target.storage);
      s_.finished(place, s_.tile) = value;
    } else {
      guard(r, at.thread, across_ * tile_planes_);
      s_.result(s_.i) = undef(ends_.target.storage);
      s_.result(units(sink + y * target_.y, lanes_) + at.lane) = value;
    }
  }

  Sliding& s_;
  const detail::SlidingForm& form_;
  Ends ends_;
  int lanes_, steps_;

  const Signature& in_ = s_.in;
  ImageParam source_ = in_.dense(ends_.source.storage, 1, "source");
  SlidingTable horizontal_{in_, "horizontal_table", form_.taps},
      vertical_{in_, "vertical_table", form_.taps}, depth_{in_, "depth_table", form_.taps};
  // The strides along x are those of pixels. The last count of tiles is that of all.
  Place source_strides_{in_, "source_stride"}, target_{in_, "target_stride"}, tiles_{in_, "tiles"};
  Place size_{in_, "size"};  // of the target
  // Where the sources of the last tile start, in pixels.
  Expr last_left_ = in_.integer("last_left"), last_top_ = in_.integer("last_top");
  Expr channels_ = in_.integer("channels");
  // Of a tile.
  Expr source_width_ = in_.integer("source_width"), source_height_ = in_.integer("source_height");
  Expr tile_width_ = in_.integer("tile_width"), tile_height_ = in_.integer("tile_height"),
       tile_planes_ = in_.integer("tile_planes");
  // The threads on a row of a tile, and the iterations of each.
  Expr across_ = in_.integer("across"), iterations_ = in_.integer("iterations");
  // A buffer that is copied starts on a sector, so many elements early. After that, the source has
  // at least `gapless` elements with no gap between them.
  Expr source_lead_ = in_.integer("source_lead"), target_lead_ = in_.integer("target_lead");
  Expr gapless_ = in_.integer("gapless");

  Place corner_ = find_corner();
  Expr rows_ = min(tile_height_, size_.y - corner_.y);
};

}  // namespace

Sliding::Sliding(const Spec& spec, int lanes, int steps) : form(spec.form) {
  SlidingBuilder(*this, spec, lanes, steps).build();
}

}  // namespace halokern::gen
