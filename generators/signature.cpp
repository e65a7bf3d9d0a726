#include "generators/signature.h"

namespace halokern::gen {

using namespace Halide;

Signature Signature::group(const std::string& name) const {
  Signature grouped = *this;
  grouped.group_ = name;
  return grouped;
}

Expr Signature::scalar(Type type, const std::string& name) const {
  const Halide::Param<> value(type, name);
  add(value);
  return value;
}

ImageParam Signature::strided(Type type, int dimensions, const std::string& name) const {
  const ImageParam buffer(type, dimensions, name);
  allow_any_strides(buffer);
  add(buffer);
  return buffer;
}

ImageParam Signature::dense(Type type, int dimensions, const std::string& name,
                            int alignment) const {
  const ImageParam buffer = strided(type, dimensions, name);
  require_dense_rows(buffer, alignment);
  return buffer;
}

std::vector<Expr> Signature::epilogue_options(const Spec& spec) const {
  declared_->takes_an_epilogue = true;
  std::vector<Expr> options;
  if (spec.form.epilogue == nullptr) return options;
  for (const char* name : spec.form.epilogue->options) {
    if (name != nullptr) options.push_back(scalar(spec.compute_type(), name));
  }
  return options;
}

void Signature::add(const Argument& argument) const {
  declared_->arguments.push_back(argument);
  if (!group_.empty()) declared_->groups[argument.name] = group_;
}

}  // namespace halokern::gen
