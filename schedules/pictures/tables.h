#pragma once

#include "generators/pictures/tables.h"
#include "schedules/loops.h"

namespace halokern::gen::pictures {

// `item` is the loop over the vectors of outputs, once the device has shared them out.
inline Kernel schedule_items(const Spec& spec, WeightTables& t, const RVar& item, int lanes) {
  t.result.update().vectorize(t.store.x).unroll(t.store.y).never_partition_all();
  keep_in_registers(t.axis.words, {t.result, item}, {{t.item, 1}, {t.axis.word, 0}});
  keep_in_registers(t.weights, {t.result, t.store.z}, {{t.lane, lanes}, {t.k, 2}});
  std::vector<std::string> loops = {t.store.z.name()};
  if (t.per_output.defined()) {
    keep_in_registers(t.per_output, {t.result, item}, {{t.lane, lanes}});
    Halide::Stage step = t.per_output.update().vectorize(t.lane).never_partition_all();
    if (spec.form.filter->antialiases()) {
      loops.push_back(t.step.x.name());
    } else {
      step.unroll(t.step.x);
    }
  }
  return {t.result,
          t.in,
          {end_loops_at_their_guards(loops), divide_by_multiplying(), keep_products_apart()}};
}

}  // namespace halokern::gen::pictures
