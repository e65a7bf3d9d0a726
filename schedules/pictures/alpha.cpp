// Multiplies the colours of a picture by its alpha, or divides them by it. A tensor is (channel, x,
// y), and the form's factor is the number of channels. The target is dense, and may be the source.
#include "generators/buffers.h"
#include "generators/pictures/arithmetic.h"
#include "generators/signature.h"
#include "schedules/loops.h"
#include "compiler/lowering/passes.h"
#include "schedules/pictures/schedules.h"
#include "schedules/target.h"

namespace halokern::gen::pictures {

using namespace Halide;

Kernel alpha_kernel(const Spec& spec, Knobs& knobs) {
  const int channels = spec.form.factor;
  const Signature in;
  const ImageParam source = in.strided(UInt(8), 3, "source");
  Expr multiplies = in.scalar(Bool(), "multiplies");
  Expr rows_per_task = in.scalar(Int(32), "rows_per_task");
  Var c("c"), x("x"), y("y"), task("task");
  Expr level = source(c, x, y), alpha = source(channels - 1, x, y);
  Func result("result");
  result(c, x, y) = select(c == channels - 1, alpha, multiplies, premultiplied(level, alpha),
                           unpremultiplied(level, alpha));
  require_dense_rows(result.output_buffer());
  result.output_buffer().dim(1).set_stride(channels);

  result.bound(c, 0, channels).unroll(c).never_partition_all();
  if (on_cuda(spec)) {
    result.gpu_tile(fuse_all(result, {x, y}), task, x, knobs.fix("threads", 128), kGuard);
  } else {
    knobs.offer("task_size", 1 << 18, {});
    result.split(y, task, y, rows_per_task, kGuard).parallel(task);
    Stage dense =
        result.specialize(source.dim(0).stride() == 1 && source.dim(1).stride() == channels);
    dense.vectorize(x, spec.target.natural_vector_size<uint16_t>(), kGuard).specialize(multiplies);
  }
  return {result, in.arguments(), {divide_by_multiplying()}, /*wide_offsets=*/true};
}

}  // namespace halokern::gen::pictures
