#include "runtime/cuda/ptx.h"

namespace halokern::detail::cuda {
namespace {

constexpr std::string_view kStandIn = "cvt.rn.ftz.f16.f32";

// The steps of round_bfloat in generators/numerics/element.cpp.
std::string round_in_software(const std::string& result, const std::string& value) {
  return "{ .reg .b32 bits, up; .reg .pred number; mov.b32 bits, " + value +
         "; bfe.u32 up, bits, 16, 1; add.u32 up, up, 32767; setp.num.f32 number, bits, bits;"
         " @number add.u32 bits, bits, up; shr.u32 bits, bits, 16; cvt.u16.u32 " +
         result + ", bits; }";
}

std::string round_in_hardware(const std::string& result, const std::string& value) {
  return "cvt.rn.bf16.f32" + result + "," + value + ";";
}

}  // namespace

std::string ptx_for_card(std::string_view ptx, int compute_capability) {
  size_t at = ptx.find(kStandIn);
  if (at == std::string_view::npos) return std::string(ptx);

  const bool in_hardware = compute_capability >= 80;
  std::string text = in_hardware ? ".version 7.0\n.target sm_80\n" : "";
  size_t copied = in_hardware ? ptx.find(".address_size") : 0;
  for (; at != std::string_view::npos; at = ptx.find(kStandIn, copied)) {
    text += ptx.substr(copied, at - copied);
    const size_t first = at + kStandIn.size(), comma = ptx.find(',', first),
                 end = ptx.find(';', comma);
    const std::string result(ptx.substr(first, comma - first)),
        value(ptx.substr(comma + 1, end - comma - 1));
    text += (in_hardware ? round_in_hardware : round_in_software)(result, value);
    copied = end + 1;
  }
  return text += ptx.substr(copied);
}

}  // namespace halokern::detail::cuda
