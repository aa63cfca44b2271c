# The installed tree has the build folder's layout, so it too can be moved.

get_target_property(products sluice_product MANUALLY_ADDED_DEPENDENCIES)
foreach(target IN LISTS products)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "UTILITY")
    continue()
  endif()
  set(folder lib)
  if(type STREQUAL "EXECUTABLE")
    get_target_property(folder ${target} RUNTIME_OUTPUT_DIRECTORY)
    cmake_path(GET folder FILENAME folder)
  endif()
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  if(sluice_runtime IN_LIST libraries)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  endif()
  install(TARGETS ${target} DESTINATION ${folder})
endforeach()

install(FILES ${CMAKE_BINARY_DIR}/include/sluice/abi.h DESTINATION include/sluice)
install(TARGETS sluice_cache sluice_nic_core DESTINATION lib)
install(DIRECTORY nic/core DESTINATION include/sluice/nic FILES_MATCHING PATTERN *.h)
install(DIRECTORY cache DESTINATION include/sluice FILES_MATCHING PATTERN *.h PATTERN sim EXCLUDE)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(package/SluiceConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/package/SluiceConfig.cmake
              ${PROJECT_BINARY_DIR}/package/SluiceConfigVersion.cmake
        DESTINATION lib/cmake/Sluice)
foreach(name sluice sluice-scheduler)
  configure_file(cmake/package/${name}.pc.in package/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc DESTINATION lib/pkgconfig)
endforeach()

install(DIRECTORY examples DESTINATION share/sluice USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs DESTINATION share/doc/sluice)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/sluice)
install(FILES LICENSE DESTINATION share/doc/sluice RENAME copyright)

set(programs sluice sluice-nic sluice-testpmd)
set(commands run verify analyze plan doctor "sim nic" "sim cache")
if(TARGET sluiced)
  list(APPEND programs sluiced)
  list(APPEND commands load unload status top)
  install(FILES tools/daemon/sluiced.service DESTINATION lib/systemd/user)
endif()
foreach(program IN LISTS programs)
  install(FILES cmake/package/completion.bash
          DESTINATION share/bash-completion/completions RENAME ${program})
endforeach()
list(TRANSFORM commands PREPEND "sluice ")
configure_file(cmake/package/manuals.cmake.in package/manuals.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/package/manuals.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME sluice)
set(CPACK_PACKAGE_CONTACT "The Sluice authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Runs serial C and C++ as dataflow, with the same bits")
set(CPACK_PACKAGE_DESCRIPTION
    "Sluice runs an unmodified machine-learning program across a server's cores
and devices. Every floating-point operation keeps its operands and its order.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
# What is started or loaded at run time, and so is not seen in the binaries.
include(cmake/DpdkPackages.cmake)
find_library(SLUICE_DPDK_EAL rte_eal HINTS ${DPDK_LIBRARY_DIRS} REQUIRED)
sluice_dpdk_packages(${SLUICE_DPDK_EAL} dpdk_drivers)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "binutils, g++, gcc, libc6-dev, libclang-common-19-dev, ${dpdk_drivers}")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libhwloc15)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "dataset-fashion-mnist, dpdk, ocl-icd-libopencl1, openmpi-bin, zlib1g-dev")
include(CPack)
