find_package(MPI REQUIRED COMPONENTS CXX)
target_sources(gusset-tests PRIVATE ranks_test.cpp shares_test.cpp)
target_link_libraries(gusset-tests PRIVATE MPI::MPI_CXX)

# What a cluster does not offer: batches, modes, solves that overlap or outlive MPI, bands that are too wide for its
# ranks, and what rests on LDLT.
set(other_files "*/batch/*,*/eigen/*,*async_test*")
set(other_cases "a symmetric band whose pivots*,static matrices*,float factors of a wide band*")
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  OMPI_MCA_mpi_yield_when_idle=1)
# They are thinned unless run by `ctest -C large`: on few cores, ranks spend minutes waiting for each other.
foreach(ranks 1 2 3 4)
  set(command ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:gusset-tests>
    --test-suite=cluster-cpu --source-file-exclude=${other_files} --test-case-exclude=${other_cases})
  add_test(NAME cluster-${ranks} COMMAND ${command})
  set_tests_properties(cluster-${ranks} PROPERTIES ENVIRONMENT "${environment};GUSSET_TEST_QUICK=1" TIMEOUT 300)
  add_test(NAME cluster-whole-${ranks} COMMAND ${command} CONFIGURATIONS large)
  set_tests_properties(cluster-whole-${ranks} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
if(TARGET gusset-app-tests)
  add_test(NAME app-cluster-data COMMAND gusset-app-tests --test-suite=app-cluster-data)
  set_tests_properties(app-cluster-data PROPERTIES ENVIRONMENT "${environment}" SKIP_REGULAR_EXPRESSION "test cases: +0 ")
endif()
