# sluice_dpdk_packages(LIBRARY RESULT)
# Debian's packages of the DPDK drivers that Sluice loads at run time. Their names end in DPDK's ABI version, which is
# read from the file that LIBRARY, a link such as librte_eal.so, leads to.
function(sluice_dpdk_packages library result)
  file(REAL_PATH "${library}" file)
  if(NOT file MATCHES "\\.so\\.([0-9]+)")
    message(FATAL_ERROR "Cannot tell DPDK's ABI version from '${file}': install its shared libraries")
  endif()
  set(${result} "librte-mempool-ring${CMAKE_MATCH_1}, librte-net-memif${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()
