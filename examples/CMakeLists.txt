# A project of its own, as a user would write it. It uses an installed halokern if CMake finds one,
# and otherwise builds the checkout around it.
cmake_minimum_required(VERSION 3.28)
project(halokern_examples LANGUAGES CXX)

if(NOT TARGET halokern::halokern)
  find_package(halokern QUIET)
endif()
if(NOT TARGET halokern::halokern)
  add_subdirectory(.. halokern)
endif()

# stb reads and writes the pictures.
include(../cmake/Dependencies.cmake)
halokern_require_header(stb stb_image.h libstb-dev stb)
add_library(picture STATIC picture.cpp)
target_link_libraries(picture PRIVATE stb)
target_compile_features(picture PUBLIC cxx_std_20)

add_executable(fit_picture fit_picture.cpp)
target_link_libraries(fit_picture PRIVATE halokern::halokern picture)

# Only the program needs the CUDA Toolkit, to allocate its tensors.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  target_link_libraries(fit_picture PRIVATE CUDA::cudart_static)
  target_compile_definitions(fit_picture PRIVATE WITH_CUDA_RUNTIME)
endif()

add_executable(compare_modes compare_modes.cpp)
target_link_libraries(compare_modes PRIVATE halokern::resample picture)
