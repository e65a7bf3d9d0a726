// Declares the arguments of a kernel where its formula needs them.
#pragma once

#include <memory>

#include "generators/resample/gather.h"

namespace halokern::gen {

// Copies share one list of arguments.
class Signature {
 public:
  // What is declared through the result reaches the wrapper as one struct, which kernels share.
  Signature group(const std::string& name) const;

  Expr scalar(Halide::Type type, const std::string& name) const;
  ImageParam strided(Halide::Type type, int dimensions, const std::string& name) const;
  ImageParam dense(Halide::Type type, int dimensions, const std::string& name) const;
  void add_table_of(const Gather& gather) const;

  const std::vector<Halide::Argument>& arguments() const { return kernel_->arguments; }
  const std::map<std::string, std::string>& groups() const { return kernel_->groups; }

 private:
  void add(const Halide::Argument& argument) const;

  std::shared_ptr<Kernel> kernel_ = std::make_shared<Kernel>();
  std::string group_;
};

}  // namespace halokern::gen
