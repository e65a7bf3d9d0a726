#include "generators/resample/nearest.h"

#include "generators/patterns/buffers.h"
#include "generators/resample/axis_map.h"

namespace halokern::gen {

using namespace Halide;

bool Nearest::runs_along_rows(const Spec& spec) {
  return spec.form.layout == Layout::Rows || spec.form.layout == Layout::AlignedRows;
}

Nearest::Nearest(const Spec& spec, int alignment) {
  ImageParam source(spec.type(0).storage, 5, "source");
  Param<int> channels("channels"), planes("planes");
  Param<bool> is_listed("is_listed");
  arguments = {rows_per_task, source, channels, planes, is_listed};

  auto source_of = [&](const Expr& o, const std::string& axis, const std::string& direction) {
    Param<int> inputs("inputs_" + axis);
    Param<float> step("step_" + axis), phase("phase_" + axis);
    Param<bool> is_identity("is_identity_" + axis);
    ImageParam table(Int(32), 1, direction + "_table");
    require_dense_rows(table);
    arguments.insert(arguments.end(), {inputs, step, phase, is_identity, table});
    const AxisMap map{inputs, {}, step, phase, {}, is_identity};
    Expr index = only_if(is_listed && !is_identity, table(o),
                         select(is_identity, min(o, inputs - 1), map.nearest(o)));
    return unsafe_promise_clamped(index, 0, inputs - 1);
  };

  const bool along_rows = runs_along_rows(spec);
  Expr column = source_of(along_rows ? d0 / channels : d1, "x", "horizontal");
  Expr row = source_of(along_rows ? d1 : d2, "y", "vertical");
  Expr slice = source_of(along_rows ? d2 : d3, "z", "depth");
  if (along_rows) {
    source_column(d0) = column * channels + d0 % channels;
    Expr inside = unsafe_promise_clamped(source_column(d0), 0, source.dim(0).max());
    gathered(d0, d1, d2, d3, n) = source(inside, row, slice, min(d3, planes - 1), n);
  } else {
    gathered(d0, d1, d2, d3, n) = source(d0, column, row, slice, n);
  }
  result(d0, d1, d2, d3, n) = gathered(d0, d1, d2, d3, n);

  if (spec.form.layout == Layout::Strided) {
    allow_any_strides(source);
    allow_any_strides(result.output_buffer());
  } else {
    require_dense_rows(source, along_rows ? 1 : alignment);
    require_whole_vectors(result.output_buffer(), alignment);
  }
}

}  // namespace halokern::gen
