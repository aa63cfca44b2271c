sluice_program(sluice_analyzer_program libexec/sluice-analyzer analyzer.cc
  SOURCES protocol.cc
  LIBRARIES sluice_analyzer sluice_graph_file nlohmann_json::nlohmann_json)

# The parts of the runtime that the analyzer links into tasks. The stand-ins reach
# the library's structures through types of their own, so only scalars' types count.
find_program(SLUICE_CLANG NAMES clang++-19 REQUIRED)
foreach(name checks stand_ins)
  set(source ${PROJECT_SOURCE_DIR}/runtime/speculation/${name}.cc)
  set(bitcode ${CMAKE_BINARY_DIR}/lib/sluice/${name}.bc)
  add_custom_command(OUTPUT ${bitcode}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_BINARY_DIR}/lib/sluice
    COMMAND ${SLUICE_CLANG} -std=c++20 -O2 -fPIC -fno-plt -fno-exceptions -ffp-contract=off
            -fno-struct-path-tbaa -fno-vectorize -fno-slp-vectorize -fno-unroll-loops
            -I. -emit-llvm -c runtime/speculation/${name}.cc -o ${bitcode}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/runtime/speculation/task_abi.h)
  list(APPEND task_support ${bitcode})
endforeach()
add_custom_target(sluice_task_support DEPENDS ${task_support})
add_dependencies(sluice_analyzer_program sluice_task_support)
install(FILES ${task_support} DESTINATION lib/sluice)
