#include "generators/signature.h"

#include "generators/buffers.h"

namespace halokern::gen {

using namespace Halide;

Signature Signature::group(const std::string& name) const {
  Signature grouped = *this;
  grouped.group_ = name;
  return grouped;
}

Expr Signature::scalar(Type type, const std::string& name) const {
  const Param<> value(type, name);
  add(value);
  return value;
}

ImageParam Signature::strided(Type type, int dimensions, const std::string& name) const {
  const ImageParam buffer(type, dimensions, name);
  allow_any_strides(buffer);
  add(buffer);
  return buffer;
}

ImageParam Signature::dense(Type type, int dimensions, const std::string& name) const {
  const ImageParam buffer = strided(type, dimensions, name);
  require_dense_rows(buffer);
  return buffer;
}

void Signature::add_table_of(const Gather& gather) const {
  std::vector<Argument> table;
  gather.append_arguments(table);
  for (const Argument& argument : table) add(argument);
}

void Signature::add(const Argument& argument) const {
  kernel_->arguments.push_back(argument);
  if (!group_.empty()) kernel_->groups[argument.name] = group_;
}

}  // namespace halokern::gen
