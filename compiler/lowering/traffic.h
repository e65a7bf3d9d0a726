// What the passes that steer a CPU's caches share.
#pragma once

#include "abi/traffic.h"
#include "compiler/lowering/passes.h"

namespace halokern::gen {

using detail::cpu::kCacheLineBytes;
using detail::cpu::Traffic;

// Asks the wrapper for the call's traffic once, before the kernel's loops.
class PassWithTraffic : public Halide::Internal::IRMutator {
 public:
  explicit PassWithTraffic(const Outputs& streamed) {
    for (const Halide::OutputImageParam& output : streamed) streamed_.insert(output.name());
  }

  using IRMutator::mutate;
  Halide::Internal::Stmt mutate(const Halide::Internal::Stmt& statement) override {
    using namespace Halide::Internal;
    if (is_inside_) return IRMutator::mutate(statement);
    const ScopedValue inside(is_inside_, true);
    return LetStmt::make(name_, Call::make(Halide::Int(32), "halokern_traffic", {}, Call::Extern),
                         IRMutator::mutate(statement));
  }

 protected:
  bool may_stream(const std::string& buffer) const { return streamed_.count(buffer) > 0; }
  Halide::Expr traffic_is(Traffic traffic) const {
    return Halide::Internal::Variable::make(Halide::Int(32), name_) == static_cast<int>(traffic);
  }

 private:
  std::set<std::string> streamed_;
  std::string name_ = Halide::Internal::unique_name("traffic");
  bool is_inside_ = false;
};

inline std::string names_of(const Outputs& outputs) {
  std::string names;
  for (const Halide::OutputImageParam& output : outputs) names += output.name() + " ";
  return names;
}

inline Halide::Internal::Stmt call_hook(const std::string& name,
                                        const std::vector<Halide::Expr>& arguments) {
  using namespace Halide::Internal;
  return Evaluate::make(Call::make(Halide::Int(32), name, arguments, Call::Extern));
}

inline Halide::Internal::Stmt on_the_stack(const std::string& name, Halide::Type type, int count,
                                           const Halide::Internal::Stmt& body) {
  using namespace Halide::Internal;
  return Allocate::make(name, type, Halide::MemoryType::Stack, {count}, const_true(),
                        Block::make(body, Free::make(name)));
}

// A guard switches off only the last lanes.
inline Halide::Expr lanes_stored_by(const Halide::Internal::Store* store) {
  using namespace Halide;
  using Internal::VectorReduce;
  const int lanes = store->value.type().lanes();
  if (is_const_one(store->predicate)) return lanes;
  return cast<int>(
      VectorReduce::make(VectorReduce::Add, cast(UInt(8, lanes), store->predicate), 1));
}

// The first index of a vector of neighbouring elements; undefined for any other access.
inline Halide::Expr first_of_dense(const Halide::Expr& index) {
  const auto* ramp = index.as<Halide::Internal::Ramp>();
  return ramp != nullptr && is_const_one(ramp->stride) && ramp->base.type().is_scalar()
             ? ramp->base
             : Halide::Expr();
}

inline Halide::Expr address_of(const std::string& buffer, Halide::Type type,
                               const Halide::Expr& index, const Halide::Expr& further_bytes = 0) {
  using namespace Halide;
  return reinterpret(Handle(), reinterpret<int64_t>(Internal::Variable::make(Handle(), buffer)) +
                                   cast<int64_t>(index) * type.bytes() + further_bytes);
}

// Asks for the lines a page past an access, since the hardware's own prefetcher stops at the end of
// each. Halide's prefetch skips the second-level cache. Its runtime declares LLVM's, which may be
// called by name, and becomes one instruction.
inline Halide::Internal::Stmt prefetch_past(const std::string& buffer, Halide::Type type,
                                            const Halide::Expr& first,
                                            const Halide::Expr& distance = kPageBytes) {
  constexpr int kRead = 0, kSecondLevel = 2, kData = 1;
  std::vector<Halide::Internal::Stmt> lines;
  for (int at = 0; at < type.lanes() * type.bytes(); at += kCacheLineBytes) {
    lines.push_back(call_hook("llvm.prefetch.p0", {address_of(buffer, type, first, distance + at),
                                                   kRead, kSecondLevel, kData}));
  }
  return Halide::Internal::Block::make(lines);
}

}  // namespace halokern::gen
