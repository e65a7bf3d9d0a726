#include "runtime/cuda/ptx.h"

#include <array>

namespace halokern::detail::cuda {
namespace {

using Operands = std::array<std::string, 3>;

// Puts what `meaning` makes of its operands in the place of each instruction with this name.
bool replace_each(std::string& text, std::string_view name,
                  std::string (*meaning)(const Operands&)) {
  std::string result;
  size_t copied = 0;
  for (size_t at = 0; (at = text.find(name, copied)) != std::string::npos;) {
    result.append(text, copied, at - copied);
    copied = at + name.size();
    Operands operands;
    for (size_t i = 0; text[copied - 1] != ';'; ++i) {
      const size_t end = text.find_first_of(",;", copied);
      operands.at(i) = text.substr(copied, end - copied);
      copied = end + 1;
    }
    result += meaning(operands);
  }
  text.replace(0, copied, result);
  return copied > 0;
}

// The result, and the value. These are the steps of round_bfloat in
// generators/numerics/element.cpp.
std::string round_in_software(const Operands& of) {
  return "{ .reg .b32 bits, up; .reg .pred number; mov.b32 bits, " + of[1] +
         "; bfe.u32 up, bits, 16, 1; add.u32 up, up, 32767; setp.num.f32 number, bits, bits;"
         " @number add.u32 bits, bits, up; shr.u32 bits, bits, 16; cvt.u16.u32 " +
         of[0] + ", bits; }";
}
std::string round_in_hardware(const Operands& of) {
  return "cvt.rn.bf16.f32" + of[0] + "," + of[1] + ";";
}

// A result that nothing reads, the address in a tensor, and that in shared memory.
std::string copy_through_registers(const Operands& of) {
  return "{ .reg .b32 a, b, c, d; ld.global.v4.b32 {a, b, c, d}, [" + of[1] +
         "]; st.shared.v4.b32 [" + of[2] + "], {a, b, c, d}; }";
}
std::string start_copy(const Operands& of) {
  return "cp.async.cg.shared.global [" + of[2] + "], [" + of[1] + "], 16;";
}
std::string finish_copies(const Operands& of) {
  return "cp.async.wait_all; bar.sync" + of[0] + ";";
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
  std::string text(ptx);
  const bool is_old = compute_capability < 80;
  replace_each(text, "cvt.rn.ftz.f16.f32", is_old ? round_in_software : round_in_hardware);
  const bool copies =
      replace_each(text, "match.any.sync.b64", is_old ? copy_through_registers : start_copy);
  if (is_old) return text;
  if (copies) replace_each(text, "bar.sync", finish_copies);
  const bool starts_early = compute_capability >= kFirstCardToStartEarly;
  if (starts_early) wait_at_the_start(text);
  return text.replace(
      0, text.find(".address_size"),
      starts_early ? ".version 7.8\n.target sm_90\n" : ".version 7.0\n.target sm_80\n");
}

}  // namespace halokern::detail::cuda
