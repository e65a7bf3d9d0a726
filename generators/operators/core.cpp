// The kernel that every family of operators may launch.
#include "schedules/core/repack.h"

namespace halokern::gen {

Family family() { return {{{"repack", repack_kernel}}}; }

}  // namespace halokern::gen
