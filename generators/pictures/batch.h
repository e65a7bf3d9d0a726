// The CUDA kernels that write the batch. An item is every channel of `rows` rows, in one column of
// each half of an image. The two share their rows' weights. `tasks` has the record of each run of
// items, so the images may differ in size.
//
// The target is (x, y, repeat, channel, patch). Only in the form `tiled` may an image have several
// patches or repeats.
#pragma once

#include "generators/pictures/arithmetic.h"
#include "generators/pictures/records.h"

namespace halokern::gen::pictures {

using namespace Halide;
using namespace Halide::ConciseCasts;

inline constexpr const ImageRecord& kImage = Record<ImageRecord>::fields;

struct Batch {
  explicit Batch(const Spec& spec) : is_tiled(spec.form.layout == Layout::Tiled) {}

  // `level` is that of channel `c`, where the picture covers the batch.
  void store(const Spec& spec, const Expr& level) {
    const Type type = spec.type(0).storage;
    const ImageParam levels = in.dense(type, 1, "levels");
    Expr value = levels(c * kLevels + select(is_covered, level, u8(image.at(kImage.fill[0], c))));
    value = select(x < image[kImage.canvas_width] && y < image[kImage.canvas_height], value, 0);

    Expr repeats = in.integer("repeats");
    at = RDom({{0, is_tiled ? repeats : 1},
               {0, kMostChannels},
               {0, 2},
               {0, rows},
               {0, in.integer("items")}},
              "store");
    auto stored = [&](const Expr& e) {
      return with(e, {{c, at[kChannel]}, {twin, at[kTwin]}, {row, at[kRow]}, {item, at[kItem]}});
    };
    guard(at, at[kRow], stored(clamp(start(item)[kRowsLeft], 0, rows)));
    guard(at, at[kChannel], channels);

    const Place place = is_tiled ? in_patches() : Place{x, y, 0};
    result(std::vector<Var>(5)) = undef(type);
    result(stored(as_offset(place.x)), stored(as_offset(place.y)), at[kRepeat], at[kChannel],
           stored(as_offset(image[kImage.first_patch] + place.patch))) = stored(value);
    allow_any_strides(result.output_buffer());
  }

  struct Place {
    Expr x, y, patch;
  };
  Place in_patches() const {
    Expr across = x / patch_width, down = y / patch_height;
    return {x % patch_width, y % patch_height,
            (down / merge * patches_in_a_row() + down % merge + across / merge * merge) * merge +
                across % merge};
  }
  Expr patches_in_a_row() const { return image[kImage.width] / patch_width; }

  // An item's first pixel, how far off its twin is, and the rows that are left from there. In an
  // odd width both halves have the middle, and store the same there.
  enum { kX, kY, kTwinDistance, kRowsLeft };
  Tuple down_a_column() const {
    Expr width = image[kImage.width], half = (width + 1) / 2, band = i32(u32(own_item) / u32(half));
    return {own_item - band * half, band * rows, width / 2, image[kImage.height] - band * rows};
  }
  // Each row is then the same pixel of the next patch, so that a warp's stores lie side by side.
  Tuple through_patches() const {
    Expr area = patch_width * patch_height, pixel = own_item % area, rest = own_item / area;
    Expr half = (patches_in_a_row() + 1) / 2, runs = (half + rows - 1) / rows;
    Expr down = i32(u32(rest) / u32(runs)), first = (rest - down * runs) * rows;
    Expr top = down * patch_height;
    return {first * patch_width + pixel % patch_width, top + pixel / patch_width,
            patches_in_a_row() / 2 * patch_width,
            select(top < image[kImage.height], half - first, 0)};
  }
  Func define_start() const {
    Func f("start");
    f(item) = is_tiled ? select(is_narrow, through_patches(), down_a_column()) : down_a_column();
    return f;
  }

