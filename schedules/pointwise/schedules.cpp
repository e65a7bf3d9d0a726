#include "schedules/pointwise/schedules.h"

namespace halokern::gen {
namespace {

MapChoices choices_for(const Spec& spec) {
  // An item of the mask is a thread and one byte. A GPU has no narrow registers.
  // A block keeps a run of random words in shared memory.
  if (on_cuda(spec))
    return {{std::max(4, 16 / spec.type(0).bytes()), 32}, false, 0, false, 8192, 256};
  // An item is the whole block: each vector gives one bit of 32 bytes, and no bit changes lanes.
  // Without mask registers, narrowing each comparison costs more than narrowing the result.
  const bool has_masks = spec.target.has_feature(Halide::Target::AVX512);
  return {{32, 1}, true, has_masks ? 2 : 4, has_masks};
}

}  // namespace

Generator map_of(Formula formula) {
  return [formula = std::move(formula)](const Spec& spec, Knobs& knobs) {
    Map map(spec, choices_for(spec));
    formula(map);
    return on_cuda(spec) ? cuda::schedule_map(map, knobs) : cpu::schedule_map(map, knobs);
  };
}

Generator masked_map_of(std::function<Expr(Map&)> formula) {
  return [formula = std::move(formula)](const Spec& spec, Knobs& knobs) {
    Map map(spec, choices_for(spec));
    MaskedMap masked(map, formula(map));
    return (on_cuda(spec) ? cuda::schedule_masked_map : cpu::schedule_masked_map)(map, masked,
                                                                                  knobs);
  };
}

Generator sum_of(Formula formula) {
  return [formula = std::move(formula)](const Spec& spec, Knobs& knobs) {
    Map map(spec, choices_for(spec));
    formula(map);
    return on_cuda(spec) ? cuda::schedule_sum(map, knobs) : cpu::schedule_sum(map, knobs);
  };
}

}  // namespace halokern::gen
