# Uses an installed Sluice as a library:
#   cmake -S . -B /tmp/library -DCMAKE_PREFIX_PATH=PREFIX && cmake --build /tmp/library
cmake_minimum_required(VERSION 3.16)
project(SluiceAsALibrary LANGUAGES C CXX)
find_package(Sluice 0.1 REQUIRED)

add_executable(by_hand by_hand.c)
target_link_libraries(by_hand PRIVATE Sluice::runtime)

add_executable(diamond diamond.cc)
target_link_libraries(diamond PRIVATE Sluice::scheduler)
