// A pass of Pillow's that leaves its levels in scratch memory, four lines to a word. The lines are
// the rows of a horizontal pass, and the columns of a vertical one.
//
// A task is a band of one strip's lines. `tasks` has the record of each, so a ragged list leaves
// few threads idle. A thread takes one output of a quad of lines in each of its `turns`. Its
// neighbours take the next `abreast` quads and then the next outputs, so that they read along a
// row.
//
// The forms say what lies side by side, and so is read in whole words:
//   rows     the taps, of `factor` bytes each
//   dense    the lines
//   strided  nothing
#include "schedules/pictures/threads.h"

namespace halokern::gen::pictures {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

constexpr const PassRecord& kPass = Record<PassRecord>::fields;

class StripPass {
 public:
  explicit StripPass(const Form& form)
      : form_(form),
        planes_(form.layout == Layout::Strided ? kMostChannels : std::max(form.factor, 1)) {
    first_(item_) = table_.first(output_);
    Expr start = pillow_start(half_);
    if (form.layout == Layout::Rows) start += touch_ahead();
    sums_(half_, line_, plane_, turn_, item_) = start;
    if (form.layout == Layout::Rows) add_words_of_taps();
    if (form.layout == Layout::Dense) add_words_of_lines();
    add_bytes();
    store();
  }

  Kernel schedule(Knobs& knobs) {
    const LoopLevel thread = item_a_thread(result_, store_.z, pass_, knobs),
                    turn(result_, store_.y);
    result_.update().unroll(store_.x);
    keep_in_registers(first_, thread, {});
    if (touched_.defined()) keep_in_registers(touched_, thread, {});
    keep_in_registers(sums_, turn, {{item_, 1}, {half_, 2}, {line_, kQuad}, {plane_, planes_}});
    Stage bytes = sums_.update(sums_.num_update_definitions() - 1);
    bytes.reorder(half_, line_, by_bytes_.x, by_bytes_.y).never_partition_all();
    bytes.unroll(half_).unroll(line_).unroll(by_bytes_.y);
    if (!fits_.defined()) return kernel_of(result_, in_, {store_.y, by_bytes_.x});

    keep_in_registers(fits_, turn, {});
    Stage words = sums_.update(0).reorder(half_, by_words_.x, by_words_.y, line_, by_words_.z);
    words.unroll(half_).unroll(by_words_.x).unroll(by_words_.y).unroll(line_).never_partition_all();
    return kernel_of(result_, in_, {store_.y, by_bytes_.x, by_words_.z});
  }

 private:
  Expr quad() const { return (band_ * turns_ + turn_) * abreast_ + item_ % abreast_; }
  // Where a line has the output's first input.
  Expr start_of(const Expr& line) const {
    Expr index = min(quad() * kQuad + line, pass_[kPass.lines] - 1);
    return pass_[kPass.source.low] + index * pass_[kPass.line_stride] +
           first_(item_) * pass_[kPass.step];
  }
  Expr distance_to(const Expr& tap) const {
    return min(tap, pass_[kPass.last_input] - first_(item_)) * pass_[kPass.step];
  }

  // Each turn would wait for memory. So at the start neighbouring threads each read a byte of one
  // turn's lines, which brings them all into cache. This is 0, though no compiler can tell.
  Expr touch_ahead() {
    constexpr int kMostPairs = 8;  // with more, a turn is long, and its lines would be evicted
    Expr seen = 0, turn = select(table_.pairs <= kMostPairs, item_ % turns_, 0);
    for (int line = 0; line < kQuad; ++line)
      seen += bytes_(with(start_of(line), {{turn_, turn}}), pass_[kPass.source.high]);
    touched_(item_) = seen >> (pass_[kPass.planes] + 10);
    return touched_(item_);
  }

  // Word `index` of those that start at a byte, whatever its alignment.
  Expr word_at(const Expr& start, const Expr& index) const {
    auto aligned = [&](const Expr& i) {
      return words_((start >> 2) + i, pass_[kPass.source.high]);
    };
    return intrinsic(UInt(32), "llvm.fshr.i32",
                     {aligned(index + 1), aligned(index), u32(start) * 8});
  }
  // `picks` has a hexadecimal digit for each byte, which counts through `a` and then `b`.
  static Expr permuted(const Expr& a, const Expr& b, const Expr& picks) {
    return intrinsic(UInt(32), "llvm.nvvm.prmt", {a, b, u32(picks)});
  }

  // A thread goes by words only if so many, from either of these bytes, lie inside the strip.
  void loop_over_words(int pairs, const Expr& a, const Expr& b, const Expr& words) {
    fits_(turn_, item_) = (min(a, b) & -4) >= pass_[kPass.lowest] &&
                          (max(a, b) & -4) + 4 * (words + 1) <= pass_[kPass.highest] + 1;
    by_words_ = RDom(0, pairs, 0, planes_, 0, most_pairs_, "by_words");
    guard(by_words_, by_words_.z, select(fits_(turn_, item_), table_.pairs / pairs, 0));
  }

