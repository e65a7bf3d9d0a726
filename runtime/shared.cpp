// The shared library is linked from the static ones, but CMake wants a source for it.
#include "halokern/halokern_c.h"
