#include "generators/resample/ends.h"

namespace halokern::gen {

using namespace Halide;

namespace {

// An epilogue takes the resampled value and its own options, all in the compute type. The store
// then rounds what it gives to the target's type, unless that is a truth.
using Options = const std::vector<Expr>&;

struct EpilogueRow : Epilogue {
  Expr (*apply)(const Expr& value, Options options);
};

Expr exceeds(const Expr& value, Options options) { return value > options[0]; }

const std::vector<EpilogueRow> kEpilogues = {{{"exceeds", {"threshold"}}, exceeds}};

void lay_out(const OutputImageParam& buffer, bool is_strided, int alignment) {
  is_strided ? allow_any_strides(buffer) : require_dense_rows(buffer, alignment);
}

}  // namespace

std::vector<const Epilogue*> epilogues() {
  std::vector<const Epilogue*> all;
  all.reserve(kEpilogues.size());
  for (const EpilogueRow& row : kEpilogues) all.push_back(&row);
  return all;
}

Ends::Ends(const Signature& in, const Spec& spec)
    : source(spec.type(0)),
      target(spec.type(1)),
      form_(spec.form),
      options_(in.epilogue_options(spec)) {}

Expr Ends::store(const Expr& value) const {
  if (form_.epilogue == nullptr) return target.round(value);
  const EpilogueRow& row = static_cast<const EpilogueRow&>(*form_.epilogue);
  const Expr result = row.apply(value, options_);
  return result.type().is_bool() ? cast(target.storage, result) : target.round(result);
}

void Ends::lay_out_source(const OutputImageParam& buffer, int alignment) const {
  lay_out(buffer, form_.strided_load, alignment);
}

void Ends::lay_out_target(const OutputImageParam& buffer, int alignment) const {
  lay_out(buffer, form_.strided_store, alignment);
}

void Ends::refuse_strided_ends() const {
  if (form_.strided_load || form_.strided_store)
    throw std::runtime_error("this kernel takes no strided load or store");
}

}  // namespace halokern::gen
