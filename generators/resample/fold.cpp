#include "generators/resample/fold.h"

#include "generators/resample/ends.h"

namespace halokern::gen {

using namespace Halide;

namespace {

class FoldBuilder {
 public:
  FoldBuilder(Fold& fold, const Spec& spec, int rows, int lanes)
      : s_(fold),
        ends_(fold.in, spec),
        has_slices_(spec.form.axes == 3),
        taps_(spec.form.taps),
        rows_(rows),
        lanes_(lanes) {}

  void build() {
    find_origin();
    f_.copy_in(s_.copied, s_.sources, source_, ends_.source, origin()[kFirstSource]);
    find_lines();
    fold_rows();
    keep_rows();
    filter_rows();
    store();
  }

 private:
  static constexpr int kBlock = Fold::kBlock;
  enum Origin { kX, kY, kLeft, kTop, kFirstSource, kFirstTarget };
  enum Line { kBand, kLine, kStart };
  enum Column { kPixel, kRowOfSlice, kFirstKept, kSink, kFirstRow };

  Tuple origin() const { return s_.origin(s_.tile); }
  Tuple line(const Expr& lane) const { return s_.lines(lane, s_.turn, s_.thread, s_.tile); }
  Expr item() const { return s_.turn * f_.threads + s_.thread; }
  // The source rows whose windows start before target row `y`.
  Expr rows_before(const Expr& y) const {
    return Gather::index_in(down_.weight(within(y, f_.size.y + 1), taps_ + 1));
  }

  // The sources end with the last that the tile reads, as those before its first may be many.
  void find_origin() {
    const Place corner = f_.corner_of(s_.tile, /*has_slices=*/false);
    Expr left = has_slices_ ? s_.vertical.first(corner.x / target_row_) * source_row_
                            : s_.horizontal.first(corner.x / f_.channels) * f_.channels;
    left = min(left, f_.last_left);
    Expr top = max(rows_before(min(corner.y + f_.height, f_.size.y)) - f_.source_height, 0);
    f_.define_origin(
        s_.origin, s_.tile,
        {corner.x, corner.y, left, top,
         f_.source_lead + left + f_.source_stride.offset_of({0, top, 0, corner.c, corner.n}),
         f_.target_stride.offset_of({0, 0, 0, corner.c, corner.n})});
  }

  // The threads take turns along the lines, which spreads them over the banks of shared memory.
  void find_lines() {
    Expr line = min(item() % f_.across + s_.lane * f_.across, line_count_ - 1);
    s_.lines(s_.lane, s_.turn, s_.thread, s_.tile) =
        Tuple(item() / f_.across, line,
              s_.sources.start_of(line / f_.source_width) + line % f_.source_width);
  }

  void fold_rows() {
    s_.tile_weights(s_.j, s_.row, s_.tile) =
        down_.weight(Gather::as_index(origin()[kTop]) + s_.row, s_.j);
    Expr y = clamp(origin()[kY] + s_.row - (taps_ - 1), 0, f_.size.y);
    s_.tile_gaps(s_.row, s_.tile) = max(rows_before(y) - origin()[kTop], 0);

    s_.gaps(s_.row, s_.turn, s_.thread, s_.tile) =
        s_.tile_gaps(within(line(0)[kBand], bands_) * rows_ + s_.row, s_.tile);
    auto first_of = [&](const Expr& gap) -> Expr {
      return s_.gaps(gap, s_.turn, s_.thread, s_.tile);
    };
    s_.weights(s_.j, s_.row, s_.i, s_.turn, s_.thread, s_.tile) =
        s_.tile_weights(s_.j, within(first_of(s_.i) + s_.row, f_.source_height), s_.tile);

    RDom r(0, taps_, 0, f_.source_height, 0, rows_ + taps_ - 1, "add");
    guard(r, r.y, first_of(r.z + 1) - first_of(r.z));
    Expr place = line(s_.lane)[kStart] + (first_of(r.z) + r.y) * s_.sources.row_pitch;
    s_.sums(s_.j, s_.lane, s_.turn, s_.thread, s_.tile) = cast(ends_.source.compute, 0);
    // The rows before and after the item's own are never read, and so cost nothing.
    FuncRef sum = s_.sums(r.z + r.x - (taps_ - 1), s_.lane, s_.turn, s_.thread, s_.tile);
    sum = add_tap(sum, s_.weights(r.x, r.y, r.z, s_.turn, s_.thread, s_.tile),
                  ends_.load(s_.copied(within(place, s_.sources.size()), s_.tile)),
                  ZeroWeights::Skipped);
    s_.add = r;
  }

