// Compiled variants, kept outside any build folder so that all of a user's builds share them.
// docs/linking.md describes its settings.
//
// An entry is one file, which appears whole or not at all. It holds its whole key, so two keys
// with one hash cannot be confused, and a checksum. Builds therefore need no lock, and whatever is
// wrong with the cache only makes a variant compile again.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace halokern::gen {

class VariantCache {
 public:
  // From the environment. Throws if a setting makes no sense.
  VariantCache();

  // Writes the files that lower() writes for `stem`, if they were kept under `key`.
  bool restore(const std::string& key, const std::filesystem::path& stem) const;
  void keep(const std::string& key, const std::filesystem::path& stem) const;

 private:
  std::filesystem::path entry_for(const std::string& key) const;
  void trim(const std::filesystem::path& shard) const;

  std::filesystem::path folder_;  // empty if the cache is off
  std::uintmax_t most_bytes_;
};

}  // namespace halokern::gen
