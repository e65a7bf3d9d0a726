# A project of its own, as a user would write it. It uses an installed halokern if CMake finds one,
# and otherwise builds the checkout around it.
cmake_minimum_required(VERSION 3.28)
project(halokern_examples LANGUAGES C CXX)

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
target_compile_options(picture PRIVATE -O1)  # enough for one picture, and a third of the time to compile

add_executable(fit_picture fit_picture.cpp)
target_link_libraries(fit_picture PRIVATE halokern::halokern picture)

add_executable(compare_modes compare_modes.cpp)
target_link_libraries(compare_modes PRIVATE halokern::interpolate picture)

add_executable(label_picture label_picture.cpp)
target_link_libraries(label_picture PRIVATE halokern::pictures halokern::logits picture)

add_executable(direct_call direct_call.cpp)
target_link_libraries(direct_call PRIVATE halokern::activations)

add_executable(resize_picture resize_picture.c)
target_link_libraries(resize_picture PRIVATE halokern::c)

# Only the programs need the CUDA Toolkit, to allocate their tensors.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  set(cuda_programs fit_picture)
  # A build without CUDA declares no CUDA entry point.
  if(cuda IN_LIST HALOKERN_TARGETS)
    list(APPEND cuda_programs direct_call)
  endif()
  foreach(program IN LISTS cuda_programs)
    target_link_libraries(${program} PRIVATE CUDA::cudart_static)
    target_compile_definitions(${program} PRIVATE WITH_CUDA_RUNTIME)
  endforeach()
endif()