  bool is_tiled;
  Signature in = Signature().group("batch");
  Var c{"c"}, twin{"twin"}, row{"row"}, item{"item"};
  Expr channels = in.integer("channels"), rows = in.integer("rows");
  Expr patch_height = in.integer("patch_height"), patch_width = in.integer("patch_width"),
       merge = in.integer("merge");
  Record<ImageRecord> image{in, item,
                            in.dense(Int(32), 1, "tasks")(as_offset(item / kItemsInTask))};
  Expr own_item = item - image[kImage.first_item];
  Expr is_narrow = is_tiled ? patch_width < kWidePatch : Internal::const_false();
  Func start = define_start();
  Expr x = as_offset(start(item)[kX] + twin * start(item)[kTwinDistance] +
                     row * select(is_narrow, patch_width, 0)),
       y = as_offset(start(item)[kY] + row * select(is_narrow, 0, 1));
  ImageParam scratch = in.dense(Int(32), 1, "scratch");
  TableReader vertical{scratch, image, kImage.vertical};
  // The place within the picture, or the nearest one.
  Expr across = clamp(x - image[kImage.left], 0, max(image[kImage.columns] - 1, 0)),
       down = clamp(y - image[kImage.top], 0, max(image[kImage.rows] - 1, 0));
  Expr is_row_covered = down == y - image[kImage.top] && image[kImage.rows] > 0;
  Expr is_covered = is_row_covered && across == x - image[kImage.left];
  enum { kRepeat, kChannel, kTwin, kRow, kItem };
  RDom at;
  Func result{"result"};
};

// The vertical pass of a filter, over words of four rows.
struct Down : Batch {
  Down(const Spec& spec, Weights weights) : Batch(spec), kind{weights, vertical.bits} {
    enum { kFirst, kCount };
    Expr first = only_if(is_row_covered, vertical.first(down), 0);
    Expr count = (first % kPack + image[kImage.vertical_taps] + kPack - 1) / kPack;
    packs(row, item) = Tuple(first / kPack, select(is_row_covered, count, 0));
    tap = RDom(0, 2, 0, kMostChannels, 0, in.group("").integer("most_pairs"), "tap");
    guard(tap, tap.z, packs(row, item)[kCount]);
    tap.where(Internal::promise_clamped(tap.y, 0, Int(32).max()) < channels);

    Expr pack = min(packs(row, item)[kFirst] + tap.z, image[kImage.last_pack]);
    Expr word = scratch(as_offset(image.at(kImage.planes[0], tap.y) + across +
                                  (pack - image[kImage.first_pack]) * image[kImage.columns]));
    sums(half, twin, c, row, item) = kind.start(half);
    FuncRef sum = sums(half, twin, tap.y, row, item);
    sum = add_pair(sum, vertical.weights(down, 2 * tap.z + tap.x, half), u32(word), tap.x == 1);
    store(spec, kind.level([&](int which) { return sums(which, twin, c, row, item); }));
  }

  Sums kind;
  Var half{"half"};
  RDom tap;  // the pairs of a word, the channels and the words
  Func packs{"packs"}, sums{"sums"};
};

// Both of OpenCV's passes at once, as they read only two rows of two pixels.
struct Sample : Batch {
  explicit Sample(const Spec& spec) : Batch(spec) {
    const TableReader horizontal(scratch, image, kImage.horizontal);
    const Memory bytes(in.group(""), UInt(8), "bytes");
    auto part_of_address = [&](const int& field) { return image.at(field, 2 * c); };
    auto row_at = [&](int k) {
      Expr line = clamp(vertical.first(down) + k, 0, image[kImage.last_row]);
      auto byte = [&](int i) {
        Expr column = min(horizontal.first(across) + i, image[kImage.last_column]);
        return u32(bytes(part_of_address(kImage.source[0].low) + line * image[kImage.row_stride] +
                             column * image[kImage.step],
                         part_of_address(kImage.source[0].high)));
      };
      return opencv_row(add_pair(0, horizontal.weights(across, 0, 0), byte(0) | byte(1) << 8,
                                 Internal::const_false()));
    };
    levels(twin, c, row, item) = u8(0);
    once.where(is_covered && Internal::promise_clamped(once.y, 0, Int(32).max()) < channels);
    levels(twin, once.y, row, item) =
        with(opencv_level(row_at(0), row_at(1), vertical.weights(down, 0, 0),
                          image[kImage.rounds_to_even]),
             {{c, once.y}});
    store(spec, levels(twin, c, row, item));
  }

  RDom once{0, 1, 0, kMostChannels, "once"};
  Func levels{"sampled"};
};

// The element that each level of each channel becomes, which spares every pixel a division.
struct Levels {
  explicit Levels(const Element& type) {
    const ImageParam numbers = in.dense(Float(32), 1, "means_and_deviations");
    result(level, c) = normalise(in, type, u8(level), numbers(c), numbers(kMostChannels + c));
    require_dense_rows(result.output_buffer());
  }

  Signature in;
  Var level{"level"}, c{"c"};
  Func result{"result"};
};

}  // namespace halokern::gen::pictures
