// Declares the arguments of a kernel where its formula needs them. The wrapper gets a struct with
// a field of each name, in this order.
#pragma once

#include <map>
#include <memory>

#include "generators/buffers.h"
#include "generators/spec.h"

namespace halokern::gen {

// Copies share one list of arguments.
class Signature {
 public:
  // What is declared through the result reaches the wrapper as one struct, which kernels share.
  Signature group(const std::string& name) const;

  Expr scalar(Halide::Type type, const std::string& name) const;
  Expr integer(const std::string& name) const { return scalar(Halide::Int(32), name); }
  ImageParam strided(Halide::Type type, int dimensions, const std::string& name) const;
  // Its rows are contiguous, and start a multiple of `alignment` elements apart.
  ImageParam dense(Halide::Type type, int dimensions, const std::string& name,
                   int alignment = 1) const;
  // Those of the form's epilogue, if it has one. The wrapper gives them by name.
  std::vector<Expr> epilogue_options(const Spec& spec) const;

  const std::vector<Halide::Argument>& arguments() const { return declared_->arguments; }
  // For an argument's name, the group that holds it, if any.
  const std::map<std::string, std::string>& groups() const { return declared_->groups; }
  bool takes_an_epilogue() const { return declared_->takes_an_epilogue; }

 private:
  struct Declared {
    std::vector<Halide::Argument> arguments;
    std::map<std::string, std::string> groups;
    bool takes_an_epilogue = false;
  };

  void add(const Halide::Argument& argument) const;

  std::shared_ptr<Declared> declared_ = std::make_shared<Declared>();
  std::string group_;
};

}  // namespace halokern::gen
