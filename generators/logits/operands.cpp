#include "generators/logits/operands.h"

#include "generators/patterns/buffers.h"
#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// Gives bounds to an index that came from a table.
Expr inside(const Expr& index, const ImageParam& buffer, int dimension) {
  return unsafe_promise_clamped(index, 0, buffer.dim(dimension).max());
}

}  // namespace

Expr Site::read(const ImageParam& tensor) const {
  auto within = [&](const Expr& index, int d) { return min(index, tensor.dim(d).max()); };
  std::vector<Expr> at = {within(x, 0), within(y, 1), z, n};
  if (tensor.dimensions() == 5) at.insert(at.begin() + 3, within(c, 3));
  return tensor(at);
}

TwoTaps::TwoTaps(const Signature& in, const Spec& spec, const std::string& name)
    : table_(in.dense(spec.compute_type(), 2, name + "_table")) {}

Expr TwoTaps::first(const Expr& o) const { return Gather::index_in(table_(o, 0)); }

Logits::Logits(const Signature& in, const Spec& spec, int lanes)
    : horizontal("horizontal", spec, Gather::Sum::Selecting, lanes, lanes == 1 ? 2 : 1),
      type_(spec.type(0)),
      source_(in.strided(type_.storage, 5, "source")),
      depth_(in, spec, "depth") {
  if (lanes == 1) horizontal.limit_to_one_run();
  in.add_table_of(horizontal);
}

void Logits::define_rows(const std::vector<Var>& vars, const Site& at) {
  horizontal.define(vars, at.x, [&](const Expr& k) {
    auto load = [&](const Expr& slice) {
      return type_.widen(source_(inside(horizontal.index(at.x, k), source_, 0),
                                 inside(at.y, source_, 1), inside(slice, source_, 2),
                                 min(at.c, extent(3) - 1), at.n));
    };
    // A branch, so that a picture pays for one slice. A lone tap weighs 1.
    Expr a = depth_.weight(at.z, 0), b = depth_.weight(at.z, 1), first = depth_.first(at.z);
    Expr both =
        add_tap(a * load(first), b, load(min(first + 1, extent(2) - 1)), ZeroWeights::Absent);
    return only_if(!is_flat() && a != 0 && b != 0, both, load(first + select(a == 0, 1, 0)));
  });
}

Labels::Labels(const Signature& in)
    : classes(in.scalar(Int(32), "classes")),
      bytes_(in.scalar(Int(32), "label_bytes")),
      ignore_index_(in.scalar(Int(64), "ignore_index")),
      narrow_{in.strided(UInt(8), 4, "labels8"), in.strided(Int(16), 4, "labels16"),
              in.strided(Int(32), 4, "labels32")},
      wide_(in.strided(Int(64), 4, "labels64")) {}

Expr Labels::at(const Site& site) const {
  auto sorted = [&](const Expr& value) {
    Expr ignored = cast(value.type(), ignore_index_);
    return select(value == ignored && ignored == ignore_index_, kIgnored,
                  value >= 0 && value < classes, cast<int>(value), kOutOfRange);
  };
  Expr narrow = 0;
  for (const ImageParam& labels : narrow_)
    narrow = only_if(bytes_ == labels.type().bytes(), cast<int>(site.read(labels)), narrow);
  Expr wide = only_if(bytes_ == 8, site.read(wide_), cast<int64_t>(0));
  return only_if(bytes_ == 8, sorted(wide), sorted(narrow));
}

Numbers::Numbers(const Signature& in, const Spec& spec, const std::string& name)
    : compute_(spec.compute_type()),
      bytes_(in.scalar(Int(32), name + "_bytes")),
      is_bfloat_(in.scalar(Bool(), name + "_is_bfloat")),
      bits8_(in.strided(UInt(8), 5, name + "_bits8")),
      bits16_(in.strided(UInt(16), 5, name + "_bits16")),
      bits32_(in.strided(Float(32), 5, name + "_bits32")),
      bits64_(in.strided(Float(64), 5, name + "_bits64")) {}

Expr Numbers::at(const Site& site) const {
  Expr bits = only_if(bytes_ == 2, site.read(bits16_), cast<uint16_t>(0));
  Expr half =
      select(is_bfloat_, Element::named("bf16").widen(bits), Element::named("f16").widen(bits));
  Expr value = cast(compute_, site.read(bits64_));
  for (const auto& [bytes, own] :
       {std::pair<int, Expr>{2, half}, {1, site.read(bits8_)}, {4, site.read(bits32_)}, {0, 1}}) {
    value = only_if(bytes_ == bytes, cast(compute_, own), value);
  }
  return value;
}

}  // namespace halokern::gen
