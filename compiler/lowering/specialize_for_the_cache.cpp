#include "compiler/lowering/traffic.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// Takes one side of each branch that the function can decide.
class TakeBranches : public IRMutator {
 public:
  using Decide = std::function<Expr(const Expr& condition)>;
  explicit TakeBranches(Decide decide) : decide_(std::move(decide)) {}

 private:
  using IRMutator::visit;

  Stmt visit(const IfThenElse* branch) override {
    const Expr decided = decide_(branch->condition);
    if (!is_const(decided)) return IRMutator::visit(branch);
    const Stmt& taken = is_const_one(decided) ? branch->then_case : branch->else_case;
    return taken.defined() ? mutate(taken) : Evaluate::make(0);
  }

  Decide decide_;
};

// Whole vectors get a loop with no guard, and the one that is guarded follows it.
class PeelTails : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const For* loop) override {
    struct : IRVisitor {
      using IRVisitor::visit;
      void visit(const For* /*loop*/) override { found = true; }
      bool found = false;
    } inner_loop;
    loop->body.accept(&inner_loop);
    if (inner_loop.found) return IRMutator::visit(loop);

    Expr guard;
    auto side = [&](bool is_whole) {
      return TakeBranches([&](const Expr& condition) {
               if (!guard.defined() && expr_uses_var(condition, loop->name)) guard = condition;
               return condition.same_as(guard) ? make_bool(is_whole) : condition;
             })
          .mutate(loop->body);
    };
    const Stmt whole = side(true), tail = side(false);
    const Interval holds =
        guard.defined() ? solve_for_inner_interval(guard, loop->name) : Interval();
    if (!holds.has_upper_bound() || holds.is_empty()) return IRMutator::visit(loop);

    const std::string name = unique_name("whole_vectors");
    const Expr count = Variable::make(Int(32), name);
    const Stmt both = Block::make(
        For::make(loop->name, loop->min, count, loop->for_type, loop->partition_policy,
                  loop->device_api, whole),
        IfThenElse::make(count < loop->extent, LetStmt::make(loop->name, loop->min + count, tail)));
    return LetStmt::make(name, simplify(clamp(holds.max + 1 - loop->min, 0, loop->extent)), both);
  }
};

class SpecializeForTheCache : public IRMutator {
  using IRMutator::visit;

  Stmt visit(const LetStmt* let) override {
    const auto* call = let->value.as<Call>();
    if (call != nullptr && call->name == "halokern_traffic")
      cached_[let->name] = static_cast<int>(Traffic::Cached);
    return IRMutator::visit(let);
  }

  Stmt visit(const For* tasks) override {
    if (cached_.empty()) return tasks;
    const Stmt plain = TakeBranches([&](const Expr& condition) {
                         return simplify(substitute(cached_, condition));
                       }).mutate(tasks->body);
    const auto& [traffic, cached] = *cached_.begin();
    return For::make(tasks->name, tasks->min, tasks->extent, tasks->for_type,
                     tasks->partition_policy, tasks->device_api,
                     IfThenElse::make(Variable::make(Int(32), traffic) == cached,
                                      PeelTails().mutate(plain), tasks->body));
  }

  std::map<std::string, Expr> cached_;  // by the names that hold the call's traffic
};

}  // namespace

Pass specialize_for_the_cache() { return std::make_shared<SpecializeForTheCache>(); }

}  // namespace halokern::gen
