#include "compiler/emit/deflate.h"

#include <libdeflate.h>

#include <cstring>
#include <memory>

#include "runtime/cuda/inflate.h"

namespace halokern::gen {

std::string deflate(std::string_view text, Effort effort) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> encoder(
      libdeflate_alloc_compressor(static_cast<int>(effort)), libdeflate_free_compressor);
  if (encoder == nullptr) throw std::bad_alloc();

  std::string stream(libdeflate_deflate_compress_bound(encoder.get(), text.size()), '\0');
  stream.resize(libdeflate_deflate_compress(encoder.get(), text.data(), text.size(), stream.data(),
                                            stream.size()));
  const detail::DeflatedHeader header{static_cast<std::uint32_t>(text.size()),
                                      static_cast<std::uint32_t>(stream.size())};
  return stream.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
}

}  // namespace halokern::gen
