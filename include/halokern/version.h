/* The version of these headers, for C and C++. halokern_version() gives that of the library. */
#ifndef HALOKERN_VERSION_H
#define HALOKERN_VERSION_H

#define HALOKERN_VERSION_MAJOR 0
#define HALOKERN_VERSION_MINOR 3
#define HALOKERN_VERSION_PATCH 0

/* One number for comparisons: 0.3.1 is 3001, and 1.2.3 is 1002003. */
#define HALOKERN_VERSION \
  (HALOKERN_VERSION_MAJOR * 1000000 + HALOKERN_VERSION_MINOR * 1000 + HALOKERN_VERSION_PATCH)

#endif
