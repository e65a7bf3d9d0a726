#include "generators/logits/sums.h"

#include "generators/buffers.h"

namespace halokern::gen {

using namespace Halide;

PartialSums::PartialSums(const Spec& spec) : rows_per_task(in.scalar(Int(32), "rows_per_task")) {
  const Type type = spec.compute_type();
  const ImageParam terms = in.dense(type, 5, "terms"), divisor = in.dense(type, 1, "divisor");
  Expr longer = in.scalar(Int(32), "longer"), scale = in.scalar(Float(64), "scale");
  Expr divides = in.scalar(Bool(), "divides"), steps = in.scalar(Int(32), "steps");

  step = RDom(0, steps, "step");
  sums(i, k, c, n) = cast<double>(only_if(i < longer, terms(i, steps, k, c, n), cast(type, 0)));
  sums(i, k, c, n) += cast<double>(terms(i, step, k, c, n));
  Expr over = cast<double>(only_if(divides, divisor(0), cast(type, 1)));
  result(i, k, c, n) = cast(type, sums(i, k, c, n) * scale / over);
  require_dense_rows(result.output_buffer());
}

BadLabels::BadLabels(const Spec& spec) : rows_per_task(in.scalar(Int(32), "rows_per_task")) {
  const Labels labels(in.group("labels"));
  result(x, y, z, n) = cast(spec.compute_type(), labels.at({x, y, z, 0, n}) == Labels::kOutOfRange);
  require_dense_rows(result.output_buffer());
}

}  // namespace halokern::gen
