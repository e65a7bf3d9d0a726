// Random resizes, from those of models to ones that waste nearly all of some plan's work.
#pragma once

#include <random>

#include "bench/kernels/recipe.h"

namespace halokern::bench {

struct Draw {
  Case call;
  std::string source_layout;  // the target is dense, and has its channels where the case says

  Recipe recipe() const;
};

class Draws {
 public:
  // The larger tensor has between a 256th of `most_elements` and all of them.
  Draws(unsigned seed, DeviceType device, int64_t most_elements)
      : random_(seed), device_(device), most_elements_(most_elements) {}

  Draw next();

 private:
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return std::data(choices)[random_() % choices.size()];
  }
  double between(double low, double high);
  std::vector<int64_t> sides();
  Json resize(const std::vector<int64_t>& sides);

  std::mt19937_64 random_;
  DeviceType device_;
  int64_t most_elements_;
  bool is_usual_ = false;  // whether this draw is like a model's call
};

}  // namespace halokern::bench
