#include "generators/resample/direct.h"

namespace halokern::gen {

using namespace Halide;

Direct::Direct(const Spec& spec, Gather::Sum sum, int lanes, int group_x, int group_y, int images,
               int unroll)
    : lanes(lanes),
      images(images),
      source(in.strided(spec.type(0).storage, 5, "source")),
      horizontal(in.group("weights"), "horizontal", spec, sum, group_x, unroll),
      vertical(in.group("weights"), "vertical", spec, sum, group_y),
      depth(in.group("weights"), "depth", spec, sum) {
  const Form& form = spec.form;
  const Ends ends(in, spec);

  auto inside = [&](const Expr& index, int d) {
    return unsafe_promise_clamped(index, 0, source.dim(d).max());
  };
  // An inner pass is indexed by the tap of the pass that reads it, which keeps its bounds exact.
  Var ky("ky"), kz("kz"), across("across"), group("group");
  const bool has_depth = form.axis_count() == 3;
  corner(across, group, z) = Tuple(horizontal.first(across * group_x),
                                   vertical.first(group * group_y), has_depth ? depth.first(z) : 0);
  auto index = [&](int axis, const Expr& step) {
    return inside(Gather::as_index(corner(x / group_x, group, z)[axis]) + step, 1 + axis);
  };
  horizontal.define({c, x, ky, group, kz, z, n}, x, [&](const Expr& k) {
    return ends.load(source(c, index(0, horizontal.step(k)), index(1, vertical.step(ky)),
                            has_depth ? index(2, depth.step(kz)) : inside(0, 3),
                            images > 1 ? min(n, source.dim(4).max()) : n));
  });
  vertical.define({c, x, y, kz, z, n}, y,
                  [&](const Expr& k) { return horizontal({c, x, k, y / group_y, kz, z, n}); });
  auto plane = [&](const Expr& k) { return vertical({c, x, y, k, z, n}); };
  result(c, x, y, z, n) =
      ends.store(has_depth ? depth.define({c, x, y, z, n}, z, plane) : plane(0));

  ends.refuse_strided_ends();
  for (const OutputImageParam& buffer : {OutputImageParam(source), result.output_buffer()}) {
    if (form.layout == Layout::Strided) {
      allow_any_strides(buffer);
    } else {
      require_whole_vectors(buffer, form.layout == Layout::Aligned ? lanes : 1);
    }
  }
}

}  // namespace halokern::gen
