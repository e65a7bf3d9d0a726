// The kernels behind interpolate and its gradient.
#include "schedules/resample.h"

#include "generators/resample/filters.h"

namespace halokern::gen {

Family family() {
  Family resample;
  resample.kernels = {
      {"resample_totals", totals_kernel},   {"resample_tables", tables_kernel},
      {"resample_expand", expand_kernel},   {"resample_shrink", shrink_kernel},
      {"resample_direct", direct_kernel},   {"resample_nearest", nearest_kernel},
      {"resample_sliding", sliding_kernel}, {"resample_spread", spread_kernel},
      {"resample_collect", collect_kernel}, {"resample_fill", fill_kernel},
  };
  resample.filters = filters();
  resample.epilogues = epilogues();
  return resample;
}

}  // namespace halokern::gen
