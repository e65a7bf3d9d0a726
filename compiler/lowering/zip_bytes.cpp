#include "compiler/lowering/passes.h"
#include "generators/numerics/zipped_bytes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

// Interleaves the first or the second halves of each block of two vectors.
Expr zip(const Expr& a, const Expr& b, int half) {
  const int lanes = a.type().lanes(), block = kZippedBytes / a.type().bytes();
  std::vector<int> picks(lanes);
  for (int i = 0; i < lanes; ++i) {
    const int within = i % block;
    picks[i] = i - within + half * block / 2 + within / 2 + i % 2 * lanes;
  }
  return Shuffle::make({a, b}, picks);
}

// The stores that make up a block, if the one at i writes element i of every 16 bytes.
std::vector<const Store*> interleaved_stores(Stmt rest) {
  std::vector<const Store*> stores;
  while (rest.defined()) {
    const auto* block = rest.as<Block>();
    const auto* store = (block != nullptr ? block->first : rest).as<Store>();
    const auto* ramp = store != nullptr ? store->index.as<Ramp>() : nullptr;
    if (ramp == nullptr || !is_const(ramp->stride, kZippedBytes / store->value.type().bytes()) ||
        !is_const(ramp->base, static_cast<int64_t>(stores.size())))
      return {};
    stores.push_back(store);
    rest = block != nullptr ? block->rest : Stmt();
  }
  return stores;
}

class ZipBytes : public IRMutator {
  using IRMutator::visit;

  // Quarter q of the result has the lanes 4q to 4q + 3 of each block.
  Expr dot(const Expr& a, const Expr& b, const Expr& weights) {
    const int lanes = a.type().lanes();
    const Type halves = Int(16, lanes / 2);
    Expr factors = reinterpret(halves, Broadcast::make(extract_lane(weights, 0), lanes / 4));
    std::vector<Expr> quarters;
    for (int q = 0; q < 4; ++q) {
      Expr pairs = reinterpret(halves, zip(zip(a, b, q / 2), make_zero(a.type()), q % 2));
      quarters.push_back(
          VectorReduce::make(VectorReduce::Add, widening_mul(pairs, factors), lanes / 4));
    }
    return Shuffle::make_concat(quarters);
  }

  static Expr unzip(const Expr& value) {
    const int lanes = value.type().lanes();
    std::vector<int> picks(lanes);
    for (int i = 0; i < lanes; ++i)
      picks[i] = i % kZippedBytes / 4 * (lanes / 4) + i / kZippedBytes * 4 + i % 4;
    return Shuffle::make({value}, picks);
  }

  Expr visit(const Call* call) override {
    if (call->name == kUnzip) return unzip(mutate(call->args[0]));
    if (call->name != kDotZipped) return IRMutator::visit(call);
    return dot(call->args[0], call->args[1], call->args[2]);
  }

  // Perfect shuffles leave each block of line j with one column.
  Stmt visit(const Block* block) override {
    const std::vector<const Store*> given = interleaved_stores(block);
    const int side = given.empty() ? -1 : kZippedBytes / given[0]->value.type().bytes();
    if (static_cast<int>(given.size()) != side) return IRMutator::visit(block);

    std::vector<std::pair<std::string, Expr>> lets;
    auto named = [&](const Expr& value) {
      return Variable::make(value.type(), lets.emplace_back(unique_name("line"), value).first);
    };
    std::vector<Expr> lines, next(side);
    for (const Store* store : given) lines.push_back(named(store->value));
    for (int zipped = 1; zipped < side; zipped *= 2, lines = next) {
      for (int i = 0; i < side; ++i)
        next[i] = named(zip(lines[i / 2], lines[i / 2 + side / 2], i % 2));
    }

    std::vector<Stmt> stores;
    for (int j = 0; j < lines[0].type().lanes(); ++j) {
      Expr column = Shuffle::make_slice(lines[j % side], j - j % side, 1, side);
      stores.push_back(Store::make(given[0]->name, column, Ramp::make(j * side, 1, side),
                                   given[0]->param, const_true(side), {}));
    }
    Stmt all = Block::make(stores);
    for (auto let = lets.rbegin(); let != lets.rend(); ++let)
      all = LetStmt::make(let->first, let->second, all);
    return all;
  }
};

}  // namespace

// The build does not hash this pass with the others, so its description changes with its code.
Pass zip_bytes() { return std::make_shared<ZipBytes>(); }

}  // namespace halokern::gen
