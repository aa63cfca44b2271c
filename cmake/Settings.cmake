# Language, warnings, output folders and the compile cache.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -Werror)

# Most of a file's compile time goes on its headers, so a target's files are
# compiled together. Names in anonymous namespaces must be unique in a target.
option(CMAKE_UNITY_BUILD "Compile each target as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Only the first configuration looks: a launcher that appeared later would
# change every command, and so rebuild everything.
if(NOT DEFINED CACHE{CCACHE})
  find_program(CCACHE ccache)
endif()
# Paths relative to the checkout let another clone reuse the cached objects.
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)

set(SLUICE_SANITIZE "" CACHE STRING "Sanitizers: address,undefined or thread")
if(SLUICE_SANITIZE)
  add_compile_options(-fsanitize=${SLUICE_SANITIZE} -fno-sanitize-recover=all
                      -g1)
  # GCC takes minutes to optimise instrumented code, and the tests are short.
  set(CMAKE_C_FLAGS_RELEASE "-Og")
  set(CMAKE_CXX_FLAGS_RELEASE "-Og")
  add_link_options(-fsanitize=${SLUICE_SANITIZE})
  # GCC warns that TSan ignores fences. Ours order only atomic accesses.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  # Clang 19 warns of a deprecated call within GCC 12's std::stable_sort.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endif()
