// Loads all the CUDA variants that an operator may launch, for halokern.load_kernels.
#include "exported.h"
#include "kernels/activations.h"
#include "kernels/core.h"
#include "kernels/losses.h"
#include "kernels/resample.h"
#include "runtime/c/boundary.h"
#include "runtime/core/call.h"

namespace halokern::detail {
namespace {

// `op` is a name in halokern.OPERATORS, "pictures", or null for all.
std::vector<const Kernel*> kernels_of(const char* op) {
  std::vector<const Kernel*> found;
  const std::string_view name = op != nullptr ? op : "";
  auto is_named = [](const Kernel& kernel, std::string_view stem) {
    return kernel.name == stem || kernel.name.rfind(std::string(stem) + "_", 0) == 0;
  };
  for (const Kernel* kernel : kernels::of_activations()) {
    const bool evaluates_rrelu = name == "rrelu" && is_named(*kernel, "leaky_relu");
    if (op == nullptr || is_named(*kernel, name) || evaluates_rrelu) found.push_back(kernel);
  }
  for (const Kernel* kernel : kernels::of_losses()) {
    const bool of_logits = is_named(*kernel, "bce_logits"), is_shared = kernel == &kernels::sum;
    if (op == nullptr || (name == "binary_cross_entropy" && !of_logits) ||
        (name == "binary_cross_entropy_with_logits" && (of_logits || is_shared)))
      found.push_back(kernel);
  }
  for (const Kernel* kernel : kernels::of_resample()) {
    if (op == nullptr || name == (is_named(*kernel, "pictures") ? "pictures" : "interpolate"))
      found.push_back(kernel);
  }
  if (op == nullptr || name == "interpolate" || name == "binary_cross_entropy")
    found.push_back(&kernels::repack);
  return found;
}

bool may_serve(const Kernel& kernel, const Variant& variant, DType type) {
  const DType own = variant.types[0];
  auto is_among = [&](std::initializer_list<const Kernel*> kernels) {
    return std::find(kernels.begin(), kernels.end(), &kernel) != kernels.end();
  };
  if (is_among({&kernels::resample_totals, &kernels::repack, &kernels::logits_bad_labels,
                &kernels::pictures_alpha, &kernels::pictures_tables, &kernels::pictures_pass}))
    return true;
  if (is_among({&kernels::resample_tables, &kernels::sum, &kernels::logits_gaps,
                &kernels::logits_partial_sums}))
    return own == compute_type(type);
  const bool copies_bits = is_among({&kernels::resample_nearest, &kernels::resample_fill,
                                     &kernels::pictures_down, &kernels::pictures_sample}) ||
                           (&kernel == &kernels::resample_spread && !is_float(own));
  if (!copies_bits) return own == type;
  return size_of(own) == size_of(type) || variant.form.runs_along_channels();
}

}  // namespace
}  // namespace halokern::detail

HALOKERN_EXPORTED halokern_status halokern_load_kernels(const char* op, int dtype, int device) {
  using namespace halokern;
  return detail::c::guarded("load_kernels", [&] {
    const Context context;
    detail::Call call("load_kernels", context, Device::cuda(device));
    const std::vector<const detail::Kernel*> kernels = detail::kernels_of(op);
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
