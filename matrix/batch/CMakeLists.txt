find_package(tomlplusplus REQUIRED)

file(READ hopper.toml table)
file(CONFIGURE OUTPUT hopper.inc CONTENT "R\"toml(@table@)toml\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS hopper.toml)

target_sources(gusset PRIVATE
  arguments.cpp dispatcher.cpp queue.cpp tuning.cpp cpu/by_lapack.cpp cpu/in_lanes.cpp cpu/runner.cpp)
target_link_libraries(gusset PRIVATE tomlplusplus::tomlplusplus)
set_source_files_properties(tuning.cpp TARGET_DIRECTORY gusset
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
# Functions that pass SIMD vectors are all inlined, so how another compiler would pass them does not matter.
set_source_files_properties(cpu/in_lanes.cpp TARGET_DIRECTORY gusset
  PROPERTIES COMPILE_OPTIONS "-Wno-psabi;-Wno-ignored-attributes")

if(TARGET gusset_cuda)
  file(GLOB sources CONFIGURE_DEPENDS cuda/*.cpp cuda/*.cu)
  target_sources(gusset_cuda PRIVATE ${sources})
endif()
