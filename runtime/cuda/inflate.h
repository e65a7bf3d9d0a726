// Text that the build has compressed. PTX shrinks to a fifth.
#pragma once

#include <cstdint>
#include <string>

namespace halokern::detail {

// A raw DEFLATE stream follows it.
struct DeflatedHeader {
  std::uint32_t text_bytes, stream_bytes;
};

// `deflated` starts with that header, at any alignment.
std::string inflate(const void* deflated);

}  // namespace halokern::detail
