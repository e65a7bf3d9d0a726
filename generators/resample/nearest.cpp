#include "generators/resample/nearest.h"

#include "generators/resample/axis_map.h"

namespace halokern::gen {

using namespace Halide;

namespace {

struct Axis {
  Axis(const Signature& in, const Spec& spec, const std::string& name, const std::string& direction)
      : is_listed(spec.form.filter != nullptr),
        inputs(in.integer("inputs_" + name)),
        step(in.scalar(Float(32), "step_" + name)),
        phase(in.scalar(Float(32), "phase_" + name)),
        is_identity(in.scalar(Bool(), "is_identity_" + name)),
        table(in.dense(Int(32), 1, direction + "_table")) {}

  // An axis that is left as it is may stand for planes, and so be longer than its table.
  Expr source_of(const Expr& o) const {
    const AxisMap map{inputs, {}, step, phase, {}, is_identity};
    Expr picked = is_listed ? table(select(is_identity, 0, o)) : map.nearest(o);
    return unsafe_promise_clamped(select(is_identity, min(o, inputs - 1), picked), 0, inputs - 1);
  }

  bool is_listed;
  Expr inputs, step, phase, is_identity;
  ImageParam table;
};

}  // namespace

bool Nearest::runs_along_rows(const Spec& spec) {
  return spec.form.layout == Layout::Rows || spec.form.layout == Layout::AlignedRows;
}

Nearest::Nearest(const Spec& spec, int alignment) {
  const ImageParam source = in.strided(spec.type(0).storage, 5, "source");
  Expr channels = in.integer("channels"), pixel_stride = in.integer("pixel_stride"),
       planes = in.integer("planes");
  const Axis x(in, spec, "x", "horizontal"), y(in, spec, "y", "vertical"),
      z(in, spec, "z", "depth");

  const bool along_rows = runs_along_rows(spec);
  Expr column = x.source_of(along_rows ? d0 / channels : d1);
  const bool is_signal = spec.form.axes == 1;
  Expr row = is_signal ? d1 : y.source_of(along_rows ? d1 : d2);
  Expr slice = is_signal ? d2 : z.source_of(along_rows ? d2 : d3);
  if (along_rows) {
    Expr element = column * pixel_stride + d0 % channels;
    // A planar row reads its table in whole vectors.
    source_column(d0) =
        x.is_listed ? only_if(channels == 1, x.table(d0) * pixel_stride, element) : element;
    Expr inside = unsafe_promise_clamped(source_column(d0), 0, Int(32).max() - 1);
    gathered(d0, d1, d2, d3, n) = source(inside, row, slice, min(d3, planes - 1), n);
  } else {
    gathered(d0, d1, d2, d3, n) = source(d0, column, row, slice, n);
  }
  result(d0, d1, d2, d3, n) = gathered(d0, d1, d2, d3, n);

  if (spec.form.layout == Layout::Strided) {
    allow_any_strides(result.output_buffer());
  } else {
    require_dense_rows(source, along_rows ? 1 : alignment);
    require_whole_vectors(result.output_buffer(), alignment);
  }
}

}  // namespace halokern::gen
