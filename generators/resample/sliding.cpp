#include "generators/resample/sliding.h"

#include "generators/resample/ends.h"
#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;

namespace {

using detail::kSectorBytes, detail::kVectorBytes;

// `count` units of `size`, for an index that bounds inference cannot follow.
Expr units(const Expr& count, int size, const Expr& limit = Int(32).max() - 16) {
  return unsafe_promise_clamped(count, 0, limit / size - 1) * size;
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
    ends_.refuse_strided_ends();
    s_.top(s_.tile) = form_.axes == 1 ? corner_.y : vertical_.first_source(corner_.y);
    find_columns();
    filter_rows();
    filter_columns();
    emit();
    if (form_.is_staged) copy_out();
    require_dense_rows(s_.result.output_buffer());
  }

 private:
  enum Column { kSource, kSink, kPitch };

  int sector() const { return kSectorBytes / ends_.target.bytes(); }
  Expr first_target() const { return lead_ + corner_.x + offset(target_, corner_); }
  // The channels of a pixel share their column.
  Expr own(const Expr& lane) const { return form_.by_pixels ? 0 : lane; }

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
    return {s_.tile % tiles_.x * tile_width_, band % tiles_.y * tile_rows_,
            form_.axes == 3 ? slice % tiles_.z : 0, stack % tiles_.c * tile_planes_,
            stack / tiles_.c};
  }

  void find_columns() {
    Expr slot = form_.is_staged ? s_.thread + s_.lane * threads_ : s_.thread;
    Expr plane = slot / tile_width_;
    Expr across = slot - plane * tile_width_;
    Expr x = min(corner_.x + across, size_.x - 1);
    Expr c = corner_.c + min(plane, planes_ - 1);
    const bool is_planar = form_.is_planar;
    Expr pixel = !is_planar ? x / channels_ : form_.is_staged ? x : x * lanes_ + s_.lane;
    Expr channel = is_planar ? 0 : x - pixel * channels_;

    Expr slice = form_.axes == 3 ? depth_.first_source(corner_.z) : 0;
    Expr source = horizontal_.first_source(pixel) * (is_planar ? 1 : source_strides_.x) + channel +
                  offset(source_strides_, {0, 0, slice, c, corner_.n});
    Expr sink = form_.is_staged ? first_target() % sector() + across + plane * plane_pitch_ -
                                      corner_.y * row_pitch_
                                : (is_planar ? x : pixel * target_.x + channel) +
                                      offset(target_, {0, 0, corner_.z, c, corner_.n});
    // A spare lane writes to a spare place, which costs less than a branch. Its pitch is 0.
    Expr exists = plane < planes_ && corner_.x + across < size_.x;
    s_.columns(s_.lane, s_.thread, s_.tile) =
        Tuple(source, select(exists, sink, s_.tile_size - 1 - s_.thread),
              select(exists, form_.is_staged ? row_pitch_ : 1, 0));
    s_.column_weights(s_.i, s_.lane, s_.thread, s_.tile) = horizontal_.weight(pixel, s_.i);
  }

  void filter_rows() {
    Expr y = clamp(s_.top(s_.tile) + s_.row, 0, source_height_ - 1);
    Expr start = s_.columns(own(s_.lane), s_.thread, s_.tile)[kSource] + y * source_strides_.y;
    auto load = [&](int kx, int kz) {
      Expr row = start + kz * source_strides_.z;
      Expr pixel = row + kx * source_strides_.x;
      return ends_.load(source_(form_.is_planar   ? units(row, 1) + kx
                                : form_.is_staged ? units(pixel, 1)
                                                  : units(pixel, lanes_) + s_.lane));
    };
    auto through_depth = [&](int kx) {
      if (form_.axes < 3) return load(kx, 0);
      return sum_of_taps([&](int k) { return depth_.weight(corner_.z, k); },
                         [&](int k) { return load(kx, k); });
    };
    auto weight = [&](int k) -> Expr {
      return s_.column_weights(k, own(s_.lane), s_.thread, s_.tile);
    };
    s_.window(s_.lane, s_.row, s_.thread, s_.tile) = sum_of_taps(weight, through_depth);
  }

  void filter_columns() {
    Expr source_row = clamp(s_.top(s_.tile) + s_.position, 0, source_height_);
    s_.first_rows(s_.position, s_.tile) =
        form_.axes == 1 ? corner_.y + s_.position
                        : clamp(vertical_.targets_before(source_row), corner_.y, corner_.y + rows_);
    s_.row_weights(s_.i, s_.row, s_.position, s_.tile) =
        vertical_.weight(s_.first_rows(s_.position, s_.tile) + s_.row, s_.i);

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
                    {0, form_.axes == 1 ? 1 : tile_rows_},
                    {0, steps_},
                    {0, iterations_},
                    {0, threads_}};
    if (!form_.is_staged) loops.emplace_back(0, tiles_.n);
    RDom r(loops, "emit");
    s_.emit = {r[0], r[1], r[2], r[3], r[4], form_.is_staged ? RVar() : r[5]};
    const auto& at = s_.emit;
    Expr tile = form_.is_staged ? Expr(s_.tile) : Expr(at.tile);
    Expr position = at.iteration * steps_ + at.step;
    Expr y = s_.first_rows(position, tile) + at.row;
    const Tuple column = s_.columns(form_.is_staged ? Expr(at.lane) : 0, at.thread, tile);

    // With one axis, `finished` has room for the rows of whole iterations.
    if (form_.axes > 1)
      guard(r, at.row, s_.first_rows(position + 1, tile) - s_.first_rows(position, tile));
    Expr value = s_.values(at.lane, at.row, at.step, at.iteration, at.thread, tile);
    if (form_.is_staged) {
      s_.finished(s_.i, s_.tile) = undef(ends_.target.storage);
      s_.finished(units(column[kSink] + y * column[kPitch], 1, s_.tile_size), s_.tile) = value;
    } else {
      r.where(column[kPitch] != 0);
      s_.result(s_.i) = undef(ends_.target.storage);
      s_.result(units(column[kSink] + y * target_.y, lanes_) + at.lane) = value;
    }
  }

  // A segment is as much of the tile as is contiguous: a row, a plane or all of it. The wrapper's
  // pitches agree with the target's strides up to whole sectors.
  void copy_out() {
    const int lanes = kVectorBytes / ends_.target.bytes();
    Expr length = min(tile_width_, size_.x - corner_.x) * select(joined_ > 0, rows_, 1) *
                  select(joined_ > 1, planes_, 1);
    s_.segments(s_.tile) =
        Tuple(first_target(), length, select(joined_ == 0, rows_, joined_ == 1, planes_, 1));
    const Tuple all = s_.segments(s_.tile);

    Var iteration("iteration"), round("round");
    Expr item = iteration * threads_ + s_.thread;
    Expr segment = select(round == 0, item / segment_vectors_, item / (2 * lanes));
    Expr k = item - segment * select(round == 0, segment_vectors_, 2 * lanes);
    Expr to = all[0] + segment * select(joined_ == 0, target_.y, target_.c);
    Expr from = all[0] % sector() + segment * select(joined_ == 0, row_pitch_, plane_pitch_);
    // The single elements count from the start of the segment, and then back from its end.
    Expr place =
        select(round == 0, k * lanes - to % sector(), k < lanes, k, all[1] - 1 - (k - lanes));
    Expr is_inside = place >= 0 && place + select(round == 0, lanes, 1) <= all[1];
    Expr is_left = select(k < lanes, k < -to % lanes, k - lanes < (to + all[1]) % lanes);
    s_.pieces(iteration, round, s_.thread, s_.tile) =
        Tuple(from + place, to + place, segment < all[2] && is_inside && (round == 0 || is_left));

    RDom r({{0, lanes},
            {0, max(whole_iterations_, single_iterations_)},
            {0, 2},
            {0, threads_},
            {0, tiles_.n}},
           "copy");
    s_.copy = {r[0], r[1], r[2], r[3], r[4]};
    const auto& at = s_.copy;
    const Tuple piece = s_.pieces(at.iteration, at.round, at.thread, at.tile);
    guard(r, at.iteration, select(at.round == 0, whole_iterations_, single_iterations_));
    r.where(piece[2]);
    auto index = [&](const Expr& first, const Expr& limit) {
      return select(at.round == 0, units(first / lanes, lanes, limit) + at.lane,
                    units(first, 1, limit));
    };
    s_.result(s_.i) = undef(ends_.target.storage);
    s_.result(index(piece[1], Int(32).max())) = s_.finished(index(piece[0], s_.tile_size), at.tile);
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
  Place source_strides_{in_, "source_stride"}, target_{in_, "target_stride"};
  Place size_{in_, "size"}, tiles_{in_, "tiles"};
  Expr channels_ = in_.integer("channels"), source_height_ = in_.integer("source_height");
  Expr tile_width_ = in_.integer("tile_width"), tile_rows_ = in_.integer("tile_rows"),
       tile_planes_ = in_.integer("tile_planes");
  Expr threads_ = in_.integer("threads"), iterations_ = in_.integer("iterations");
  // The target's buffer starts on a sector, `lead` elements early.
  Expr lead_ = in_.integer("lead"), row_pitch_ = in_.integer("row_pitch"),
       plane_pitch_ = in_.integer("plane_pitch"), joined_ = in_.integer("joined");
  Expr segment_vectors_ = in_.integer("segment_vectors"),
       whole_iterations_ = in_.integer("whole_iterations"),
       single_iterations_ = in_.integer("single_iterations");

  Place corner_ = find_corner();
  Expr rows_ = min(tile_rows_, size_.y - corner_.y),
       planes_ = min(tile_planes_, size_.c - corner_.c);
};

}  // namespace

Sliding::Sliding(const Spec& spec, int lanes, int steps) : form(spec.form) {
  SlidingBuilder(*this, spec, lanes, steps).build();
}

}  // namespace halokern::gen
