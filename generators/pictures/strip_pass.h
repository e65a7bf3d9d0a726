// A pass of Pillow's or torchvision's on CUDA, which leaves its levels in scratch memory, four
// lines to a word. The lines are the rows of a horizontal pass, and the columns of a vertical one.
//
// A task is a band of one strip's lines. `tasks` has the record of each, so a ragged list leaves
// few threads idle. A thread takes one output of a pack of lines in each of its `iterations`. Its
// neighbours take the next `interleave` packs and then the next outputs, so that they read along a
// row.
//
// The forms say what lies side by side, and so is read in whole words:
//   rows     the taps, of `factor` bytes each
//   dense    the lines
//   strided  nothing
#pragma once

#include "generators/pictures/arithmetic.h"
#include "generators/pictures/records.h"

namespace halokern::gen::pictures {

using namespace Halide;
using namespace Halide::ConciseCasts;

inline constexpr const PassRecord& kPass = Record<PassRecord>::fields;

struct StripPass {
  StripPass(const Form& shape, Weights weights)
      : form(shape),
        planes(form.layout == Layout::Strided ? kMostChannels : std::max(form.factor, 1)),
        kind{weights, table.bits} {
    first(item) = table.first(output);
    Expr start = kind.start(half);
    if (form.layout == Layout::Rows) start += touch_ahead();
    sums(half, line, plane, iteration, item) = start;
    if (form.layout == Layout::Rows) add_words_of_taps();
    if (form.layout == Layout::Dense) add_words_of_lines();
    add_bytes();
    write();
  }

  Expr pack() const { return (band * iterations + iteration) * interleave + item % interleave; }
  // Where a line has the output's first input.
  Expr start_of(const Expr& which) const {
    Expr index = min(pack() * kPack + which, pass[kPass.lines] - 1);
    return pass[kPass.source.low] + index * pass[kPass.line_stride] +
           first(item) * pass[kPass.step];
  }
  Expr distance_to(const Expr& tap) const {
    return min(tap, pass[kPass.last_input] - first(item)) * pass[kPass.step];
  }

  // Each iteration would wait for memory. So at the start neighbouring threads each read a byte of
  // one iteration's lines, which brings them all into cache. This is 0, though no compiler can
  // tell.
  Expr touch_ahead() {
    constexpr int kMostPairs =
        8;  // with more, an iteration is long, and its lines would be evicted
    Expr seen = 0, ahead = select(table.pairs <= kMostPairs, item % iterations, 0);
    for (int i = 0; i < kPack; ++i)
      seen += bytes(with(start_of(i), {{iteration, ahead}}), pass[kPass.source.high]);
    touched(item) = seen >> (pass[kPass.planes] + 10);
    return touched(item);
  }

  // Word `index` of those that start at a byte, whatever its alignment.
  Expr word_at(const Expr& start, const Expr& index) const {
    auto aligned = [&](const Expr& i) { return words((start >> 2) + i, pass[kPass.source.high]); };
    return intrinsic(UInt(32), "llvm.fshr.i32",
                     {aligned(index + 1), aligned(index), u32(start) * 8});
  }
  // `picks` has a hexadecimal digit for each byte, which counts through `a` and then `b`.
  static Expr permuted(const Expr& a, const Expr& b, const Expr& picks) {
    return intrinsic(UInt(32), "llvm.nvvm.prmt", {a, b, u32(picks)});
  }

  // A thread goes by words only if so many, from either of these bytes, lie inside the strip.
  void loop_over_words(int pairs, const Expr& a, const Expr& b, const Expr& count) {
    fits(iteration, item) = (min(a, b) & -4) >= pass[kPass.lowest] &&
                            (max(a, b) & -4) + 4 * (count + 1) <= pass[kPass.highest] + 1;
    by_words = RDom(0, pairs, 0, planes, 0, most_pairs, "by_words");
    guard(by_words, by_words.z, select(fits(iteration, item), table.pairs / pairs, 0));
  }

