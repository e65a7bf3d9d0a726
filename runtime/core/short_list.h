#pragma once

#include <array>
#include <initializer_list>

namespace halokern::detail {

// A list of a few plain values that never allocates.
template <class T, int Capacity>
class ShortList {
 public:
  ShortList(std::initializer_list<T> items = {}) {
    for (const T& item : items) push_back(item);
  }

  void push_back(const T& item) { items_.at(size_++) = item; }
  int size() const { return size_; }
  const T& operator[](int index) const { return items_[index]; }
  T* begin() { return items_.data(); }
  T* end() { return items_.data() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return items_.data() + size_; }

 private:
  std::array<T, Capacity> items_{};
  int size_ = 0;
};

}  // namespace halokern::detail
