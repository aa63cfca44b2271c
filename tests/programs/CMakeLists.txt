find_package(nlohmann_json CONFIG REQUIRED)

add_executable(program_harness harness.cc)
target_link_libraries(program_harness PRIVATE
  sluice_driver nlohmann_json::nlohmann_json)
target_compile_options(program_harness PRIVATE -O0)
set_target_properties(program_harness PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
add_dependencies(program_harness sluice_product)

# program_test(NAME FILE... [compiler flags] [-- ARG...])
function(program_test name)
  add_test(NAME ${name} COMMAND program_harness ${ARGN}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# A file is a program, and so is a folder of files.
foreach(suite hazards idioms)
  file(GLOB entries CONFIGURE_DEPENDS ${suite}/*)
  foreach(entry IN LISTS entries)
    if(IS_DIRECTORY ${entry})
      file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
           ${entry}/*.c ${entry}/*.cc ${entry}/*.cpp)
    elseif(entry MATCHES "\\.(c|cc|cpp)$")
      file(RELATIVE_PATH sources ${PROJECT_SOURCE_DIR} ${entry})
    else()
      continue()
    endif()
    cmake_path(GET entry STEM name)
    program_test(${suite}.${name} ${sources})
  endforeach()
endforeach()

program_test(examples.fashion_mlp examples/fashion_mlp.c -lz
             -- /usr/share/datasets/fashion-mnist 1 300)
program_test(examples.transformer examples/transformer.c -- 2)

foreach(file embeddings.c factorisation.c propagation.cc skip_gram.c sparse_logistic.c)
  cmake_path(GET file STEM name)
  program_test(examples.${name} examples/${file} -- 6000 3)
endforeach()

foreach(year 98 20 23)
  program_test(dialects.cxx${year} tests/programs/dialects/cxx${year}.cpp -std=c++${year})
endforeach()
