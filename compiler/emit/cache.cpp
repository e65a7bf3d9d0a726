#include "compiler/emit/cache.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include "compiler/emit/deflate.h"
#include "compiler/emit/process.h"
#include "compiler/json_file.h"
#include "runtime/cuda/inflate.h"

namespace halokern::gen {
namespace {

namespace fs = std::filesystem;

// Each has an equal share of the bound, so that a new entry has only a few others to look at.
constexpr int kShards = 64;
constexpr std::array kExtensions = {".stmt", ".ptx", ".o"};

std::string setting(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

fs::path cache_folder() {
  const std::string home = setting("HOME");
  const fs::path caches = setting("XDG_CACHE_HOME", home.empty() ? "" : home + "/.cache");
  const fs::path folder =
      setting("HALOKERN_CACHE", caches.is_absolute() ? caches / "halokern" : "off");
  if (folder == "off") return {};
  // The build runs this program in many folders.
  if (!folder.is_absolute())
    throw std::runtime_error("HALOKERN_CACHE takes an absolute path or off, got " +
                             folder.string());
  return folder / "variants";
}

std::uintmax_t cache_bytes() {
  const std::string text = setting("HALOKERN_CACHE_MB", "1000");
  std::uint32_t megabytes = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), megabytes);
  if (error != std::errc() || *end != '\0')
    throw std::runtime_error("HALOKERN_CACHE_MB takes a whole number, got " + text);
  return megabytes * std::uintmax_t{1000000};
}

std::string with_length(const std::string& bytes) {
  return std::to_string(bytes.size()) + ":" + bytes;
}

std::string read_with_length(std::istream& stream) {
  size_t length = 0;
  (stream >> length).ignore();
  std::string bytes(length, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(length));
  return bytes;
}

}  // namespace

VariantCache::VariantCache() : folder_(cache_folder()), most_bytes_(cache_bytes()) {}

fs::path VariantCache::entry_for(const std::string& key) const {
  const std::string name = hash_of(key);
  return folder_ / std::to_string(std::stoull(name) % kShards) / name;
}

bool VariantCache::restore(const std::string& key, const fs::path& stem) const {
  if (folder_.empty()) return false;
  const fs::path path = entry_for(key);
  const std::string entry = bytes_of(path);
  const size_t line = entry.find('\n');
  if (line == std::string::npos || entry.substr(0, line) != hash_of(entry.substr(line + 1)))
    return false;

  std::istringstream contents(detail::inflate(entry.data() + line + 1));
  if (read_with_length(contents) != key) return false;
  for (const char* extension : kExtensions) {
    const std::string bytes = read_with_length(contents);
    if (!bytes.empty()) replace_file(stem.string() + extension, bytes);
  }
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return true;
}

void VariantCache::keep(const std::string& key, const fs::path& stem) const try {
  if (folder_.empty()) return;
  std::string contents = with_length(key);
  for (const char* extension : kExtensions)
    contents += with_length(bytes_of(stem.string() + extension));
  const std::string deflated = deflate(contents, Effort::Fastest);

  const fs::path path = entry_for(key);
  fs::create_directories(path.parent_path());
  replace_file(path, hash_of(deflated) + "\n" + deflated);
  trim(path.parent_path());
} catch (const std::runtime_error&) {
  return;  // a cache that is full or read-only must not stop a build
}

// The least recently used go first. So, in time, do the drafts of builds that were killed.
void VariantCache::trim(const fs::path& shard) const {
  std::error_code gone;  // another build may be trimming too
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (const fs::path& file : fs::directory_iterator(shard))
    files.emplace_back(fs::last_write_time(file, gone), file);
  std::sort(files.rbegin(), files.rend());

  std::uintmax_t total = 0;
  for (const auto& [time, file] : files) {
    const std::uintmax_t bytes = fs::file_size(file, gone);
    total += gone ? 0 : bytes;
    if (total > most_bytes_ / kShards) fs::remove(file, gone);
  }
}

}  // namespace halokern::gen
