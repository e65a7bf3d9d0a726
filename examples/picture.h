// 8-bit RGB pictures, row by row.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct Picture {
  Picture(int width, int height)
      : width(width), height(height), pixels(size_t{3} * width * height) {}

  // These two throw std::runtime_error. PNG, JPEG, BMP and GIF can be read.
  static Picture read(const std::string& path);
  void write_png(const std::string& path) const;

  std::uint8_t* at(int x, int y) { return &pixels[3 * (static_cast<size_t>(y) * width + x)]; }

  int width, height;
  std::vector<std::uint8_t> pixels;
};
