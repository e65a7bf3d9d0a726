// The map pattern: each output element is a formula of the inputs at the same place.
//
// Operands have three dimensions, and the form says what is known of the innermost:
//   dense     contiguous in every operand; optional inputs are absent
//   scattered as dense, but rows do not follow the index that draws random numbers
//   channels  as dense, in one row of pixels, while that index counts along planes
//   reduced   as dense, but a broadcast input is one value
//   weighted  contiguous, except in broadcast and optional inputs
//   strided   nothing
//   tiled     nothing, and there are five dimensions, as Loops::fit_to_tiles orders them
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

// A mask's block holds `parts` x `interleave` vectors of `lanes`; see mask.h.
struct MaskFormat {
  static constexpr int kBlock = 256;
  MaskFormat(int lanes, int interleave)
      : lanes(lanes),
        interleave(interleave),
        parts(kBlock / (lanes * interleave)),
        bytes(parts * lanes / 8) {}

  int lanes, interleave, parts;
  int bytes;  // of an item
};

// What a schedule must settle before the formula is written.
struct MapChoices {
  MaskFormat mask;
  // Whether arithmetic is dear. If so, a result that only chooses among inputs and scalars is not
  // rounded, but chosen from their stored bits, in lanes of at least this size.
  bool spares_arithmetic;
  int least_lane_bytes;
  bool has_masked_loads;
  // In the form `channels`: the elements that draw together, and the blocks that they draw at once.
  int run = 0, blocks_at_once = 0;
};

class Map {
 public:
  Map(Spec spec, const MapChoices& choices) : spec(std::move(spec)), choices(choices) {}

  // Operands take their names from runtime/planning/pointwise/arguments.h, and read in the compute
  // type. `group` picks the operand's type from the spec.
  Expr input(const std::string& name, int group = 0);
  Expr broadcast_input(const std::string& name, int group);
  Expr optional_factor(const std::string& name, int group);  // 1 when absent
  Expr scalar(const std::string& name) const { return in.scalar(spec.compute_type(), name); }
  // A value in [0, 1) that depends on the seed, the offset and the element's logical index alone.
  Expr uniform();
  void output(const Expr& formula, int group = 0);

  // Defines the Func that rounds and stores every output. With `overshoots`, a schedule may compute
  // it past the last z.
  Func store(bool overshoots = false);
  // Tells Halide that the contiguous operands' rows start at multiples of `alignment`.
  void align_rows(int alignment) const;

  bool tiled() const { return spec.form.layout == Layout::Tiled; }
  bool strided() const { return spec.form.layout == Layout::Strided || tiled(); }
  std::vector<Var> axes() const {
    return tiled() ? std::vector{x, y, z, c, n} : std::vector{x, y, z};
  }
  bool draws_by_blocks() const { return random_words.defined(); }
  int multiplication_count() const;
  int widest_stream_bytes() const;
  const Expr& value() const { return outputs_.front().value; }
  const Expr& stored_value() const { return outputs_.front().stored; }
  const Element& output_type() const { return outputs_.front().type; }

  Spec spec;
  MapChoices choices;
  // The entry points take their arguments in its order, so tensors go before options.
  Signature in;
  Expr units_per_task = in.integer("units_per_task");  // which a GPU does not read
  int fixed_lanes = 0;  // if the formula is fast only with vectors of one width
  Var x{"x"}, y{"y"}, z{"z"}, c{"c"}, n{"n"};
  std::vector<ImageParam> sources;
  Func random_state{"random_state"}, random_blocks{"random_blocks"}, random_words{"random_words"};
  RDom drawn;  // in the form `channels`: a block's words, the rounds, and the blocks of one

 private:
  struct Operand {
    Expr value, stored;  // in the compute type, and as in memory
    Element type;
  };

  Expr chosen_without_rounding(const Expr& value, const Element& type) const;
  Expr load(const std::string& name, int group, bool contiguous, bool is_one_value = false);
  using Draw = std::function<std::vector<Expr>(const Expr& block)>;
  Expr word_of_a_channel(const Draw& draw, const Expr& first_index);

  std::vector<Halide::OutputImageParam> streams_;
  std::vector<Operand> inputs_, outputs_;
};

using Formula = std::function<void(Map&)>;

}  // namespace halokern::gen
