// Child processes, and telling whether a file that one made is still current.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace halokern::gen {

// Returns the text that `work` does. If it throws, the child reports that from main, and this
// process ends too.
std::string in_a_child(const std::function<std::string()>& work);
// The same for a program, which reports its own errors.
void run_program(const std::vector<std::string>& command);

// Empty if there is no such file.
std::string bytes_of(const std::filesystem::path& path);
std::string hash_of(const std::string& bytes);
// Calls `make`, unless `file` was last made from `inputs`.
void make_unless_current(const std::string& file, const std::string& inputs,
                         const std::function<void()>& make);

}  // namespace halokern::gen
