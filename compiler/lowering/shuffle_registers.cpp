#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class ShuffleRegisters : public IRMutator {
  using IRMutator::visit;

  // Empty unless every lane is known. Halide widens strided loads with lanes that nothing uses.
  std::vector<int> constant_lanes(Expr index, int size) const {
    for (auto let = lets_.rbegin(); let != lets_.rend(); ++let) {
      if (expr_uses_var(index, let->first)) index = substitute(let->first, let->second, index);
    }
    index = substitute_in_all_lets(lower_intrinsics(index));
    std::vector<int> lanes;
    for (int lane = 0; lane < index.type().lanes(); ++lane) {
      const auto value = as_const_int(simplify(extract_lane(index, lane)));
      if (!value) return {};
      lanes.push_back(std::clamp(static_cast<int>(*value), 0, size - 1));
    }
    return lanes;
  }

  Expr visit(const Load* load) override {
    const int* size = vectors_.find(load->name);
    if (size == nullptr || load->type.is_scalar()) return IRMutator::visit(load);
    const std::vector<int> lanes = constant_lanes(load->index, *size);
    if (lanes.empty()) return IRMutator::visit(load);
    Expr whole =
        Load::make(load->type.with_lanes(*size), load->name,
                   *size > 1 ? Ramp::make(0, 1, *size) : Expr(0), {}, {}, const_true(*size), {});
    return Shuffle::make({whole}, lanes);
  }

  template <class AnyLet>
  auto visit_let(const AnyLet* let) {
    Expr value = mutate(let->value);
    lets_.emplace_back(let->name, let->value);
    auto body = mutate(let->body);
    lets_.pop_back();
    return AnyLet::make(let->name, value, body);
  }
  Expr visit(const Let* let) override { return visit_let(let); }
  Stmt visit(const LetStmt* let) override { return visit_let(let); }

  Stmt visit(const Allocate* allocation) override {
    const int size = allocation->constant_allocation_size();
    const ScopedBinding<int> binding(is_one_vector(allocation), vectors_, allocation->name, size);
    return IRMutator::visit(allocation);
  }

  static bool is_one_vector(const Allocate* allocation) {
    return allocation->constant_allocation_size() > 0 &&
           std::count_if(allocation->extents.begin(), allocation->extents.end(),
                         [](const Expr& extent) { return !is_const_one(extent); }) <= 1;
  }

  std::vector<std::pair<std::string, Expr>> lets_;
  Scope<int> vectors_;
};

}  // namespace

Pass shuffle_registers() { return std::make_shared<ShuffleRegisters>(); }

}  // namespace halokern::gen
