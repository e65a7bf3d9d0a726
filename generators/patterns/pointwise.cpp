#include "generators/patterns/pointwise.h"

#include "schedules/pointwise.h"

namespace halokern::gen {

Generator map_of(Formula formula) {
  return [formula = std::move(formula)](const Spec& spec, Knobs& knobs) {
    Map map(spec);
    formula(map);
    return spec.on_cuda() ? cuda::schedule_map(map, knobs) : cpu::schedule_map(map, knobs);
  };
}

Generator sum_of(Formula formula) {
  return [formula = std::move(formula)](const Spec& spec, Knobs& knobs) {
    Map map(spec);
    formula(map);
    return spec.on_cuda() ? cuda::schedule_sum(map, knobs) : cpu::schedule_sum(map, knobs);
  };
}

}  // namespace halokern::gen
