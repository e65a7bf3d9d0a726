// A pass of Pillow's that leaves its levels in scratch memory, four lines to a word. The lines are
// the rows of a horizontal pass, and the columns of a vertical one.
//
// A task is a band of one strip's lines. `tasks` has the record of each, so a ragged list leaves
// few threads idle. A thread takes one output of a quad of lines in each of its `turns`. Its
// neighbours take the next `abreast` quads and then the next outputs, so that they read along a
// row.
#include "schedules/pictures/threads.h"

namespace halokern::gen::pictures {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

constexpr const PassRecord& kAt = Record<PassRecord>::fields;

class StripPass {
 public:
  StripPass() {
    sums_(half_, line_, plane_, turn_, item_) = pillow_start(half_);
    for (int step = 1; step <= kMostChannels; ++step) add_words(step);
    add_bytes();
    store();
  }

  Kernel schedule(Knobs& knobs) {
    const LoopLevel thread = item_a_thread(result_, store_.z, pass_, knobs),
                    turn(result_, store_.y);
    result_.update().unroll(store_.x);
    keep_in_registers(first_, thread, {});
    keep_in_registers(route_, turn, {});
    keep_in_registers(sums_, turn,
                      {{item_, 1}, {half_, 2}, {line_, kQuad}, {plane_, kMostChannels}});
    std::vector<RVar> loops = {store_.y, bytes_tap_.x};
    for (size_t i = 0; i < taps_.size(); ++i) {
      const RDom& tap = taps_[i];
      Stage stage = sums_.update(static_cast<int>(i));
      stage.reorder(half_, tap.x, tap.y, line_, tap.z).never_partition_all();
      for (const VarOrRVar& loop : std::vector<VarOrRVar>{half_, tap.x, tap.y, line_})
        stage.unroll(loop);
      loops.push_back(tap.z);
    }
    Stage bytes = sums_.update(kMostChannels).reorder(half_, line_, bytes_tap_.x, bytes_tap_.y);
    bytes.unroll(half_).unroll(line_).unroll(bytes_tap_.y).never_partition_all();
    return kernel_of(result_, in_, loops);
  }

 private:
  Expr quad() const { return (band_ * turns_ + turn_) * abreast_ + item_ % abreast_; }
  // Where a line has the output's first input.
  Expr start_of(const Expr& line) const {
    Expr index = min(quad() * kQuad + line, pass_[kAt.lines] - 1);
    return pass_[kAt.source.low] + index * pass_[kAt.line_stride] + first_(item_) * pass_[kAt.step];
  }

  // The step, if the words round this thread's taps lie inside the strip, and otherwise 0.
  Func define_route() const {
    Expr step = pass_[kAt.step], ends[] = {start_of(0), start_of(kQuad - 1)};
    Expr reach = (table_.pairs + 1) / 2 * kQuad * step + 4;
    Func route("route");
    route(turn_, item_) = select(step >= pass_[kAt.planes] && step <= kMostChannels &&
                                     (min(ends[0], ends[1]) & -4) >= pass_[kAt.lowest] &&
                                     (max(ends[0], ends[1]) & -4) + reach <= pass_[kAt.highest] + 1,
                                 step, 0);
    return route;
  }

  // Four taps of `step` bytes each are `step` words, at any alignment.
  void add_words(int step) {
    RDom& tap = taps_.emplace_back(0, 2, 0, step, 0, most_pairs_, "words" + std::to_string(step));
    guard(tap, tap.z, select(route_(turn_, item_) == step, (table_.pairs + 1) / 2, 0));
    Expr start = start_of(line_);
    auto word = [&](const Expr& i) {
      auto aligned = [&](const Expr& j) {
        return words_((start >> 2) + tap.z * step + j, pass_[kAt.source.high]);
      };
      return intrinsic(UInt(32), "llvm.fshr.i32", {aligned(i + 1), aligned(i), u32(start) * 8});
    };
    // With one plane a word holds both pairs as it is.
    Expr a = 2 * tap.x * step + tap.y, b = a + step;
    Expr pair = step == 1 ? word(0)
                          : intrinsic(UInt(32), "llvm.nvvm.prmt",
                                      {word(a / 4), word(b / 4), u32(a % 4 + (b % 4 + 4) * 16)});
    FuncRef sum = sums_(half_, line_, tap.y, turn_, item_);
    sum = add_pair(sum, table_.weights(output_, 2 * tap.z + tap.x, half_), pair,
                   step == 1 && tap.x == 1);
  }

