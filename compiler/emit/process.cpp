#include "compiler/emit/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>

#include "compiler/json_file.h"

namespace halokern::gen {

std::string in_a_child(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  const auto [from_child, to_parent] = ends;
  const pid_t child = fork();
  if (child == 0) {
    const std::string result = work();
    // Without the destructors of LLVM's statics, which take longer than most variants' checks.
    _exit(dprintf(to_parent, "%s", result.c_str()) < 0 ? 1 : 0);
  }
  close(to_parent);
  std::string result;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(from_child, buffer.data(), buffer.size())) > 0;)
    result.append(buffer.data(), count);
  close(from_child);

  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0 || WIFSIGNALED(status))
    throw std::runtime_error("a compiling process was lost");
  if (status != 0) std::exit(WEXITSTATUS(status));
  return result;
}

void run_program(const std::vector<std::string>& command) {
  std::vector<const char*> words(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) words[i] = command[i].c_str();
  in_a_child([&]() -> std::string {
    execvp(words[0], const_cast<char* const*>(words.data()));
    throw std::system_error(errno, std::generic_category(), command[0]);
  });
}

std::string bytes_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string hash_of(const std::string& bytes) {
  return std::to_string(std::hash<std::string>()(bytes));
}

void make_unless_current(const std::string& file, const std::string& inputs,
                         const std::function<void()>& make) {
  const std::string record = std::filesystem::path(file).replace_extension(".hash");
  if (bytes_of(record) == hash_of(inputs) && std::filesystem::exists(file)) return;
  std::filesystem::remove(record);
  make();
  replace_file(record, hash_of(inputs));
}

}  // namespace halokern::gen
