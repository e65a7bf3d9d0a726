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

std::string with_rounding(std::string_view ptx, bool in_hardware) {
  std::string text;
  size_t copied = 0, at = ptx.find(kStandIn);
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

void wait_at_the_start(std::string& text) {
  // An assembler may move a read-only load ahead of the wait, so those become plain loads.
  constexpr std::string_view kReadOnly = "ld.global.nc.", kPlain = "ld.global.";
  for (size_t at = 0; (at = text.find(kReadOnly, at)) != std::string::npos;)
    text.replace(at, kReadOnly.size(), kPlain);
  const size_t body = text.find('{', text.find(".entry"));
  if (body != std::string::npos) text.insert(body + 1, "\ngriddepcontrol.wait;");
}

}  // namespace

std::string ptx_for_card(std::string_view ptx, int compute_capability) {
  std::string text = with_rounding(ptx, /*in_hardware=*/compute_capability >= 80);
  if (compute_capability < 80) return text;
  const bool starts_early = compute_capability >= kFirstCardToStartEarly;
  if (starts_early) wait_at_the_start(text);
  return text.replace(
      0, text.find(".address_size"),
      starts_early ? ".version 7.8\n.target sm_90\n" : ".version 7.0\n.target sm_80\n");
}

}  // namespace halokern::detail::cuda
