target_sources(lockstep_reference PRIVATE
  ../backend.cc buffers.cc channels.cc duties.cc economy.cc executions.cc model.cc permutes.cc
  state.cc turn.cc values.cc variables.cc)
target_link_libraries(lockstep_reference PRIVATE absl::hash)
# tests/spin links altered copies of these in their place, so each needs an object of its own.
if(NOT LOCKSTEP_SANITIZE)
  set_source_files_properties(buffers.cc channels.cc executions.cc permutes.cc variables.cc
                              TARGET_DIRECTORY lockstep_reference
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
