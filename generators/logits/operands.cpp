#include "generators/logits/operands.h"

namespace halokern::gen {

using namespace Halide;

void share_layout(const ImageParam& model, const std::vector<ImageParam>& others) {
  for (ImageParam other : others) {
    for (int d = 0; d < model.dimensions(); ++d)
      other.dim(d).set_extent(model.dim(d).extent()).set_stride(model.dim(d).stride());
  }
}

Expr Site::read(const ImageParam& tensor) const {
  auto within = [&](const Expr& index, int d) {
    return may_overhang ? min(index, tensor.dim(d).max()) : index;
  };
  std::vector<Expr> at = {within(x, 0), y, z, n};
  if (tensor.dimensions() == 5) at.insert(at.begin() + 3, within(c, 3));
  return tensor(at);
}

TwoTaps::TwoTaps(const Signature& in, const Spec& spec, const std::string& name)
    : table_(in.dense(spec.compute_type(), 2, name + "_table")) {}

// A table may start an output's taps one source early, with a weight of 0.
TwoTaps::Entry TwoTaps::operator()(const Expr& o) const {
  Expr is_early = table_(o, 1) == 0;
  return {Gather::index_in(table_(o, 0)) + select(is_early, 1, 0),
          select(is_early, table_(o, 2), table_(o, 1)), select(is_early, 0, table_(o, 2))};
}

Labels::Labels(const Signature& in)
    : classes(in.integer("classes")),
      bytes_(in.integer("label_bytes")),
      ignore_index_(in.scalar(Int(64), "ignore_index")),
      narrow_{in.strided(UInt(8), 4, "labels8"), in.strided(Int(16), 4, "labels16"),
              in.strided(Int(32), 4, "labels32")},
      wide_(in.strided(Int(64), 4, "labels64")) {
  share_layout(wide_, narrow_);
}

Expr Labels::read(const Site& site, const std::function<Expr(const Expr&)>& finish) const {
  Expr narrow = 0;
  for (const ImageParam& labels : narrow_)
    narrow = only_if(bytes_ == labels.type().bytes(), cast<int>(site.read(labels)), narrow);
  Expr wide = only_if(bytes_ == 8, site.read(wide_), cast<int64_t>(0));
  return only_if(bytes_ == 8, finish(wide), finish(narrow));
}

Expr Labels::at(const Site& site) const {
  return read(site, [&](const Expr& value) {
    Expr ignored = cast(value.type(), ignore_index_);
    const Type natural = value.type().with_code(Type::UInt);
    return select(value == ignored && ignored == ignore_index_, kIgnored,
                  cast(natural, value) < cast(natural, classes), cast<int>(value), kOutOfRange);
  });
}

Expr Labels::unchecked_at(const Site& site) const {
  return read(site, [](const Expr& value) { return cast<int>(cast<uint32_t>(value)); });
}

Numbers::Numbers(const Signature& in, const Type& compute, const std::string& name)
    : compute_(compute),
      bytes_(in.integer(name + "_bytes")),
      is_bfloat_(in.scalar(Bool(), name + "_is_bfloat")),
      largest_byte_(in.scalar(UInt(8), name + "_largest_byte")),
      bits8_(in.strided(UInt(8), 5, name + "_bits8")),
      bits16_(in.strided(UInt(16), 5, name + "_bits16")),
      bits32_(in.strided(Float(32), 5, name + "_bits32")),
      bits64_(in.strided(Float(64), 5, name + "_bits64")) {
  share_layout(bits8_, {bits16_, bits32_, bits64_});
}

Expr Numbers::at(const Site& site) const {
  Expr bits = only_if(bytes_ == 2, site.read(bits16_), cast<uint16_t>(0));
  Expr half =
      select(is_bfloat_, Element::named("bf16").widen(bits), Element::named("f16").widen(bits));
  Expr byte = min(site.read(bits8_), largest_byte_);
  Expr value = cast(compute_, site.read(bits64_));
  for (const auto& [bytes, own] :
       {std::pair<int, Expr>{2, half}, {1, byte}, {4, site.read(bits32_)}, {0, 1}}) {
    value = only_if(bytes_ == bytes, cast(compute_, own), value);
  }
  return value;
}

}  // namespace halokern::gen
