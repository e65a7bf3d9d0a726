#include "generators/pictures/tables.h"

#include "schedules/loops.h"
#include "compiler/lowering/passes.h"
#include "schedules/pictures/schedules.h"
#include "schedules/resample/registers.h"
#include "schedules/target.h"

namespace halokern::gen::pictures {

using namespace Halide;

Kernel tables_kernel(const Spec& spec, Knobs& knobs) {
  // Two vectors overlap the latency of their divisions.
  const int lanes = on_cuda(spec) ? 1 : 2 * spec.target.natural_vector_size<double>();
  WeightTables t(spec, lanes);
  RVar block("block"), item = t.store.w;
  Stage store = t.result.update().vectorize(t.store.x).unroll(t.store.y).never_partition_all();
  if (on_cuda(spec)) store.gpu_tile(item, block, item, knobs.fix("threads", 64), kGuard);

  keep_in_registers(t.axis.words, {t.result, item}, {{t.item, 1}, {t.axis.word, 0}});
  keep_in_registers(t.weights, {t.result, t.store.z}, {{t.lane, lanes}, {t.k, 2}});
  std::vector<std::string> loops = {t.store.z.name()};
  if (t.per_output.defined()) {
    keep_in_registers(t.per_output, {t.result, item}, {{t.lane, lanes}});
    Stage step = t.per_output.update().vectorize(t.lane).never_partition_all();
    if (spec.form.filter->antialiases()) {
      loops.push_back(t.step.x.name());
    } else {
      step.unroll(t.step.x);
    }
  }
  return {t.result,
          t.in.arguments(),
          {end_loops_at_their_guards(loops), divide_by_multiplying(), keep_products_apart()}};
}

}  // namespace halokern::gen::pictures
