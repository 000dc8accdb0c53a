find_package(GTest REQUIRED)
include(GoogleTest)

function(lockstep_configure_test target)
  lockstep_configure(${target})
  # Optimizing the bodies of tests costs more time than running them saves.
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE GTest::gmock)
endfunction()

# The headers that nearly every test reads, compiled once. A build that is not united does without,
# and so shows an #include that is missing.
if(LOCKSTEP_UNITY)
  file(CONFIGURE OUTPUT test_headers.cc CONTENT "")
  add_library(test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/test_headers.cc)
  lockstep_configure_test(test_headers)
  target_link_libraries(test_headers PRIVATE absl::statusor absl::str_format)
  target_precompile_headers(test_headers PRIVATE
    <algorithm> <chrono> <filesystem> <fstream> <functional> <map> <mutex> <random> <set> <span>
    <thread> <variant> <absl/container/inlined_vector.h> <absl/status/statusor.h>
    <absl/strings/str_cat.h> <absl/strings/str_format.h> <absl/strings/str_join.h>
    <absl/strings/str_replace.h> <absl/strings/str_split.h> <gmock/gmock.h>)
endif()

# lockstep_test(name [UNSANITIZED] SOURCES ... LIBRARIES ...)
# Tests include their helpers as "support/...", and find the corpus under LOCKSTEP_SOURCE_DIR.
function(lockstep_test name)
  cmake_parse_arguments(test "UNSANITIZED" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${test_SOURCES})
  lockstep_configure_test(${name})
  if(TARGET test_headers)
    target_precompile_headers(${name} REUSE_FROM test_headers)
  endif()
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name} PRIVATE LOCKSTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  if(LOCKSTEP_SANITIZE)
    target_compile_definitions(${name} PRIVATE LOCKSTEP_SANITIZED)
  endif()
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gtest_main)
  lockstep_unite_folders(${name})
  # Such a test is still declared, since clang-tidy takes its flags from a sanitizer's build.
  if(test_UNSANITIZED AND LOCKSTEP_SANITIZE)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  endif()
  gtest_discover_tests(${name} DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 300 LABELS "${name}")
endfunction()

# A test has its folder's name as a label.
foreach(folder IN ITEMS adapters audit benchmarks c_api campaign check citations cli compiler
        conform coq cuda docs hlo inputs interpreter kernels model mpi mutants programs properties
        races relacy report runtime shrinking spec spin support)
  add_subdirectory(${folder})
  set_property(DIRECTORY ${folder} PROPERTY LABELS ${folder})
endforeach()
