#include "picture.h"

#include <algorithm>
#include <stdexcept>

#ifndef __clang_analyzer__
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#endif
#include <stb_image.h>
#include <stb_image_write.h>

Picture Picture::read(const std::string& path) {
  int width = 0;
  int height = 0;
  std::uint8_t* pixels = stbi_load(path.c_str(), &width, &height, nullptr, 3);
  if (pixels == nullptr)
    throw std::runtime_error("cannot read " + path + ": " + stbi_failure_reason());
  Picture picture(width, height);
  std::copy_n(pixels, picture.pixels.size(), picture.pixels.begin());
  stbi_image_free(pixels);
  return picture;
}

void Picture::write_png(const std::string& path) const {
  if (stbi_write_png(path.c_str(), width, height, 3, pixels.data(), 3 * width) == 0) {
    throw std::runtime_error("cannot write " + path);
  }
}
