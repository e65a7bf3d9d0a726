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

Generator masked_map_of(std::function<Expr(Map&)> formula) {
  return [formula = std::move(formula)](const Spec& spec, Knobs& knobs) {
    Map map(spec);
    MaskedMap masked(map, formula(map));
    return (spec.on_cuda() ? cuda::schedule_masked_map : cpu::schedule_masked_map)(map, masked,
                                                                                   knobs);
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
