// What the CUDA kernels on pictures have in common. An item is one thread's work.
#pragma once

#include "generators/numerics/math.h"
#include "generators/buffers.h"
#include "generators/pictures/arithmetic.h"
#include "generators/pictures/records.h"
#include "schedules/loops.h"
#include "compiler/lowering/passes.h"
#include "schedules/pictures/schedules.h"
#include "schedules/resample/registers.h"

namespace halokern::gen::pictures {

// Adds the first or the second two bytes of a word, weighed by the halves of `weights`.
inline Expr add_pair(const Expr& sum, const Expr& weights, const Expr& word,
                     const Expr& is_second) {
  return intrinsic(Halide::Int(32), "llvm.nvvm.idp2a.s.u", {weights, word, is_second, sum});
}

// Gives each item of a scattering stage a thread, which keeps the record in registers.
template <class Struct>
Halide::LoopLevel item_a_thread(Func result, const RVar& item, const Record<Struct>& record,
                                Knobs& knobs) {
  RVar block("block"), thread("thread");
  result.update()
      .allow_race_conditions()
      .gpu_tile(item, block, thread, knobs.fix("threads", 128), kGuard)
      .never_partition_all();
  const Halide::LoopLevel level(result, thread);
  keep_in_registers(record.words, level, {{record.words.args()[1], 1}, {record.word, 0}});
  return level;
}

// `loops` end where their one guard does.
inline Kernel kernel_of(const Func& result, const Signature& in, const std::vector<RVar>& loops) {
  std::vector<std::string> names;
  names.reserve(loops.size());
  for (const RVar& loop : loops) names.push_back(loop.name());
  return {result,
          in.arguments(),
          {resolve_register_indices(), end_loops_at_their_guards(names), divide_by_multiplying(),
           keep_products_apart()},
          /*wide_offsets=*/true,
          /*has_ends=*/false,
          in.groups()};
}

}  // namespace halokern::gen::pictures
