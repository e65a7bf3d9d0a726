// An append-only record of a bundle's measurements. The search reads it as a cache, so a run that
// was interrupted, or whose worker died, goes on from where it was.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "compiler/json_file.h"

namespace halokern::tune {

class Journal {
 public:
  explicit Journal(std::filesystem::path path);

  // Null if nothing is recorded under the key.
  const Json* find(const std::string& key) const;
  // Notes what is about to run, in case it never returns.
  void announce(const std::string& key) const;
  const Json& record(const std::string& key, Json value);
  // The key that was announced last, if it has no record.
  const std::optional<std::string>& unfinished() const { return unfinished_; }

 private:
  void append(const Json& line) const;

  std::filesystem::path path_;
  std::map<std::string, Json> records_;
  std::optional<std::string> unfinished_;
};

}  // namespace halokern::tune
