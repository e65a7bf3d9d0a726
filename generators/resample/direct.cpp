#include "generators/resample/direct.h"

#include "generators/patterns/buffers.h"

namespace halokern::gen {

using namespace Halide;

Direct::Direct(const Spec& spec, Gather::Sum sum, int lanes, int group_x, int group_y, int images,
               int unroll)
    : lanes(lanes),
      images(images),
      horizontal("horizontal", spec, sum, group_x, unroll),
      vertical("vertical", spec, sum, group_y),
      depth("depth", spec, sum) {
  const Form& form = spec.form;
  const Ends ends(spec);
  ImageParam source(ends.source.storage, 5, "source");
  arguments = {rows_per_task, source};
  for (const Gather* gather : {&horizontal, &vertical, &depth}) gather->append_arguments(arguments);
  ends.append_arguments(arguments);

  auto inside = [&](const Expr& index, int d) {
    return unsafe_promise_clamped(index, 0, source.dim(d).max());
  };
  // An inner pass is indexed by the tap of the pass that reads it, which keeps its bounds exact.
  Var ky("ky"), kz("kz"), group("group");
  Expr row = vertical.index(group * group_y, ky);
  Expr slice = form.axis_count() == 3 ? depth.index(z, kz) : 0;
  horizontal.define({c, x, ky, group, kz, z, n}, x, [&](const Expr& k) {
    return ends.load(source(c, inside(horizontal.index(x, k), 1), inside(row, 2), inside(slice, 3),
                            images > 1 ? min(n, source.dim(4).max()) : n));
  });
  vertical.define({c, x, y, kz, z, n}, y,
                  [&](const Expr& k) { return horizontal({c, x, k, y / group_y, kz, z, n}); });
  auto plane = [&](const Expr& k) { return vertical({c, x, y, k, z, n}); };
  result(c, x, y, z, n) =
      ends.store(form.axis_count() == 3 ? depth.define({c, x, y, z, n}, z, plane) : plane(0));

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
