// The kernels that write the batch. A thread takes every channel of `rows` rows, in one column of
// each half of the batch. The two share their rows' weights.
#include "schedules/pictures/threads.h"

namespace halokern::gen::pictures {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

constexpr const ImageRecord& kImage = Record<ImageRecord>::fields;

struct Batch {
  // `level` is that of channel `c`, where the picture covers the batch.
  void store(const Element& type, const Expr& level) {
    const ImageParam levels = in.dense(type.storage, 1, "levels");
    Expr value = levels(c * kLevels + select(is_covered, level, u8(image.at(kImage.fill[0], c))));
    at = RDom(0, kMostChannels, 0, 2, 0, rows, 0, in.scalar(Int(32), "items"), "store");
    auto stored = [&](const Expr& e) {
      return with(e, {{c, at.x}, {twin, at.y}, {row, at.z}, {item, at.w}});
    };
    guard(at, at.z, stored(min(rows, height - band * rows)));
    guard(at, at.x, channels);

    result(Var(), Var(), Var(), Var()) = undef(type.storage);
    result(stored(x), stored(y), at.x, stored(n)) = stored(value);
    allow_any_strides(result.output_buffer());
  }

  // Gives the loop over a thread's rows.
  LoopLevel schedule(Knobs& knobs) {
    item_a_thread(result, at.w, image, knobs);
    result.update().reorder(at.y, at.x).unroll(at.x).unroll(at.y);
    return {result, at.z};
  }

  Signature in = Signature().group("batch");
  Var c{"c"}, twin{"twin"}, row{"row"}, item{"item"};
  Expr width = in.scalar(Int(32), "width"), height = in.scalar(Int(32), "height"),
       channels = in.scalar(Int(32), "channels"), rows = in.scalar(Int(32), "rows");
  Expr half_width = (width + 1) / 2, bands = (height + rows - 1) / rows;
  Expr band = item / half_width % bands, n = item / half_width / bands;
  // In an odd width both halves have the middle column, and store the same there.
  Expr x = item % half_width + twin * (width / 2), y = band * rows + row;
  Record<ImageRecord> image{in, item, n};
  ImageParam scratch = in.dense(Int(32), 1, "scratch");
  TableReader vertical{scratch, image, kImage.vertical};
  // The place within the picture, or the nearest one.
  Expr across = clamp(x - image[kImage.left], 0, max(image[kImage.columns] - 1, 0)),
       down = clamp(y - image[kImage.top], 0, max(image[kImage.rows] - 1, 0));
  Expr is_row_covered = down == y - image[kImage.top] && image[kImage.rows] > 0;
  Expr is_covered = is_row_covered && across == x - image[kImage.left];
  RDom at;  // the channels, the twins, the rows and the items
  Func result{"result"};
};

}  // namespace

// The element that each level of each channel becomes, which spares every pixel a division.
Kernel levels_kernel(const Spec& spec, Knobs& /*knobs*/) {
  const Signature in;
  const ImageParam numbers = in.dense(Float(32), 1, "means_and_deviations");
  Var level("level"), c("c");
  Func result("result");
  result(level, c) = normalise(spec.type(0), u8(level), numbers(c), numbers(kMostChannels + c));
  require_dense_rows(result.output_buffer());
  result.bound(level, 0, kLevels).gpu_threads(level).gpu_blocks(c);
  return kernel_of(result, in, {});
}

// Pillow's vertical pass, over words of four rows.
Kernel down_kernel(const Spec& spec, Knobs& knobs) {
  Batch b;
  Func quads("quads"), sums("sums");
  enum { kFirst, kCount };
  quads(b.row, b.item) = Tuple(only_if(b.is_row_covered, b.vertical.first(b.down) / kQuad, 0),
                               select(b.is_row_covered, b.vertical.pairs / 2, 0));
  RDom tap(0, 2, 0, kMostChannels, 0, b.in.group("").scalar(Int(32), "most_pairs"), "tap");
  guard(tap, tap.z, quads(b.row, b.item)[kCount]);
  tap.where(Internal::promise_clamped(tap.y, 0, Int(32).max()) < b.channels);

  Expr quad = min(quads(b.row, b.item)[kFirst] + tap.z, b.image[kImage.last_quad]);
  Expr word = b.scratch(as_offset(b.image.at(kImage.planes[0], tap.y) + b.across +
                                  (quad - b.image[kImage.first_quad]) * b.image[kImage.columns]));
  Var half("half");
  sums(half, b.twin, b.c, b.row, b.item) = pillow_start(half);
  FuncRef sum = sums(half, b.twin, tap.y, b.row, b.item);
  sum = add_pair(sum, b.vertical.weights(b.down, 2 * tap.z + tap.x, half), u32(word), tap.x == 1);
  b.store(spec.type(0),
          pillow_level(sums(0, b.twin, b.c, b.row, b.item), sums(1, b.twin, b.c, b.row, b.item)));

  const LoopLevel row = b.schedule(knobs);
  keep_in_registers(quads, row, {});
  keep_in_registers(sums, row, {{b.item, 1}, {half, 2}, {b.twin, 2}, {b.c, kMostChannels}});
  sums.update()
      .reorder(half, b.twin, tap.x, tap.y, tap.z)
      .unroll(half)
      .unroll(b.twin)
      .unroll(tap.x)
      .unroll(tap.y);
  sums.update().never_partition_all().specialize(b.channels == 3);
  Kernel kernel = kernel_of(b.result, b.in, {b.at.z, tap.z});
  kernel.wide_offsets = false;
  return kernel;
}

// Both of OpenCV's passes at once, as they read only two rows of two pixels.
Kernel sample_kernel(const Spec& spec, Knobs& knobs) {
  Batch b;
  const TableReader horizontal(b.scratch, b.image, kImage.horizontal);
  const Memory bytes(b.in.group(""), UInt(8), "bytes");
  auto part_of_address = [&](const int& field) { return b.image.at(field, 2 * b.c); };
  auto row_at = [&](int k) {
    Expr y = clamp(b.vertical.first(b.down) + k, 0, b.image[kImage.last_row]);
    auto byte = [&](int i) {
      Expr x = min(horizontal.first(b.across) + i, b.image[kImage.last_column]);
      return u32(bytes(part_of_address(kImage.source[0].low) + y * b.image[kImage.row_stride] +
                           x * b.image[kImage.step],
                       part_of_address(kImage.source[0].high)));
    };
    return opencv_row(add_pair(0, horizontal.weights(b.across, 0, 0), byte(0) | byte(1) << 8,
                               Internal::const_false()));
  };
  Func levels("sampled");
  levels(b.twin, b.c, b.row, b.item) = u8(0);
  RDom once(0, 1, 0, kMostChannels, "once");
  once.where(b.is_covered && Internal::promise_clamped(once.y, 0, Int(32).max()) < b.channels);
  levels(b.twin, once.y, b.row, b.item) =
      with(opencv_level(row_at(0), row_at(1), b.vertical.weights(b.down, 0, 0),
                        b.image[kImage.rounds_to_even]),
           {{b.c, once.y}});
  b.store(spec.type(0), levels(b.twin, b.c, b.row, b.item));

  keep_in_registers(levels, b.schedule(knobs), {{b.item, 1}, {b.twin, 2}, {b.c, kMostChannels}});
  levels.update().unroll(once.y).unroll(b.twin).never_partition_all();
  return kernel_of(b.result, b.in, {b.at.z});
}

}  // namespace halokern::gen::pictures
