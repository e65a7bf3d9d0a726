// Reading and writing the files that people edit.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace halokern {

using Json = nlohmann::ordered_json;

// The text in UTF-8, without a byte-order mark. All of these throw std::runtime_error.
std::string read_text_file(const std::filesystem::path& path);
// Comments are allowed; a key given twice is an error. `origin` starts every message.
Json parse_json(const std::string& text, const std::string& origin);
Json read_json_file(const std::filesystem::path& path);
void require_known_keys(const Json& object, const std::vector<std::string_view>& keys);
// A reader sees the old contents or the new ones, never a part. A symbolic link and the file's
// permissions stay.
void replace_file(const std::filesystem::path& path, const std::string& contents);
// The same, but a file that has these contents keeps its time, so that nothing is built again.
void update_file(const std::filesystem::path& path, const std::string& contents);

}  // namespace halokern