  // Four taps are as many words as a tap has bytes.
  void add_words_of_taps() {
    const int step = form_.factor;
    loop_over_words(2, start_of(0), start_of(kQuad - 1), table_.pairs / 2 * step);
    const RVar &pair = by_words_.x, &plane = by_words_.y, &taps = by_words_.z;
    auto word = [&](const Expr& byte) { return word_at(start_of(line_), taps * step + byte / 4); };
    Expr a = 2 * pair * step + plane, b = a + step;
    Expr both = step == 1 ? word(0) : permuted(word(a), word(b), a % 4 + (b % 4 + 4) * 16);
    FuncRef sum = sums_(half_, line_, plane, turn_, item_);
    sum = add_pair(sum, table_.weights(output_, 2 * taps + pair, half_), both,
                   step == 1 && pair == 1);
  }

  void add_words_of_lines() {
    loop_over_words(1, start_of(0), start_of(0) + distance_to(2 * table_.pairs - 1), 1);
    Expr pair = by_words_.z + by_words_.x;
    auto word = [&](const Expr& tap) { return word_at(start_of(0) + distance_to(tap), 0); };
    Expr both = permuted(word(2 * pair), word(2 * pair + 1), select(line_ < 2, 0x5140, 0x7362));
    FuncRef sum = sums_(half_, line_, by_words_.y, turn_, item_);
    sum = add_pair(sum, table_.weights(output_, pair, half_), both, line_ % 2 == 1);
  }

  void add_bytes() {
    by_bytes_ = RDom(0, most_pairs_, 0, planes_, "by_bytes");
    const RVar &pair = by_bytes_.x, &plane = by_bytes_.y;
    Expr is_wanted = plane < pass_[kPass.planes];
    if (fits_.defined()) is_wanted = is_wanted && !fits_(turn_, item_);
    guard(by_bytes_, pair, select(is_wanted, table_.pairs, 0));
    auto byte = [&](const Expr& tap) {
      return u32(bytes_(start_of(line_) + distance_to(tap) + plane, pass_[kPass.source.high]));
    };
    FuncRef sum = sums_(half_, line_, plane, turn_, item_);
    sum = add_pair(sum, table_.weights(output_, pair, half_),
                   byte(2 * pair) | byte(2 * pair + 1) << 8, Internal::const_false());
  }

  void store() {
    store_ = RDom(0, planes_, 0, turns_, 0, in_.scalar(Int(32), "items"), "store");
    auto stored = [&](const Expr& value) {
      return with(value, {{plane_, store_.x}, {turn_, store_.y}, {item_, store_.z}});
    };
    Expr quads_left = (pass_[kPass.lines] + kQuad - 1) / kQuad - with(quad(), {{turn_, 0}});
    Expr has_output = item_ / abreast_ % width_ < pass_[kPass.outputs];
    guard(store_, store_.y,
          stored(select(has_output && quads_left > 0,
                        min((max(quads_left, 0) + abreast_ - 1) / abreast_, turns_), 0)));
    store_.where(stored(plane_ < pass_[kPass.planes]));

    Expr word = u32(0);
    for (int line = 0; line < kQuad; ++line) {
      auto sum = [&](int half) { return sums_(half, line, plane_, turn_, item_); };
      word = word | u32(pillow_level(sum(0), sum(1))) << 8 * line;
    }
    Expr place = pass_[kPass.target] + plane_ * pass_[kPass.plane_pitch] +
                 quad() * pass_[kPass.quad_pitch] + output_ * pass_[kPass.output_pitch];
    result_(Var()) = undef<uint32_t>();
    result_(stored(as_offset(place))) = stored(word);
    require_dense_rows(result_.output_buffer());
  }

  Form form_;
  int planes_;
  Signature in_;
  Var half_{"half"}, line_{"line"}, plane_{"plane"}, turn_{"turn"}, item_{"item"};
  Expr width_ = in_.scalar(Int(32), "most_outputs"), abreast_ = in_.scalar(Int(32), "abreast"),
       turns_ = in_.scalar(Int(32), "turns"), most_pairs_ = in_.scalar(Int(32), "most_pairs");
  Expr task_ = item_ / abreast_ / width_;
  Record<PassRecord> pass_{in_, item_, in_.dense(Int(32), 1, "tasks")(as_offset(task_))};
  TableReader table_{in_.dense(Int(32), 1, "tables"), pass_, kPass.table};
  Memory bytes_{in_, UInt(8), "bytes"}, words_{in_, UInt(32), "words"};
  Expr band_ = task_ - pass_[kPass.first_task];
  Expr output_ = min(item_ / abreast_ % width_, pass_[kPass.outputs] - 1);
  Func first_{"first"}, touched_{"touched"}, fits_{"fits"}, sums_{"sums"}, result_{"result"};
  RDom by_words_;  // the pairs of a step, the planes, and the steps
  RDom by_bytes_;  // the pairs and the planes
  RDom store_;     // the planes, the turns and the items
};

}  // namespace

Kernel pass_kernel(const Spec& spec, Knobs& knobs) { return StripPass(spec.form).schedule(knobs); }

}  // namespace halokern::gen::pictures
