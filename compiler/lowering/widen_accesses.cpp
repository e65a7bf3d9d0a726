#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class WidenAccesses : public IRMutator {
  using IRMutator::visit;

  // An access as `count` pieces of `type`, each of `lanes` of the original elements.
  struct Pieces {
    Type type;
    int lanes;
    int count;
    Expr base;

    // A constant stays outside the shift, and so becomes part of the instruction.
    Expr index(int piece) const {
      const int shift = __builtin_ctz(lanes);
      const Add* sum = base.as<Add>();
      const int offset = sum ? static_cast<int>(as_const_int(sum->b).value_or(0)) : 0;
      Expr position = offset != 0 && offset % lanes == 0
                          ? (sum->a >> shift) + (offset / lanes + piece)
                          : (base >> shift) + piece;
      return type.is_scalar() ? position : Ramp::make(position * 4, 1, 4);
    }
    ModulusRemainder alignment() const { return {type.lanes(), 0}; }
  };

  template <class Access>
  std::optional<Pieces> pieces_of(const Access* access, Type type) {
    const Ramp* ramp = access->index.template as<Ramp>();
    if (!ramp || !is_const_one(ramp->stride) || registers_.contains(access->name))
      return std::nullopt;
    const int bytes = std::min(16, type.bytes() * type.lanes());
    const int lanes = bytes / type.bytes();
    const ModulusRemainder known = access->alignment;
    const bool aligned = known.modulus % lanes == 0 && known.remainder % lanes == 0;
    if (!aligned || (bytes & (bytes - 1)) != 0 || type.lanes() % lanes != 0) return std::nullopt;
    return Pieces{bytes == 16 ? UInt(32, 4) : UInt(8 * bytes), lanes, type.lanes() / lanes,
                  mutate(ramp->base)};
  }

  // The guarded tail of a vector goes lane by lane: the PTX back end cannot mask 64-bit lanes.
  Expr load_each_lane(const Load* load) {
    std::vector<Expr> lanes;
    const Type type = load->type.element_of();
    for (int i = 0; i < load->type.lanes(); ++i) {
      Expr value = Load::make(type, load->name, mutate(lane_of(load->index, i)), load->image,
                              load->param, const_true(), {});
      lanes.push_back(Call::make(type, Call::if_then_else,
                                 {lane_of(load->predicate, i), value, make_zero(type)},
                                 Call::PureIntrinsic));
    }
    return Shuffle::make_concat(lanes);
  }

  Stmt store_each_lane(const Store* store) {
    const std::string name = unique_name("whole");
    std::vector<Stmt> lanes;
    for (int i = 0; i < store->value.type().lanes(); ++i) {
      Expr value = lane_of(Variable::make(store->value.type(), name), i);
      lanes.push_back(IfThenElse::make(lane_of(store->predicate, i),
                                       Store::make(store->name, value, lane_of(store->index, i),
                                                   store->param, const_true(), {})));
    }
    return LetStmt::make(name, mutate(store->value), Block::make(lanes));
  }

  static Expr lane_of(const Expr& vector, int lane) {
    return vector.type().is_scalar() ? vector : Shuffle::make_extract_element(vector, lane);
  }

  Expr visit(const Load* load) override {
    if (!is_const_one(load->predicate)) return load_each_lane(load);
    const std::optional<Pieces> pieces = pieces_of(load, load->type);
    if (!pieces) return IRMutator::visit(load);
    std::vector<Expr> parts;
    for (int i = 0; i < pieces->count; ++i) {
      Expr bits = Load::make(pieces->type, load->name, pieces->index(i), load->image, load->param,
                             const_true(pieces->type.lanes()), pieces->alignment());
      parts.push_back(reinterpret(load->type.with_lanes(pieces->lanes), bits));
    }
    return Shuffle::make_concat(parts);
  }

  Stmt visit(const Store* store) override {
    if (!is_const_one(store->predicate)) return store_each_lane(store);
    const std::optional<Pieces> pieces = pieces_of(store, store->value.type());
    if (!pieces) return IRMutator::visit(store);
    const std::string name = unique_name("whole");
    Expr whole = Variable::make(store->value.type(), name);
    std::vector<Stmt> parts;
    for (int i = 0; i < pieces->count; ++i) {
      Expr part = Shuffle::make_slice(whole, i * pieces->lanes, 1, pieces->lanes);
      parts.push_back(Store::make(store->name, reinterpret(pieces->type, part), pieces->index(i),
                                  store->param, const_true(pieces->type.lanes()),
                                  pieces->alignment()));
    }
    return LetStmt::make(name, mutate(store->value), Block::make(parts));
  }

  Stmt visit(const Allocate* allocation) override {
    const ScopedBinding<> binding(allocation->memory_type != MemoryType::GPUShared, registers_,
                                  allocation->name);
    return IRMutator::visit(allocation);
  }

  Scope<> registers_;
};

}  // namespace

Pass widen_accesses() { return std::make_shared<WidenAccesses>(); }

}  // namespace halokern::gen
