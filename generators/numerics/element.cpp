#include "generators/numerics/element.h"

#include <stdexcept>

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

constexpr int kFloatInfinity = 0x7f800000;
constexpr int kHalfInfinity = 0x7c00;
constexpr int kHalfToFloatBias = (127 - 15) << 23;

Expr bits_of(const Expr& value) { return reinterpret<int32_t>(value); }
Expr float_of(const Expr& bits) { return reinterpret<float>(bits); }

// Halide's own float16 emulation and bfloat16 rounding both lose NaNs, so these are ours.

Expr widen_half_in_software(const Expr& half) {
  Expr magnitude = i32(half) & 0x7fff;
  Expr subnormal = bits_of(f32(magnitude) * 0x1p-24F);
  Expr bits = select(magnitude >= kHalfInfinity, (magnitude << 13) | kFloatInfinity,
                     magnitude >= 0x0400, (magnitude << 13) + kHalfToFloatBias, subnormal);
  return float_of(u32(bits) | ((u32(half) >> 15) << 31));
}

Expr round_half_in_software(const Expr& value) {
  Expr magnitude = bits_of(value) & 0x7fffffff;
  Expr normal = (magnitude - kHalfToFloatBias + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  // Beside 0.5, float32 has the spacing of float16's subnormals, so the addition rounds.
  Expr subnormal = bits_of(float_of(magnitude) + 0.5F) - 0x3f000000;
  Expr bits = select(magnitude > kFloatInfinity, 0x7e00, magnitude < (113 << 23), subnormal,
                     min(normal, kHalfInfinity));
  return u16(bits | ((bits_of(value) >> 16) & 0x8000));
}

Expr widen_half(const Expr& half) {
  return select(on_cuda(), intrinsic(Float(32), "llvm.convert.from.fp16.f32", {half}),
                target_has_feature(Target::F16C), f32(reinterpret(Float(16), half)),
                widen_half_in_software(half));
}

Expr round_half(const Expr& value) {
  // Halide would join two casts into one from float64, for which x86 has only a library call. It
  // leaves a strict product between them alone, and LLVM then drops that.
  Expr apart = value.as<Internal::Cast>() != nullptr ? value * 1.0F : value;
  return select(on_cuda(), intrinsic(UInt(16), "llvm.convert.to.fp16.f32", {value}),
                target_has_feature(Target::F16C), reinterpret<uint16_t>(cast(Float(16), apart)),
                round_half_in_software(value));
}

Expr round_bfloat(const Expr& value) {
  Expr bits = reinterpret<uint32_t>(value);
  Expr rounded = bits + 0x7fff + ((bits >> 16) & 1);
  // A NaN is quiet or came from bfloat16, so its high half is a NaN too.
  Expr in_software = u16(select(is_nan(value), bits, rounded) >> 16);
  // Not every card has the instruction. This one stands for it; see runtime/cuda/ptx.h.
  return select(on_cuda(), intrinsic(UInt(16), "llvm.nvvm.f2h.rn.ftz", {value}), in_software);
}

Expr round_byte(const Expr& value) {
  // Beside 2^23 the spacing is 1, so the addition rounds. Storing the sum's low byte would be
  // shorter, but ptxas turns a narrow store of a float's bits into a conversion.
  return u8(i32(clamp(value, 0.0F, 255.0F) + 0x1p23F - 0x1p23F));
}

}  // namespace

Element Element::named(const std::string& name) {
  if (name == "f16" || name == "bf16") return {name, UInt(16), Float(32)};
  if (name == "f32") return {name, Float(32), Float(32)};
  if (name == "f64") return {name, Float(64), Float(64)};
  if (name == "u8") return {name, UInt(8), Float(32)};
  if (name == "i16") return {name, Int(16), Int(16)};
  if (name == "i32") return {name, Int(32), Int(32)};
  if (name == "i64") return {name, Int(64), Int(64)};
  throw std::runtime_error("unknown type '" + name + "'");
}

Expr Element::widen(const Expr& stored) const {
  if (name == "f16") return widen_half(stored);
  if (name == "bf16")
    return select(on_cuda(), intrinsic(Float(32), kAsHighHalf, {stored}),
                  float_of(u32(stored) << 16));
  return cast(compute, stored);
}

Expr Element::round(const Expr& value) const {
  if (name == "f16") return round_half(value);
  if (name == "bf16") return round_bfloat(value);
  if (name == "u8") return round_byte(value);
  return cast(storage, value);
}

}  // namespace halokern::gen