  void add_bytes() {
    bytes_tap_ = RDom(0, most_pairs_, 0, kMostChannels, "bytes");
    const RVar &pair = bytes_tap_.x, &plane = bytes_tap_.y;
    guard(bytes_tap_, pair,
          select(route_(turn_, item_) == 0 && plane < pass_[kAt.planes], table_.pairs, 0));
    auto byte = [&](const Expr& k) {
      Expr further = min(k, pass_[kAt.last_input] - first_(item_)) * pass_[kAt.step];
      return u32(bytes_(start_of(line_) + further + plane, pass_[kAt.source.high]));
    };
    FuncRef sum = sums_(half_, line_, plane, turn_, item_);
    sum = add_pair(sum, table_.weights(output_, pair, half_),
                   byte(2 * pair) | byte(2 * pair + 1) << 8, Internal::const_false());
  }

  void store() {
    store_ = RDom(0, kMostChannels, 0, turns_, 0, in_.scalar(Int(32), "items"), "store");
    auto stored = [&](const Expr& value) {
      return with(value, {{plane_, store_.x}, {turn_, store_.y}, {item_, store_.z}});
    };
    Expr quads_left = (pass_[kAt.lines] + kQuad - 1) / kQuad - with(quad(), {{turn_, 0}});
    Expr has_output = item_ / abreast_ % width_ < pass_[kAt.outputs];
    guard(store_, store_.y,
          stored(select(has_output && quads_left > 0,
                        min((max(quads_left, 0) + abreast_ - 1) / abreast_, turns_), 0)));
    store_.where(stored(plane_ < pass_[kAt.planes]));

    Expr word = u32(0);
    for (int line = 0; line < kQuad; ++line) {
      auto sum = [&](int half) { return sums_(half, line, plane_, turn_, item_); };
      word = word | u32(pillow_level(sum(0), sum(1))) << 8 * line;
    }
    Expr place = pass_[kAt.target] + plane_ * pass_[kAt.plane_pitch] +
                 quad() * pass_[kAt.quad_pitch] + output_ * pass_[kAt.output_pitch];
    result_(Var()) = undef<uint32_t>();
    result_(stored(as_offset(place))) = stored(word);
    require_dense_rows(result_.output_buffer());
  }

  Func define_first() const {
    Func first("first");
    first(item_) = table_.first(output_);
    return first;
  }

  Signature in_;
  Var half_{"half"}, line_{"line"}, plane_{"plane"}, turn_{"turn"}, item_{"item"};
  Expr width_ = in_.scalar(Int(32), "most_outputs"), abreast_ = in_.scalar(Int(32), "abreast"),
       turns_ = in_.scalar(Int(32), "turns"), most_pairs_ = in_.scalar(Int(32), "most_pairs");
  Expr task_ = item_ / abreast_ / width_;
  Record<PassRecord> pass_{in_, item_, in_.dense(Int(32), 1, "tasks")(as_offset(task_))};
  TableReader table_{in_.dense(Int(32), 1, "tables"), pass_, kAt.table};
  Memory bytes_{in_, UInt(8), "bytes"}, words_{in_, UInt(32), "words"};
  Expr band_ = task_ - pass_[kAt.first_task];
  Expr output_ = min(item_ / abreast_ % width_, pass_[kAt.outputs] - 1);
  Func first_ = define_first(), route_ = define_route(), sums_{"sums"}, result_{"result"};
  std::vector<RDom> taps_;  // of each route by words: two pairs, the planes, and the quads
  RDom bytes_tap_;
  RDom store_;  // the planes, the turns and the items
};

}  // namespace

Kernel pass_kernel(const Spec& /*spec*/, Knobs& knobs) { return StripPass().schedule(knobs); }

}  // namespace halokern::gen::pictures
