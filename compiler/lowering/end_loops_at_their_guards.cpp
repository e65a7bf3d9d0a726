#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class EndLoopsAtTheirGuards : public IRMutator {
 public:
  explicit EndLoopsAtTheirGuards(std::vector<std::string> loops) : loops_(std::move(loops)) {}

 private:
  using IRMutator::visit;

  Stmt visit(const For* loop) override {
    auto names_it = [&](const std::string& name) { return ends_with(loop->name, "." + name); };
    if (std::none_of(loops_.begin(), loops_.end(), names_it)) return IRMutator::visit(loop);
    const ScopedValue<std::string> inside(counter_, loop->name);
    const Stmt body = mutate(loop->body);
    Expr extent = end_.defined() ? std::exchange(end_, {}) - loop->min : loop->extent;
    return For::make(loop->name, loop->min, extent, loop->for_type, loop->partition_policy,
                     loop->device_api, body);
  }

  Stmt visit(const IfThenElse* branch) override {
    return IfThenElse::make(without_guard(branch->condition), mutate(branch->then_case),
                            mutate(branch->else_case));
  }

  // The guard is `start + counter < bound`.
  Expr without_guard(const Expr& condition) {
    if (const auto* both = condition.as<And>())
      return without_guard(both->a) && without_guard(both->b);
    const auto* less = condition.as<LT>();
    if (less == nullptr || !expr_uses_var(less->a, counter_)) return condition;
    end_ = simplify(substitute(counter_, 0, less->b - less->a));
    return const_true();
  }

  std::vector<std::string> loops_;
  std::string counter_;
  Expr end_;
};

}  // namespace

Pass end_loops_at_their_guards(std::vector<std::string> loops) {
  std::string names;
  for (const std::string& loop : loops) names += loop + " ";
  return {std::make_shared<EndLoopsAtTheirGuards>(std::move(loops)), names};
}

}  // namespace halokern::gen
