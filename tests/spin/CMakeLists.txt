# What ci/prove needs of the build to run Spin. None of it belongs to the ordinary build.

add_library(spin_tie_objects OBJECT EXCLUDE_FROM_ALL tie.cc translation.cc)
lockstep_configure(spin_tie_objects)
target_include_directories(spin_tie_objects PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(spin_tie_objects PRIVATE -O1)
target_link_libraries(spin_tie_objects PUBLIC lockstep::reference ${CMAKE_DL_LIBS})
add_custom_target(spin_ties)

function(lockstep_spin_tie name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  lockstep_configure(${name})
  target_compile_options(${name} PRIVATE -O0 -w)
  target_link_libraries(${name} PRIVATE spin_tie_objects)
  target_link_options(${name} PRIVATE LINKER:--export-dynamic-symbol=LockstepTie)
  add_dependencies(spin_ties ${name})
endfunction()

# A tie to a reference with one fault. The linker prefers the altered copy of a file to the
# library's. If the text is no longer there the copy has no fault, and ci/prove says so.
function(lockstep_wrong_reference component right wrong)
  set(original ${PROJECT_SOURCE_DIR}/reference/model/${component}s.cc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  string(REPLACE "${right}" "${wrong}" text "${text}")
  set(altered ${CMAKE_CURRENT_BINARY_DIR}/wrong_${component}s.cc)
  file(CONFIGURE OUTPUT ${altered} CONTENT "@text@" @ONLY)
  lockstep_spin_tie(spin_tie_wrong_${component} ${altered})
endfunction()

lockstep_spin_tie(spin_tie)
if(NOT LOCKSTEP_SANITIZE)
  # Last in, first out.
  lockstep_wrong_reference(channel "messages.front()" "messages.back()")
  # May refuse a write or a donation for no reason.
  lockstep_wrong_reference(buffer "else if (MaySeemShared(turn.state(), buffer, turn.id()))" "else")
  # A reader has to pass a waiting writer.
  lockstep_wrong_reference(variable "/*obligatory=*/!may_give_way" "true")
  # Done after one half.
  lockstep_wrong_reference(permute "rank.sending || rank.receiving"
                           "rank.sending && rank.receiving")
  # Locks a variable that it only reads exclusively.
  lockstep_wrong_reference(execution "{input.object, !input.donated}" "{input.object, false}")
endif()
