#include "generators/sampling/points.h"

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;

Type position_type(const Spec& spec) { return Float(spec.type(0).name == "f64" ? 64 : 32); }

Values integers_per_axis(const Signature& in, const std::string& name) {
  return {in.integer(name + "_x"), in.integer(name + "_y"), in.integer(name + "_z")};
}

Lattice::Lattice(const Signature& signature, const Spec& spec)
    : axes(spec.form.axes), real(position_type(spec)), in(signature.group("lattice")) {}

Expr Lattice::index(int axis, const Expr& point) const {
  Expr rest = first_point + point;
  for (int inner = 0; inner < axis; ++inner) rest /= lengths[inner];
  return cast(real, axis + 1 < axes ? rest % lengths[axis] : rest);
}

Expr Lattice::homogeneous(int column, const Expr& point) const {
  if (column == axes) return cast(real, 1);
  Expr length = lengths[column], span = max(length - cast<int>(align_corners), 1);
  return (index(column, point) - cast(real, length - 1) * 0.5F) * (2 / cast(real, span));
}

Points::Points(const Signature& signature, const Spec& spec)
    : lattice(signature, spec),
      in(signature.group("points")),
      theta(in.strided(lattice.real, 3, "theta")),
      wide(in.strided(lattice.real, 3, "wide")),
      narrow(in.strided(UInt(16), 3, "narrow")),
      may_be_narrow(spec.type(0).storage == UInt(16)) {
  const Expr zero = cast(lattice.real, 0);
  Values all;
  for (int axis = 0; axis < lattice.axes; ++axis) {
    Expr mapped = only_if(is_affine, theta(lattice.axes, axis, image), zero);
    for (int column = lattice.axes - 1; column >= 0; --column) {
      Expr factor = only_if(is_affine, theta(column, axis, image), zero);
      mapped = math::multiply_add(factor, lattice.homogeneous(column, point), mapped);
    }
    Expr given = only_if(!is_affine && !is_narrow, wide(axis, point, image), zero);
    if (may_be_narrow) {
      Expr bits = only_if(is_narrow, narrow(axis, point, image), cast<uint16_t>(0));
      given = select(is_narrow, spec.type(0).widen(bits), given);
    }
    all.push_back(select(is_affine, mapped, adds_index, given + lattice.index(axis, point), given));
  }
  coordinates(point, image) = Tuple(all);
}

}  // namespace halokern::gen
