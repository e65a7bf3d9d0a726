// Loads all the CUDA variants that an operator may launch, for halokern.load_kernels.
#include <set>

#include "exported.h"
#include "kernels/logits.h"
#include "kernels/losses.h"
#include "kernels/norms.h"
#include "kernels/pictures.h"
#include "kernels/sampling.h"
#include "operators.h"
#include "runtime/core/call.h"

namespace halokern::detail {
namespace {

bool may_serve(const Kernel& kernel, const Variant& variant, DType type) {
  const DType own = variant.types[0];
  auto is_among = [&](std::initializer_list<const Kernel*> kernels) {
    return std::find(kernels.begin(), kernels.end(), &kernel) != kernels.end();
  };
  if (is_among({&kernels::resample_totals, &kernels::resample_fill, &kernels::repack,
                &kernels::logits_bad_labels, &kernels::pictures_alpha, &kernels::pictures_tables,
                &kernels::pictures_pass}))
    return true;
  if (is_among({&kernels::resample_tables, &kernels::sum, &kernels::logits_gaps,
                &kernels::logits_partial_sums, &kernels::sampling_affine_sums}))
    return own == compute_type(type);
  if (is_among({&kernels::norm_statistics, &kernels::norm_frozen_statistics, &kernels::norm_slopes,
                &kernels::norm_running_statistics, &kernels::sampling_largest}))
    return own == type || own == compute_type(type);
  if (&kernel == &kernels::sampling_labels) return !is_float(type) && size_of(own) == size_of(type);
  const bool copies_bits =
      is_among({&kernels::resample_nearest, &kernels::pictures_down, &kernels::pictures_sample}) ||
      (&kernel == &kernels::resample_spread && !is_float(own));
  if (!copies_bits) return own == type;
  return size_of(own) == size_of(type) || variant.form.runs_along_channels();
}

}  // namespace
}  // namespace halokern::detail

// `op` is null for all operators.
HALOKERN_EXPORTED halokern_status halokern_load_kernels(const char* op, int dtype, int device) {
  using namespace halokern;
  return detail::c::guarded("load_kernels", [&] {
    const Context context;
    detail::Call call("load_kernels", context, Device::cuda(device));
    std::set<const detail::Kernel*> kernels;
    for (const auto& [name, launched] : torch::kernels_by_operator()) {
      if (op == nullptr || name == op) kernels.insert(launched.begin(), launched.end());
    }
    if (kernels.empty())
      call.fail(ErrorCode::InvalidArgument, "there is no operator named '", op, "'");
    for (const detail::Kernel* kernel : kernels) {
      for (const detail::Variant& variant : *kernel) {
        if (variant.target == detail::Target::cuda &&
            detail::may_serve(*kernel, variant, static_cast<DType>(dtype)))
          call.load(variant);
      }
    }
  });
}
