#include "generators/resample/sliding.h"

#include "generators/resample/ends.h"
#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;

namespace {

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
    if (form_.is_staged) s_.targets.copy_out(s_.result, s_.finished, f_.tiles.n);
    require_dense_rows(s_.result.output_buffer());
  }

 private:
  enum Origin { kX, kY, kZ, kLeft, kTop, kFirstSource, kFirstRow };

  // The channels of a pixel share their column.
  Expr own(const Expr& lane) const { return form_.by_pixels ? 0 : lane; }
  Expr pixel_of(const Expr& x) const { return form_.is_planar ? x : x / f_.channels; }
  Expr pixel_stride() const { return form_.is_planar ? 1 : f_.source_stride.x; }
  Expr left() const { return s_.origin(s_.tile)[kLeft]; }
  Expr top() const { return s_.origin(s_.tile)[kTop]; }
  Expr first_source() const { return s_.origin(s_.tile)[kFirstSource]; }
  Expr first_row() const { return s_.origin(s_.tile)[kFirstRow]; }  // its offset in the target

  Expr sum_of_taps(const std::function<Expr(int)>& weight,
                   const std::function<Expr(int)>& value) const {
    return unrolled_sum(form_.taps, weight, value, ZeroWeights::Skipped);
  }

  void find_origin() {
    Place corner = f_.corner_of(s_.tile, /*has_slices=*/form_.axes == 3);
    if (form_.is_staged) corner.y = min(corner.y, f_.size.y - f_.height);
    Expr pixel = form_.layout == Layout::Aligned ? corner.x * lanes_ : pixel_of(corner.x);
    Expr x =
        form_.copies_in ? min(horizontal_.first_source(pixel) * pixel_stride(), f_.last_left) : 0;
    Expr y = form_.axes == 1 ? corner.y : min(vertical_.first_source(corner.y), f_.last_top);
    Expr z = form_.axes == 3 ? depth_.first_source(corner.z) : 0;
    Expr first = f_.source_lead + x + f_.source_stride.offset_of({0, y, z, corner.c, corner.n});
    f_.define_origin(
        s_.origin, s_.tile,
        {corner.x, corner.y, corner.z, x, y, first, f_.target_stride.offset_of(corner)});

    const Tuple origin = s_.origin(s_.tile);
    corner_ = {origin[kX], origin[kY], origin[kZ], {}, {}};
    rows_ = min(f_.height, f_.size.y - corner_.y);
  }

  void lay_out_tiles() {
    s_.targets.lay_out({target_lead_ + corner_.x + first_row(), f_.width, f_.height, f_.planes,
                        f_.target_stride.y, f_.target_stride.c, 0},
                       ends_.target, f_.threads);
    if (!form_.copies_in) return;
    f_.copy_in(s_.copied, s_.sources, source_, ends_.source, first_source(),
               form_.axes == 3 ? form_.taps : 1);
  }

  // A spare thread repeats the work of another, which costs less than a branch.
  void find_columns() {
    Expr plane = min(s_.thread / f_.across, f_.planes - 1), slot = s_.thread % f_.across;
    // The threads take turns along a row, which spreads them over the banks of shared memory.
    Expr within = form_.is_staged ? min(slot + s_.lane * f_.across, f_.width - 1) : slot;
    Expr x = form_.layout == Layout::Aligned ? (corner_.x + within) * lanes_ + s_.lane
                                             : corner_.x + within;
    Expr pixel = pixel_of(x), channel = form_.is_planar ? 0 : x - pixel * f_.channels;

    Expr first =
        form_.copies_in ? s_.sources.start_of(plane) : first_source() + plane * f_.source_stride.c;
    s_.columns(s_.lane, s_.thread, s_.tile) =
        first + horizontal_.first_source(pixel) * pixel_stride() - left() + channel;
    s_.column_weights(s_.i, s_.lane, s_.thread, s_.tile) = horizontal_.weight(pixel, s_.i);

    Expr column = form_.by_pixels ? pixel * f_.target_stride.x + channel : corner_.x + within;
    s_.sink(s_.lane, s_.thread, s_.tile) = form_.is_staged
                                               ? s_.targets.start_of(plane) + within
                                               : column + plane * f_.target_stride.c + first_row();
  }

  void filter_rows() {
    const Runs& runs = s_.sources;
    // An iteration of several steps may reach past either end.
    Expr y = steps_ > 1 ? clamp(s_.row, 0, f_.source_height - 1) : Expr(s_.row);
    Expr start = s_.columns(own(s_.lane), s_.thread, s_.tile);
    auto stored = [&](int kx, int kz) -> Expr {
      // A constant outside a promise becomes part of the instruction.
      const int beside = form_.is_planar ? kx : 0;
      Expr pixel = start + (kx - beside) * pixel_stride();
      if (!form_.copies_in) {
        pixel += y * f_.source_stride.y + kz * f_.source_stride.z;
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
    Expr source_row = min(top() + s_.position, f_.last_top + f_.source_height);
    s_.tile_rows(s_.position, s_.tile) =
        clamp(vertical_.targets_before(source_row) - corner_.y, 0, rows_);
    auto entry = [&](const Expr& e) { return unsafe_promise_clamped(e, 0, s_.entries - 1); };
    s_.first_rows(s_.position, s_.tile) = form_.axes == 1
                                              ? min(s_.position, f_.height - 1)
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
                    {0, form_.axes == 1 ? 1 : f_.height},
                    {0, steps_},
                    {0, iterations_},
                    {0, f_.threads}};
    if (!form_.is_staged) loops.emplace_back(0, f_.tiles.n);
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
      guard(r, at.thread, f_.across * f_.planes);
      s_.result(s_.i) = undef(ends_.target.storage);
      s_.result(units(sink + y * f_.target_stride.y, lanes_) + at.lane) = value;
    }
  }

  Sliding& s_;
  const Frame& f_ = s_.frame;
  const detail::SlidingForm& form_;
  Ends ends_;
  int lanes_, steps_;

  const Signature& in_ = s_.in;
  ImageParam source_ = in_.dense(ends_.source.storage, 1, "source");
  SlidingTable horizontal_{in_, "horizontal_table", form_.taps},
      vertical_{in_, "vertical_table", form_.taps}, depth_{in_, "depth_table", form_.taps};
  Expr iterations_ = in_.integer("iterations");    // of each thread
  Expr target_lead_ = in_.integer("target_lead");  // as the frame's source_lead

  Place corner_;
  Expr rows_;  // of the tile, that lie inside the target
};

}  // namespace

Sliding::Sliding(const Spec& spec, int lanes, int steps) : form(spec.form) {
  SlidingBuilder(*this, spec, lanes, steps).build();
}

}  // namespace halokern::gen
