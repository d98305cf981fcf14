if(NOT GUSSET_EXAMPLES)  # the shells are the program's
  return()
endif()
find_package(nlohmann_json REQUIRED)

add_executable(gusset-bench
  band_cases.cpp batch_cases.cpp batch_check.cpp bench.cpp cluster_cases.cpp cpu_sweep_cases.cpp full_cases.cpp main.cpp
  meshes.cpp models.cpp mumps_cases.cpp ordering_cases.cpp pardiso.cpp pivoted_cases.cpp program_cases.cpp
  scaling_cases.cpp sparse_cases.cpp streamed_cases.cpp usage_cases.cpp)
target_include_directories(gusset-bench PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(gusset-bench PRIVATE GUSSET_BENCH_CUDA=$<BOOL:${CUDAToolkit_FOUND}>
  GUSSET_BENCH_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}")
if(NOT CMAKE_UNITY_BUILD)  # quicker to build, and none of their own code is timed
  set_source_files_properties(band_cases.cpp batch_cases.cpp batch_problem.cpp cpu_sweep_cases.cpp full_cases.cpp main.cpp
    pivoted_cases.cpp program_cases.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()
target_link_libraries(gusset-bench PRIVATE
  gusset-app ${GUSSET_OPENBLAS} fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

if(CUDAToolkit_FOUND)
  target_sources(gusset-bench PRIVATE batch_problem.cpp cudss.cpp device_cases.cpp gpu.cpp tune.cpp)
  target_sources(gusset-bench PRIVATE dense_cases.cpp device_matrices.cu)
  set_target_properties(gusset-bench PROPERTIES CUDA_STANDARD 20)
  target_link_libraries(gusset-bench PRIVATE CUDA::cudart_static CUDA::cublas CUDA::cusolver)
  find_path(GUSSET_CUDSS_INCLUDE_DIR cudss.h DOC "Where cudss.h is, for gusset-bench to run cuDSS as a peer")
  if(GUSSET_CUDSS_INCLUDE_DIR)
    target_include_directories(gusset-bench SYSTEM PRIVATE ${GUSSET_CUDSS_INCLUDE_DIR})
  endif()
endif()

if(TARGET gusset_cluster)
  find_package(MPI REQUIRED COMPONENTS CXX)
  set_property(SOURCE cluster_cases.cpp mumps_cases.cpp PROPERTY COMPILE_DEFINITIONS GUSSET_BENCH_CLUSTER)
  target_link_libraries(gusset-bench PRIVATE gusset::cluster gusset_mumps MPI::MPI_CXX)
endif()
