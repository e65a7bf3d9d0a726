#include "compiler/json_file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <vector>

namespace halokern {

std::string read_text_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    throw std::runtime_error(path.string() + ": " + std::strerror(file ? EISDIR : errno));
  }
  std::string text{std::istreambuf_iterator<char>(file), {}};
  if (text.rfind("\xFF\xFE", 0) == 0 || text.rfind("\xFE\xFF", 0) == 0) {
    throw std::runtime_error(path.string() + ": the file is UTF-16; save it as UTF-8");
  }
  return text.rfind("\xEF\xBB\xBF", 0) == 0 ? text.substr(3) : text;
}

Json parse_json(const std::string& text, const std::string& origin) {
  std::vector<std::set<std::string>> keys_of_open_objects;
  auto check = [&](int depth, Json::parse_event_t event, Json& value) {
    // Copying and printing a value recurse, and would overflow the stack.
    if (depth > 64) throw std::runtime_error(origin + ": values are nested more than 64 deep");
    if (event == Json::parse_event_t::object_start) keys_of_open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) keys_of_open_objects.pop_back();
    if (event == Json::parse_event_t::key &&
        !keys_of_open_objects.back().insert(value.get<std::string>()).second) {
      throw std::runtime_error(origin + ": " + value.dump() + " is given twice in one object");
    }
    return true;
  };
  try {
    return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string message = error.what();  // "[json.exception.<id>] <cause>"
    throw std::runtime_error(origin + ": " + message.substr(message.find("] ") + 2));
  }
}

Json read_json_file(const std::filesystem::path& path) {
  return parse_json(read_text_file(path), path.string());
}

void require_known_keys(const Json& object, const std::vector<std::string_view>& keys) {
  if (!object.is_object()) throw std::runtime_error("expected an object, got " + object.dump());
  for (const auto& item : object.items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) != keys.end()) continue;
    std::string message = "unknown key '" + item.key() + "'; the keys are";
    for (const std::string_view key : keys) message.append(" ").append(key);
    throw std::runtime_error(message);
  }
}

void replace_file(const std::filesystem::path& path, const std::string& contents) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status before = fs::status(path, ignored);
  // A link may lead to a file that is yet to be written.
  if (before.type() != fs::file_type::none && fs::is_symlink(path))
    return replace_file(path.parent_path() / fs::read_symlink(path), contents);

  const fs::path draft = path.string() + ".part" + std::to_string(getpid());
  std::ofstream file(draft, std::ios::binary);
  std::error_code error;
  if (file && fs::exists(before)) fs::permissions(draft, before.permissions(), error);
  file << contents;
  file.close();
  if (!file) error.assign(errno, std::generic_category());
  if (!error) fs::rename(draft, path, error);
  if (error) {
    fs::remove(draft, ignored);
    throw std::runtime_error("cannot write " + path.string() + ": " + error.message());
  }
}

void update_file(const std::filesystem::path& path, const std::string& contents) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::string(std::istreambuf_iterator<char>(file), {}) != contents)
    replace_file(path, contents);
}

}  // namespace halokern
