cmake_minimum_required(VERSION 3.25)
project(Sluice VERSION 0.1.0 LANGUAGES C CXX)

option(SLUICE_TESTS "Build the tests" ON)
set(SLUICE_FOLDERS "analyzer;placement;nic;runtime;tools"
    CACHE STRING "The folders to build, beside cache")
set(SLUICE_PLAIN_BUILD "" CACHE PATH
    "For a sanitizer's build: a finished plain one, whose programs its tests use")

include(cmake/Settings.cmake)
include(cmake/Targets.cmake)

foreach(folder IN ITEMS cache ${SLUICE_FOLDERS})
  add_subdirectory(${folder})
endforeach()

if(TARGET sluice_product)
  include(cmake/Install.cmake)
endif()

if(SLUICE_TESTS)
  enable_testing()
  find_package(GTest CONFIG REQUIRED)
  sluice_precompile_test_headers()
  foreach(folder IN ITEMS cache ${SLUICE_FOLDERS})
    add_subdirectory(tests/${folder})
  endforeach()
endif()
