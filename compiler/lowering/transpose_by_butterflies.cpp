#include "compiler/lowering/passes.h"

namespace halokern::gen {
namespace {

using namespace Halide;
using namespace Halide::Internal;

class TransposeByButterflies : public IRMutator {
 public:
  explicit TransposeByButterflies(int lanes) : lanes_(lanes) {}

 private:
  using IRMutator::visit;

  // Halide joins such stores itself only if their values hold no promise about bounds.
  Stmt visit(const Block* block) override {
    std::vector<Stmt> steps;
    Stmt rest = block;
    for (; rest.as<Block>() != nullptr; rest = rest.as<Block>()->rest)
      steps.push_back(rest.as<Block>()->first);
    steps.push_back(rest);

    const auto height = static_cast<int>(steps.size());
    std::vector<Expr> rows;
    Expr first;
    for (const Stmt& step : steps) {
      const auto* store = step.as<Store>();
      const auto* ramp = store != nullptr ? store->index.as<Ramp>() : nullptr;
      if (ramp == nullptr || !is_const(ramp->stride, height) || !is_const_one(store->predicate) ||
          store->name != steps[0].as<Store>()->name)
        return IRMutator::visit(block);
      if (rows.empty()) first = ramp->base;
      if (!can_prove(ramp->base - first == static_cast<int>(rows.size())))
        return IRMutator::visit(block);
      rows.push_back(store->value);
    }
    const Store* store = steps[0].as<Store>();
    const Expr joined = Shuffle::make_interleave(rows);
    const int lanes = joined.type().lanes();
    return mutate(Store::make(store->name, joined, Ramp::make(first, 1, lanes), store->param,
                              const_true(lanes), {}));
  }

  Stmt visit(const Store* store) override {
    const auto* shuffle = store->value.as<Shuffle>();
    const auto* ramp = store->index.as<Ramp>();
    if (shuffle == nullptr || !shuffle->is_interleave() || ramp == nullptr ||
        !is_const_one(ramp->stride) || !is_const_one(store->predicate))
      return store;
    const auto height = static_cast<int>(shuffle->vectors.size());
    const int width = ramp->lanes / height;
    if (height % lanes_ != 0 || width % lanes_ != 0) return store;

    std::vector<Stmt> blocks;
    for (int top = 0; top < height; top += lanes_) {
      for (int left = 0; left < width; left += lanes_) {
        std::vector<Expr> rows(lanes_);
        for (int i = 0; i < lanes_; ++i)
          rows[i] =
              named(simplify(Shuffle::make_slice(shuffle->vectors[top + i], left, 1, lanes_)));
        for (int distance = lanes_ / 2; distance > 0; distance /= 2) exchange(rows, distance);

        std::vector<Stmt> stores;
        for (int i = 0; i < lanes_; ++i) {
          Expr index = Ramp::make(ramp->base + (left + i) * height + top, 1, lanes_);
          stores.push_back(
              Store::make(store->name, rows[i], index, store->param, const_true(lanes_), {}));
        }
        Stmt block = Block::make(stores);
        for (; !lets_.empty(); lets_.pop_back())
          block = LetStmt::make(lets_.back().first, lets_.back().second, block);
        blocks.push_back(block);
      }
    }
    return Block::make(blocks);
  }

  // Swaps one bit of the row's number with the same bit of the lane's.
  void exchange(std::vector<Expr>& rows, int distance) {
    std::vector<int> low(lanes_), high(lanes_);
    for (int lane = 0; lane < lanes_; ++lane) {
      low[lane] = (lane & distance) == 0 ? lane : lanes_ + lane - distance;
      high[lane] = low[lane] + distance;
    }
    for (int i = 0; i < lanes_; ++i) {
      if ((i & distance) != 0) continue;
      const std::vector<Expr> pair = {rows[i], rows[i + distance]};
      rows[i] = named(Shuffle::make(pair, low));
      rows[i + distance] = named(Shuffle::make(pair, high));
    }
  }

  Expr named(const Expr& value) {
    return Variable::make(value.type(), lets_.emplace_back(unique_name("row"), value).first);
  }

  int lanes_;
  std::vector<std::pair<std::string, Expr>> lets_;
};

}  // namespace

Pass transpose_by_butterflies(int lanes) {
  return {std::make_shared<TransposeByButterflies>(lanes), std::to_string(lanes)};
}

}  // namespace halokern::gen
