#include "generators/resample/nearest.h"

#include "generators/patterns/buffers.h"
#include "generators/resample/filters.h"

namespace halokern::gen {

using namespace Halide;

bool Nearest::runs_along_rows(const Spec& spec) { return Internal::ends_with(spec.form, "rows"); }

Nearest::Nearest(const Spec& spec, int alignment) {
  ImageParam source(spec.type(0).storage, 5, "source");
  Param<int> channels("channels"), planes("planes");
  Param<float> offset("offset");
  arguments = {rows_per_task, source, channels, planes, offset};

  auto source_of = [&](const Expr& o, const std::string& axis) {
    Param<int> inputs("inputs_" + axis);
    Param<float> step("step_" + axis);
    Param<bool> same("same_" + axis);
    arguments.insert(arguments.end(), {inputs, step, same});
    Expr index = select(same, min(o, inputs - 1), nearest_index(o, offset, step, inputs));
    return unsafe_promise_clamped(index, 0, inputs - 1);
  };

  const bool along_rows = runs_along_rows(spec);
  Expr column = source_of(along_rows ? d0 / channels : d1, "x");
  Expr row = source_of(along_rows ? d1 : d2, "y");
  Expr slice = source_of(along_rows ? d2 : d3, "z");
  if (along_rows) {
    source_column(d0) = column * channels + d0 % channels;
    Expr inside = unsafe_promise_clamped(source_column(d0), 0, source.dim(0).max());
    gathered(d0, d1, d2, d3, n) = source(inside, row, slice, min(d3, planes - 1), n);
  } else {
    gathered(d0, d1, d2, d3, n) = source(d0, column, row, slice, n);
  }
  result(d0, d1, d2, d3, n) = gathered(d0, d1, d2, d3, n);

  if (spec.form == "strided") {
    allow_any_strides(source);
    allow_any_strides(result.output_buffer());
  } else {
    require_dense_rows(source, along_rows ? 1 : alignment);
    require_whole_vectors(result.output_buffer(), alignment);
  }
}

}  // namespace halokern::gen