  Fold::Loops deal(const std::string& name, int lanes, const Expr& items, const Expr& tiles) const {
    Region loops = {{0, kBlock},
                    {0, rows_ / kBlock},
                    {0, lanes},
                    {0, 1},
                    {0, (items + f_.threads - 1) / f_.threads},
                    {0, f_.threads}};
    if (tiles.defined()) loops.emplace_back(0, tiles);
    RDom r(loops, name);
    guard(r, r[4] * f_.threads + r[5], items);
    return {r[0], r[1], r[2], r[3], r[4], r[5], tiles.defined() ? r[6] : RVar()};
  }

  // In blocks.
  Expr kept_at(const Expr& band, const Expr& line) const {
    return band * (rows_ / kBlock) * line_count_ + line;
  }
  Expr kept_row(const Expr& place, const Expr& block, const Expr& j) const {
    return within(place + block * line_count_, blocks_) * kBlock + j;
  }

  void keep_rows() {
    const Fold::Loops& at = s_.keep = deal("keep", lanes_, f_.across * bands_, {});
    const Tuple own = s_.lines(at.lane, at.turn, at.thread, s_.tile);
    s_.folded_size = blocks_ * kBlock;
    s_.folded(s_.i, s_.tile) = undef(ends_.source.compute);
    s_.folded(kept_row(kept_at(own[kBand], own[kLine]), at.block, at.j), s_.tile) =
        s_.sums(at.block * kBlock + at.j, at.lane, at.turn, at.thread, s_.tile);
  }

  void filter_rows() {
    Expr slot = item() % (f_.planes * f_.width), band = item() / (f_.planes * f_.width);
    Expr plane = slot / f_.width, x = origin()[kX] + slot % f_.width;
    Expr y = has_slices_ ? x / target_row_ : 0, along = x - y * target_row_;
    Expr pixel = along / f_.channels;
    Expr first = plane * f_.source_width - origin()[kLeft] + along +
                 (s_.horizontal.first(Gather::as_index(pixel)) - pixel) * f_.channels +
                 (has_slices_ ? s_.vertical.first(Gather::as_index(y)) * source_row_ : 0);
    s_.column(s_.turn, s_.thread, s_.tile) =
        Tuple(pixel, y, kept_at(band, first),
              origin()[kFirstTarget] + plane * f_.target_stride.c + x, origin()[kY] + band * rows_);

    const Tuple own = s_.column(s_.turn, s_.thread, s_.tile);
    std::vector<Var> vars = {s_.j, s_.block, s_.turn, s_.thread, s_.tile}, by_row = vars;
    if (has_slices_) by_row.push_back(s_.row);
    // The padding of the taps may reach a few pixels past the lines, and weighs 0.
    s_.horizontal.define(by_row, Gather::as_index(own[kPixel]), [&](const Expr& k) {
      Expr place = own[kFirstKept] + k * f_.channels + (has_slices_ ? s_.row * source_row_ : 0);
      return s_.folded(kept_row(place, s_.block, s_.j), s_.tile);
    });
    if (!has_slices_) return;
    s_.vertical.define(vars, Gather::as_index(own[kRowOfSlice]), [&](const Expr& k) {
      return s_.horizontal({s_.j, s_.block, s_.turn, s_.thread, s_.tile, k});
    });
  }

  void store() {
    Fold::Loops& at = s_.store = deal("store", 1, f_.planes * f_.width * bands_, f_.tiles.n);
    const Tuple own = s_.column(at.turn, at.thread, at.tile);
    Expr y = own[kFirstRow] + at.block * kBlock + at.j;
    RDom r(at.j.domain());
    guard(r, y, f_.size.y);
    s_.result(s_.i) = undef(ends_.target.storage);
    s_.result(units(own[kSink] + y * f_.target_stride.y, 1)) = ends_.store(
        (has_slices_ ? s_.vertical : s_.horizontal)({at.j, at.block, at.turn, at.thread, at.tile}));
    require_dense_rows(s_.result.output_buffer());
  }

  Fold& s_;
  const Frame& f_ = s_.frame;
  Ends ends_;
  bool has_slices_;
  int taps_, rows_, lanes_;
  const Gather& down_ = has_slices_ ? s_.depth : s_.vertical;
  ImageParam source_ = s_.in.dense(ends_.source.storage, 1, "source");
  // With three axes, the elements in a row of a slice.
  Expr source_row_ = s_.in.integer("source_row"), target_row_ = s_.in.integer("target_row");

  Expr bands_ = f_.height / rows_, line_count_ = f_.planes * f_.source_width;
  Expr blocks_ = max(kept_at(bands_, (s_.horizontal.unroll - 1) * f_.channels), 1);
};

}  // namespace

Fold::Fold(const Spec& spec, int rows, int lanes, int unroll)
    : horizontal(in.group("weights"), "horizontal", spec, Gather::Sum::Selecting, 1, unroll),
      vertical(in.group("weights"), "vertical", spec, Gather::Sum::Selecting),
      depth(in.group("weights"), "depth", spec, Gather::Sum::Selecting) {
  FoldBuilder(*this, spec, rows, lanes).build();
}

}  // namespace halokern::gen
