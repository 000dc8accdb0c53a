# A library of its own, so that lockstep::testing needs no more of the harness, and no backend.
add_library(lockstep_traces STATIC ../choices.cc ../declaration/capabilities.cc
  ../declaration/needs.cc
  call_proposer.cc enumerated_cases.cc generated_cases.cc history_checker.cc json_calls.cc
  json_lines.cc json_text.cc object_reader.cc printing.cc race.cc reach.cc recorder.cc script.cc
  simpler_scripts.cc trace.cc trace_checker.cc trace_generator.cc trace_programs.cc)
lockstep_configure(lockstep_traces)
target_include_directories(lockstep_traces
                           PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/fuzz>)
target_link_libraries(lockstep_traces PUBLIC lockstep::reference
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
