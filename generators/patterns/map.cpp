#include "generators/patterns/map.h"

#include "generators/numerics/math.h"
#include "generators/numerics/philox.h"
#include "generators/patterns/buffers.h"

namespace halokern::gen {

using namespace Halide;

Expr Map::load(const std::string& name, int group, bool contiguous, const std::vector<Expr>& at) {
  const Element& type = spec.type(group);
  ImageParam buffer(type.storage, 3, name);
  buffers_.push_back(buffer);
  allow_any_strides(buffer);
  if (!last_z_.defined()) last_z_ = buffer.dim(2).max();
  if (contiguous) streams_.push_back(buffer);
  Expr stored = buffer(at);
  return inputs_.emplace_back(Operand{type.widen(stored), stored, type}).value;
}

Expr Map::input(const std::string& name, int group) {
  return load(name, group, !strided(), {x, y, z});
}

Expr Map::broadcast_input(const std::string& name, int group) {
  if (spec.form.layout == Layout::Reduced) return load(name, group, false, {0, 0, 0});
  return load(name, group, spec.form.layout == Layout::Dense, {x, y, z});
}

Expr Map::optional_factor(const std::string& name, int group) {
  Expr value = load(name, group, false, {x, y, z});
  Param<bool> present("has_" + name);
  scalars_.push_back(present);
  Expr one = math::constant(value, 1);
  return spec.form.layout == Layout::Weighted || strided() ? select(present, value, one) : one;
}

Expr Map::scalar(const std::string& name) {
  Param<> value(spec.compute_type(), name);
  scalars_.push_back(value);
  return value;
}

Expr Map::uniform() {
  Param<uint64_t> first("first_index"), step_x("index_step_x"), step_y("index_step_y"),
      step_z("index_step_z"), seed("seed"), offset("offset");
  Param<bool> has_state("has_state");
  ImageParam state(UInt(64), 1, "state");
  allow_any_strides(state);
  scalars_.insert(scalars_.end(), {first, step_x, step_y, step_z, seed, offset, has_state, state});

  random_state() = Tuple(only_if(has_state, state(0), seed), only_if(has_state, state(1), offset));
  auto draw = [&](const Expr& block) {
    return philox(random_state()[0], random_state()[1], block, spec.target);
  };
  Expr row = first + cast<uint64_t>(y) * step_y + cast<uint64_t>(z) * step_z;

  Expr word;
  if (strided() || spec.form.layout == Layout::Scattered) {
    Expr index = row + cast<uint64_t>(x) * step_x;
    word = mux(cast<int>(index & 3), draw(index >> 2));
  } else {
    // Rows start on a block and count up by one, so one draw serves four elements.
    random_blocks(x, y, z) = Tuple(draw((row >> 2) + cast<uint64_t>(x)));
    random_words(x, y, z) = mux(x % 4, random_blocks(x / 4, y, z));
    word = random_words(x, y, z);
  }
  Expr steps = cast(spec.compute_type(), cast<int32_t>(word >> 8));
  return steps * math::constant(steps, 0x1p-24);
}

void Map::output(const Expr& value, int group) {
  const Element& type = spec.type(group);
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

void Map::add_trailing_arguments(const std::vector<Argument>& arguments) {
  trailing_.insert(trailing_.end(), arguments.begin(), arguments.end());
}

Func Map::store(bool overshoots) {
  std::vector<Expr> rounded;
  rounded.reserve(outputs_.size());
  for (const Operand& output : outputs_)
    rounded.push_back(overshoots ? with(output.stored, {{z, min(z, last_z_)}}) : output.stored);
  Func result("result");
  result(x, y, z) = Tuple(rounded);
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

std::vector<Argument> Map::arguments() const {
  std::vector<Argument> all = buffers_;
  all.insert(all.end(), scalars_.begin(), scalars_.end());
  all.insert(all.end(), trailing_.begin(), trailing_.end());
  return all;
}

}  // namespace halokern::gen
