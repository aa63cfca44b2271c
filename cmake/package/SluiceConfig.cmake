# Sluice::runtime     the C ABI of <sluice/abi.h>
# Sluice::scheduler   the scheduler's core and the cache, for C++20
# Sluice::cc, Sluice::cxx   the compiler wrappers
if(TARGET Sluice::runtime)
  return()
endif()
get_filename_component(_sluice "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)

add_library(Sluice::runtime SHARED IMPORTED)
set_target_properties(Sluice::runtime PROPERTIES
  IMPORTED_LOCATION "${_sluice}/lib/libsluice.so"
  INTERFACE_INCLUDE_DIRECTORIES "${_sluice}/include")

add_library(Sluice::scheduler STATIC IMPORTED)
set_target_properties(Sluice::scheduler PROPERTIES
  IMPORTED_LOCATION "${_sluice}/lib/libsluice_nic_core.a"
  INTERFACE_LINK_LIBRARIES "${_sluice}/lib/libsluice_cache.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_sluice}/include/sluice"
  INTERFACE_COMPILE_FEATURES cxx_std_20)

add_executable(Sluice::cc IMPORTED)
set_target_properties(Sluice::cc PROPERTIES IMPORTED_LOCATION "${_sluice}/bin/sluice-cc")
add_executable(Sluice::cxx IMPORTED)
set_target_properties(Sluice::cxx PROPERTIES IMPORTED_LOCATION "${_sluice}/bin/sluice-c++")
unset(_sluice)
