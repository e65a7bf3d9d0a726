// The first step of generating. The build runs it as
//   <program> CONFIGURATION FOLDER
// and it writes the request of each kernel and each family there, leaving alone those that are as
// they were.
#include <iostream>

#include "compiler/manifest.h"

int main(int argc, char** argv) try {
  using namespace halokern;
  if (argc != 3) throw std::runtime_error("expected CONFIGURATION FOLDER");
  const gen::Manifest manifest(argv[1]);
  const gen::TuningTable table = manifest.tables();
  const std::filesystem::path folder = argv[2];
  std::filesystem::create_directories(folder);

  for (const auto& family : manifest.families().items()) {
    const Json request = manifest.family_request(family.key());
    update_file(folder / (family.key() + ".family.json"), request.dump());
    for (const Json& each : request.at("kernels")) {
      const std::string kernel = each.at("kernel");
      update_file(folder / (kernel + ".json"), manifest.request(kernel, table).dump());
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
