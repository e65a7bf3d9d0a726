// The map pattern: each output element is a formula of the inputs at the same place.
//
// Operands have three dimensions, and the form says what is known of the innermost:
//   dense     contiguous in every operand; optional inputs are absent
//   scattered as dense, but rows do not follow the index that draws random numbers
//   reduced   as dense, but a broadcast input is one value
//   weighted  contiguous, except in broadcast and optional inputs
//   strided   nothing
#pragma once

#include "generators/spec.h"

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
};

class Map {
 public:
  Map(Spec spec, const MapChoices& choices) : spec(std::move(spec)), choices(choices) {}

  // Operands take their names from runtime/pointwise/arguments.h, and read in the compute type.
  // `group` picks the operand's type from the spec.
  Expr input(const std::string& name, int group = 0);
  Expr broadcast_input(const std::string& name, int group);
  Expr optional_factor(const std::string& name, int group);  // 1 when absent
  Expr scalar(const std::string& name);
  // A value in [0, 1) that depends on the seed, the offset and the element's logical index alone.
  Expr uniform();
  void output(const Expr& value, int group = 0);
  // These come after the operands, whenever they are added.
  void add_trailing_arguments(const std::vector<Halide::Argument>& arguments);

  // Defines the Func that rounds and stores every output. With `overshoots`, a schedule may compute
  // it past the last z.
  Func store(bool overshoots = false);
  // Tells Halide that the contiguous operands' rows start at multiples of `alignment`.
  void align_rows(int alignment) const;

  bool strided() const { return spec.form.layout == Layout::Strided; }
  bool draws_by_blocks() const { return random_words.defined(); }
  int multiplication_count() const;
  int widest_stream_bytes() const;
  const Expr& value() const { return outputs_.front().value; }
  const Expr& stored_value() const { return outputs_.front().stored; }
  const Element& output_type() const { return outputs_.front().type; }
  std::vector<Halide::Argument> arguments() const;

  Spec spec;
  MapChoices choices;
  int fixed_lanes = 0;  // if the formula is fast only with vectors of one width
  Var x{"x"}, y{"y"}, z{"z"};
  Func random_state{"random_state"}, random_blocks{"random_blocks"}, random_words{"random_words"};

 private:
  struct Operand {
    Expr value, stored;  // in the compute type, and as in memory
    Element type;
  };

  Expr chosen_without_rounding(const Expr& value, const Element& type) const;
  Expr load(const std::string& name, int group, bool contiguous, const std::vector<Expr>& at);

  std::vector<Halide::Argument> buffers_, scalars_, trailing_;
  std::vector<Halide::OutputImageParam> streams_;
  std::vector<Operand> inputs_, outputs_;
  Expr last_z_;
};

using Formula = std::function<void(Map&)>;

}  // namespace halokern::gen
