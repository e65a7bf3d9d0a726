#include "generators/pointwise/map.h"

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// A choice between a value and 0, as an `and`. LLVM would load the value under the choice's mask,
// and so only once the other input has arrived from memory.
Expr without_masked_loads(const Expr& value) {
  const auto* choice = value.as<Internal::Select>();
  if (choice == nullptr || !Internal::is_const_zero(Internal::simplify(choice->false_value)))
    return value;
  const Type bits = value.type().with_code(Type::UInt);
  return reinterpret(value.type(), reinterpret(bits, choice->true_value) &
                                       select(choice->condition, bits.max(), bits.min()));
}

}  // namespace

Expr Map::load(const std::string& name, int group, bool contiguous, bool is_one_value) {
  const Element& type = spec.type(group);
  std::vector<Expr> at;
  for (const Var& axis : axes()) at.push_back(is_one_value ? Expr(0) : axis);
  const ImageParam buffer = in.strided(type.storage, static_cast<int>(at.size()), name);
  sources.push_back(buffer);
  if (contiguous) streams_.push_back(buffer);
  Expr stored = buffer(at);
  return inputs_.emplace_back(Operand{type.widen(stored), stored, type}).value;
}

Expr Map::input(const std::string& name, int group) { return load(name, group, !strided()); }

Expr Map::broadcast_input(const std::string& name, int group) {
  return load(name, group, spec.form.layout == Layout::Dense, spec.form.layout == Layout::Reduced);
}

Expr Map::optional_factor(const std::string& name, int group) {
  Expr value = load(name, group, false);
  Expr present = in.scalar(Bool(), "has_" + name);
  Expr one = math::constant(value, 1);
  return spec.form.layout == Layout::Weighted || strided() ? select(present, value, one) : one;
}

void Map::output(const Expr& formula, int group) {
  const Element& type = spec.type(group);
  // A narrower type is widened after its load.
  Expr value =
      choices.has_masked_loads && type.bytes() >= 4 ? without_masked_loads(formula) : formula;
  Expr chosen = choices.spares_arithmetic ? chosen_without_rounding(value, type) : Expr();
  Expr shared = Internal::common_subexpression_elimination(value);
  Expr stored = chosen.defined() ? cast(type.storage, chosen) : type.round(shared);
  outputs_.push_back({shared, Internal::common_subexpression_elimination(stored), type});
}

Expr Map::chosen_without_rounding(const Expr& value, const Element& type) const {
  if (const auto* choice = value.as<Internal::Select>()) {
    Expr yes = chosen_without_rounding(choice->true_value, type);
    Expr no = chosen_without_rounding(choice->false_value, type);
    if (yes.defined() && no.defined()) return select(choice->condition, yes, no);
  }
  const Type lane = type.bytes() < choices.least_lane_bytes ? UInt(32) : type.storage;
  for (const Operand& input : inputs_) {
    if (input.value.same_as(value) && input.type.name == type.name) return cast(lane, input.stored);
  }
  const bool is_scalar = is_const(value) || value.as<Internal::Variable>() != nullptr;
  return is_scalar ? cast(lane, type.round(value)) : Expr();
}

Func Map::store(bool overshoots) {
  std::vector<Expr> rounded;
  rounded.reserve(outputs_.size());
  Expr last_z = sources.front().dim(2).max();
  for (const Operand& output : outputs_)
    rounded.push_back(overshoots ? with(output.stored, {{z, min(z, last_z)}}) : output.stored);
  Func result("result");
  result(axes()) = Tuple(rounded);
  start_at_zero(result.output_buffers().front());  // Halide gives the others the same bounds
  for (OutputImageParam buffer : result.output_buffers()) {
    buffer.dim(0).set_stride(Expr());
    if (!strided()) streams_.push_back(buffer);
  }
  return result;
}

void Map::align_rows(int alignment) const {
  for (const OutputImageParam& buffer : streams_) align_row_strides(buffer, alignment);
}

int Map::multiplication_count() const {
  struct Counter : Internal::IRGraphVisitor {
    using IRGraphVisitor::visit;
    void visit(const Internal::Mul* product) override {
      ++count;
      IRGraphVisitor::visit(product);
    }
    int count = 0;
  } counter;
  value().accept(&counter);
  return counter.count;
}

int Map::widest_stream_bytes() const {
  int bytes = spec.type(0).bytes();
  for (const OutputImageParam& buffer : streams_) bytes = std::max(bytes, buffer.type().bytes());
  return bytes;
}

}  // namespace halokern::gen