  // Four taps are as many words as a tap has bytes.
  void add_words_of_taps() {
    const int step = form.factor;
    loop_over_words(2, start_of(0), start_of(kPack - 1), table.pairs / 2 * step);
    const RVar &pair = by_words.x, &channel = by_words.y, &taps = by_words.z;
    auto word = [&](const Expr& byte) { return word_at(start_of(line), taps * step + byte / 4); };
    Expr a = 2 * pair * step + channel, b = a + step;
    Expr both = step == 1 ? word(0) : permuted(word(a), word(b), a % 4 + (b % 4 + 4) * 16);
    FuncRef sum = sums(half, line, channel, iteration, item);
    sum = add_pair(sum, table.weights(output, 2 * taps + pair, half), both, step == 1 && pair == 1);
  }

  void add_words_of_lines() {
    loop_over_words(1, start_of(0), start_of(0) + distance_to(2 * table.pairs - 1), 1);
    Expr pair = by_words.z + by_words.x;
    auto word = [&](const Expr& tap) { return word_at(start_of(0) + distance_to(tap), 0); };
    Expr both = permuted(word(2 * pair), word(2 * pair + 1), select(line < 2, 0x5140, 0x7362));
    FuncRef sum = sums(half, line, by_words.y, iteration, item);
    sum = add_pair(sum, table.weights(output, pair, half), both, line % 2 == 1);
  }

  void add_bytes() {
    by_bytes = RDom(0, most_pairs, 0, planes, "by_bytes");
    const RVar &pair = by_bytes.x, &channel = by_bytes.y;
    Expr is_wanted = channel < pass[kPass.planes];
    if (fits.defined()) is_wanted = is_wanted && !fits(iteration, item);
    guard(by_bytes, pair, select(is_wanted, table.pairs, 0));
    auto byte = [&](const Expr& tap) {
      return u32(bytes(start_of(line) + distance_to(tap) + channel, pass[kPass.source.high]));
    };
    FuncRef sum = sums(half, line, channel, iteration, item);
    sum = add_pair(sum, table.weights(output, pair, half), byte(2 * pair) | byte(2 * pair + 1) << 8,
                   Internal::const_false());
  }

  void write() {
    store = RDom(0, planes, 0, iterations, 0, in.integer("items"), "store");
    auto stored = [&](const Expr& value) {
      return with(value, {{plane, store.x}, {iteration, store.y}, {item, store.z}});
    };
    Expr packs_left = (pass[kPass.lines] + kPack - 1) / kPack - with(pack(), {{iteration, 0}});
    Expr has_output = item / interleave % width < pass[kPass.outputs];
    guard(store, store.y,
          stored(select(has_output && packs_left > 0,
                        min((max(packs_left, 0) + interleave - 1) / interleave, iterations), 0)));
    store.where(stored(plane < pass[kPass.planes]));

    Expr word = u32(0);
    for (int i = 0; i < kPack; ++i) {
      auto sum = [&](int which) { return sums(which, i, plane, iteration, item); };
      word = word | u32(kind.level(sum)) << 8 * i;
    }
    Expr place = pass[kPass.target] + plane * pass[kPass.plane_pitch] +
                 pack() * pass[kPass.pack_pitch] + output * pass[kPass.output_pitch];
    result(Var()) = undef<uint32_t>();
    result(stored(as_offset(place))) = stored(word);
    require_dense_rows(result.output_buffer());
  }

  Form form;
  int planes;
  Signature in;
  Var half{"half"}, line{"line"}, plane{"plane"}, iteration{"iteration"}, item{"item"};
  Expr width = in.integer("most_outputs"), interleave = in.integer("interleave"),
       iterations = in.integer("iterations"), most_pairs = in.integer("most_pairs");
  Expr task = item / interleave / width;
  Record<PassRecord> pass{in, item, in.dense(Int(32), 1, "tasks")(as_offset(task))};
  TableReader table{in.dense(Int(32), 1, "tables"), pass, kPass.table};
  Sums kind;
  Memory bytes{in, UInt(8), "bytes"}, words{in, UInt(32), "words"};
  Expr band = task - pass[kPass.first_task];
  Expr output = min(item / interleave % width, pass[kPass.outputs] - 1);
  Func first{"first"}, touched{"touched"}, fits{"fits"}, sums{"sums"}, result{"result"};
  RDom by_words;  // the pairs of a step, the planes, and the steps
  RDom by_bytes;  // the pairs and the planes
  RDom store;     // the planes, the iterations and the items
};

}  // namespace halokern::gen::pictures
