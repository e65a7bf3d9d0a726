#include "schedules/knobs.h"

#include <algorithm>
#include <stdexcept>

namespace halokern::gen {

int Knobs::get(const std::string& name, int fallback, std::vector<int> choices) {
  return declare(name, {fallback, std::move(choices), true});
}

void Knobs::offer(const std::string& name, int fallback, std::vector<int> choices) {
  declare(name, {fallback, std::move(choices), false});
}

int Knobs::declare(const std::string& name, Knob knob) {
  std::vector<int>& choices = knob.choices;
  choices.push_back(knob.value);
  std::sort(choices.begin(), choices.end());
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());

  if (const auto setting = settings_.find(name); setting != settings_.end()) {
    knob.value = setting->second;
    if (!std::binary_search(choices.begin(), choices.end(), knob.value)) {
      std::string message =
          "knob '" + name + "' is " + std::to_string(knob.value) + ", but must be one of";
      for (const int choice : choices) message += " " + std::to_string(choice);
      throw std::runtime_error(message);
    }
  }
  return (declared_[name] = std::move(knob)).value;
}

void Knobs::check_all_used() const {
  for (const auto& setting : settings_) {
    if (declared_.count(setting.first) != 0) continue;
    std::string message = "unknown knob '" + setting.first + "'; this kernel has";
    for (const auto& knob : declared_) message += " " + knob.first;
    throw std::runtime_error(message);
  }
}

}  // namespace halokern::gen
