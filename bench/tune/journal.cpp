#include "bench/tune/journal.h"

#include <fstream>

namespace halokern::tune {

Journal::Journal(std::filesystem::path path) : path_(std::move(path)) {
  std::ifstream file(path_);
  for (std::string text; std::getline(file, text);) {
    const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!line.contains("key")) continue;  // cut off by an interrupt
    unfinished_.reset();
    if (line.contains("value")) {
      records_[line["key"]] = line["value"];
    } else {
      unfinished_ = line["key"];
    }
  }
}

const Json* Journal::find(const std::string& key) const {
  const auto found = records_.find(key);
  return found != records_.end() ? &found->second : nullptr;
}

void Journal::announce(const std::string& key) const { append({{"key", key}}); }

const Json& Journal::record(const std::string& key, Json value) {
  append({{"key", key}, {"value", value}});
  return records_[key] = std::move(value);
}

// The newline comes first, so that a line that was cut off spoils no other.
void Journal::append(const Json& line) const {
  std::ofstream file(path_, std::ios::app);
  if (!(file << "\n" << line.dump() << std::flush))
    throw std::runtime_error("cannot write " + path_.string());
}

}  // namespace halokern::tune
