#include "runtime/cuda/ptx.h"

#include <cstdlib>

#include "runtime/text.h"

namespace halokern::detail::cuda {
namespace {

constexpr std::string_view kStandIn = "cvt.rn.ftz.f16.f32";

// The steps of round_bfloat in generators/numerics/element.cpp.
std::string round_in_software(std::string_view result, std::string_view value) {
  return concat("{ .reg .b32 bits, up; .reg .pred number; mov.b32 bits, ", value,
                "; bfe.u32 up, bits, 16, 1; add.u32 up, up, 32767; setp.num.f32 number, bits, bits;"
                " @number add.u32 bits, bits, up; shr.u32 bits, bits, 16; cvt.u16.u32 ",
                result, ", bits; }");
}

bool has_instruction(int compute_capability) {
  const char* cap = std::getenv("HALOKERN_CUDA_TARGET");
  return compute_capability >= 80 && (cap == nullptr || std::string_view(cap) != "sm_75");
}

}  // namespace

std::string ptx_for_card(std::string_view ptx, int compute_capability) {
  size_t at = ptx.find(kStandIn);
  if (at == std::string_view::npos) return std::string(ptx);

  const bool in_hardware = has_instruction(compute_capability);
  std::string text = in_hardware ? ".version 7.0\n.target sm_80\n" : "";
  size_t copied = in_hardware ? ptx.find(".address_size") : 0;
  for (; at != std::string_view::npos; at = ptx.find(kStandIn, copied)) {
    text += ptx.substr(copied, at - copied);
    const size_t first = at + kStandIn.size(), comma = ptx.find(',', first),
                 end = ptx.find(';', comma);
    const std::string_view result = ptx.substr(first, comma - first),
                           value = ptx.substr(comma + 1, end - comma - 1);
    text += in_hardware ? concat("cvt.rn.bf16.f32", result, ",", value, ";")
                        : round_in_software(result, value);
    copied = end + 1;
  }
  return text += ptx.substr(copied);
}

}  // namespace halokern::detail::cuda
