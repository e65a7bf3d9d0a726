// Prints a line for each family that is linked: the types that run on the CPU, and those that can
// be planned for CUDA. A wrong result, or any error but NotBuilt, ends the program.
#include <halokern/halokern.h>

#include <array>
#include <iostream>

namespace {

namespace hk = halokern;

// Every family turns zeros into zeros.
template <class Call>
bool is_built(Call call, hk::DType type, hk::Device device) try {
  alignas(8) std::array<char, 32> zeros = {}, result = {1, 1};
  hk::DryRun plan;
  hk::Context context;
  if (device != hk::Device::cpu()) context.dry_run = &plan;
  call(hk::TensorView(zeros.data(), type, {1, 1, 4}, device), result.data(), context);
  if (context.dry_run == nullptr && result != zeros) throw std::runtime_error("a wrong result");
  return true;
} catch (const hk::Error& error) {
  if (error.code() != hk::ErrorCode::NotBuilt) throw;
  return false;
}

template <class Call>
void report(const char* family, Call call) {
  std::cout << family;
  for (const hk::Device device : {hk::Device::cpu(), hk::Device::cuda(0)}) {
    for (const hk::DType type : {hk::DType::F16, hk::DType::BF16, hk::DType::F32, hk::DType::F64}) {
      if (is_built(call, type, device))
        std::cout << (device == hk::Device::cpu() ? " cpu:" : " cuda:") << hk::name_of(type);
    }
  }
  std::cout << "\n";
}

}  // namespace

int main() {
  using View = const hk::TensorView&;
#ifndef WITHOUT_activations
  report("activations", [](View x, void* y, const hk::Context& context) {
    hk::hardtanh(x, {y, x.dtype(), x.shape(), x.device()}, {}, context);
  });
#endif
#ifndef WITHOUT_norms
  report("norms", [](View x, void* y, const hk::Context& context) {
    hk::group_norm(x, {y, x.dtype(), x.shape(), x.device()}, {}, {}, context);
  });
#endif
#ifndef WITHOUT_losses
  report("losses", [](View x, void* y, const hk::Context& context) {
    hk::binary_cross_entropy(x, x, {y, x.dtype(), {}, x.device()}, {}, context);
  });
#endif
#ifndef WITHOUT_interpolate
  report("interpolate", [](View x, void* y, const hk::Context& context) {
    hk::interpolate(x, {y, x.dtype(), {1, 1, 3}, x.device()}, {hk::InterpolationMode::Linear},
                    context);
  });
#endif
#ifndef WITHOUT_logits
  report("logits", [](View x, void* y, const hk::Context& context) {
    hk::interpolate_argmax(x, {y, hk::DType::I16, {1, 3}, x.device()}, {}, {}, context);
  });
#endif
#ifndef WITHOUT_pictures
  report("pictures", [](View x, void* y, const hk::Context& context) {
    const hk::ConstTensorView pixels(x.data(), hk::DType::U8, {2, 2, 1}, x.device());
    hk::prepare_pictures({{pixels}}, {y, x.dtype(), {1, 1, 1, 3}, x.device()}, {}, context);
  });
#endif
#ifndef WITHOUT_sampling
  report("sampling", [](View x, void* y, const hk::Context& context) {
    const hk::Dims shape = {1, 1, 1, 1};
    hk::grid_sample({x.data(), x.dtype(), shape, x.device()},
                    {x.data(), x.dtype(), {1, 1, 1, 2}, x.device()},
                    {y, x.dtype(), shape, x.device()}, {}, context);
  });
#endif
  return 0;
}
