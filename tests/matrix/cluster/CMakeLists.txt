find_package(MPI REQUIRED COMPONENTS CXX)
target_sources(gusset-tests PRIVATE lost_rank_test.cpp ranks_test.cpp shares_test.cpp)
target_link_libraries(gusset-tests PRIVATE MPI::MPI_CXX)

# What a cluster does not offer: batches, and solves that overlap or outlive MPI.
set(offered --source-file-exclude=*/batch/*,*async_test* "--test-case-exclude=static matrices*")
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  OMPI_MCA_mpi_yield_when_idle=1)
# No sanitizer sees into MUMPS, so what it reads before it has written is made garbage.
list(APPEND environment GLIBC_TUNABLES=glibc.malloc.perturb=165:glibc.malloc.tcache_count=0)
# They are thinned unless run by `ctest -C large`: on few cores, ranks spend minutes waiting for each other.
set(fewer_files --source-file=*/cluster/*,*hard_inputs*,*solving_test*,*stability*,*band_test*,*large_full*,*constrained*)
foreach(ranks 1 2 3 4)
  set(command ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:gusset-tests>)
  set(thinned ${offered})
  if(ranks EQUAL 2)
    list(TRANSFORM thinned APPEND ",a shift far above*,the errors of a cantilever*" AT -1)
  elseif(ranks GREATER 2)
    list(APPEND thinned ${fewer_files})
  endif()
  add_test(NAME cluster-${ranks} COMMAND ${command} --test-suite=cluster-cpu ${thinned})
  set_tests_properties(cluster-${ranks} PROPERTIES ENVIRONMENT "${environment};GUSSET_TEST_QUICK=1" TIMEOUT 400)
  add_test(NAME cluster-whole-${ranks} COMMAND ${command} --test-suite=cluster-cpu,cluster-data ${offered}
    CONFIGURATIONS large)
  set_tests_properties(cluster-whole-${ranks} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
set(command ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:gusset-tests>)
add_test(NAME cluster-load COMMAND ${command} --test-suite=cluster-load "--test-case=*linear memory*,a refusal for*")
add_test(NAME cluster-killed COMMAND ${command} --test-suite=cluster-lost "--test-case=*is killed*")
add_test(NAME cluster-exit-within COMMAND ${command} --test-suite=cluster-lost "--test-case=*exits within*")
add_test(NAME cluster-exit-between COMMAND ${command} --test-suite=cluster-lost "--test-case=*exits between*")
set_tests_properties(cluster-load cluster-killed cluster-exit-within cluster-exit-between
  PROPERTIES ENVIRONMENT "${environment};GUSSET_TEST_QUICK=1" TIMEOUT 120)
set_tests_properties(cluster-exit-within PROPERTIES PASS_REGULAR_EXPRESSION "Exit code: +7")
set_tests_properties(cluster-killed PROPERTIES PASS_REGULAR_EXPRESSION "rank 1 .* signal 9")
if(TARGET gusset-app-tests)
  add_test(NAME app-cluster-data COMMAND gusset-app-tests --test-suite=app-cluster-data)
  set_tests_properties(app-cluster-data PROPERTIES ENVIRONMENT "${environment}" SKIP_REGULAR_EXPRESSION "test cases: +0 ")
endif()
