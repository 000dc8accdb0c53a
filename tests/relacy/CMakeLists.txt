# Only ci/prove builds and runs this. Sanitizer builds, which cannot follow Relacy's fibers, declare
# the objects for clang-tidy's sake.
find_path(RELACY_INCLUDE_DIR relacy/relacy.hpp)
if(NOT RELACY_INCLUDE_DIR)
  return()
endif()

# The runtime's sources are compiled once more, and all that changes is this header.
set(policy_root ${CMAKE_CURRENT_BINARY_DIR}/policy)
file(CONFIGURE OUTPUT ${policy_root}/lockstep/optimized/core/host_memory.h CONTENT [[
#pragma once
#include "relacy/checker/relacy_memory.h"
namespace lockstep::optimized { using HostMemory = relacy::RelacyMemory; }
]])

function(relacy_objects name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  lockstep_configure(${name})
  target_include_directories(${name} BEFORE PRIVATE ${policy_root} ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE lockstep::optimized)
  # Relacy's fibers switch with _longjmp, which a fortified libc takes for stack corruption.
  target_compile_options(${name} PRIVATE -U_FORTIFY_SOURCE)
endfunction()

# Code under test reports its plain accesses to checker/hooks.cc.
function(relacy_watched_objects name)
  relacy_objects(${name} ${ARGN})
  lockstep_unite_folders(${name})
  if(NOT LOCKSTEP_SANITIZE)
    target_compile_options(${name} PRIVATE -O1 -g1 -fsanitize=thread
                           $<$<CXX_COMPILER_ID:GNU>:--param=tsan-instrument-func-entry-exit=0>)
  endif()
endfunction()

relacy_watched_objects(relacy_scenarios
  scenarios/algorithms.cc scenarios/buffers.cc scenarios/channel_core.cc scenarios/channels.cc
  scenarios/litmus.cc scenarios/permutes.cc scenarios/programs.cc scenarios/runs.cc
  scenarios/stage.cc scenarios/variables.cc scenarios/workers.cc)
relacy_watched_objects(relacy_card_scenarios scenarios/card.cc scenarios/kernel_calls.cc)

relacy_objects(relacy_checker
  checker/hooks.cc checker/journal.cc checker/plain_memory.cc checker/simulation.cc)
target_include_directories(relacy_checker SYSTEM PRIVATE ${RELACY_INCLUDE_DIR})
target_compile_options(relacy_checker PRIVATE -O2 -fsized-deallocation)

relacy_objects(relacy_driver main.cc processes.cc sources.cc)
lockstep_unite_folders(relacy_driver)
target_compile_options(relacy_driver PRIVATE -O0)
target_compile_definitions(relacy_driver PRIVATE LOCKSTEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(LOCKSTEP_SANITIZE)
  return()
endif()

file(GLOB runtime_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/optimized/runtime/*.cc)
relacy_watched_objects(relacy_runtime ${runtime_sources})

# The linker takes the first of several definitions, so the watched ones come first. The library
# adds the compiler and the kernels.
add_executable(relacy_check EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:relacy_runtime> $<TARGET_OBJECTS:relacy_scenarios>
  $<TARGET_OBJECTS:relacy_card_scenarios> $<TARGET_OBJECTS:relacy_checker>
  $<TARGET_OBJECTS:relacy_driver>)
target_link_libraries(relacy_check PRIVATE lockstep::optimized absl::str_format)
foreach(name memcpy memmove memset pthread_mutex_lock pthread_self sched_yield syscall)
  target_link_options(relacy_check PRIVATE LINKER:--wrap=${name})
endforeach()
