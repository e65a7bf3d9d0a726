// The kernels behind interpolate and its gradient.
#include "schedules/resample.h"

namespace halokern::gen {
namespace {

template <class Schedule>
Generator on_each_device(Schedule* on_cpu, Schedule* on_cuda) {
  return [=](const Spec& spec, Knobs& knobs) {
    return (spec.on_cuda() ? on_cuda : on_cpu)(spec, knobs);
  };
}

Generator periodic(Periodic::Direction direction) {
  return [=](const Spec& spec, Knobs& knobs) {
    return (spec.on_cuda() ? cuda::schedule_periodic : cpu::schedule_periodic)(spec, direction,
                                                                               knobs);
  };
}

Generator tables_of(Tables (*define)(const Spec&)) {
  return [=](const Spec& spec, Knobs& /*knobs*/) {
    Tables tables = define(spec);
    return spec.on_cuda() ? cuda::schedule_tables(tables) : cpu::schedule_tables(tables);
  };
}

}  // namespace

std::map<std::string, Generator> generators() {
  return {
      {"resample_totals", tables_of(Tables::of_totals)},
      {"resample_tables", tables_of(Tables::of_weights)},
      {"resample_expand", on_each_device(cpu::schedule_expand, cuda::schedule_expand)},
      {"resample_shrink", on_each_device(cpu::schedule_shrink, cuda::schedule_shrink)},
      {"resample_direct", on_each_device(cpu::schedule_direct, cuda::schedule_direct)},
      {"resample_nearest", on_each_device(cpu::schedule_nearest, cuda::schedule_nearest)},
      {"resample_sliding", cuda::schedule_sliding},
      {"resample_spread", periodic(Periodic::Direction::Spread)},
      {"resample_collect", periodic(Periodic::Direction::Collect)},
  };
}

}  // namespace halokern::gen
