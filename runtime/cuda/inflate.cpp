#include "runtime/cuda/inflate.h"

#include <libdeflate.h>

#include <cstring>
#include <memory>
#include <stdexcept>

namespace halokern::detail {

std::string inflate(const void* deflated) {
  DeflatedHeader header{};
  std::memcpy(&header, deflated, sizeof header);
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decoder(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (decoder == nullptr) throw std::bad_alloc();

  std::string text(header.text_bytes, '\0');
  const char* stream = static_cast<const char*>(deflated) + sizeof header;
  if (libdeflate_deflate_decompress(decoder.get(), stream, header.stream_bytes, text.data(),
                                    text.size(), nullptr) != LIBDEFLATE_SUCCESS)
    throw std::runtime_error("the compressed code of a kernel is damaged");
  return text;
}

}  // namespace halokern::detail
