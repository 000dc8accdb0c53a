target_sources(lockstep_fuzz PRIVATE examination.cc hunt.cc known_failures.cc sequence.cc
               shared_client.cc suite.cc $<TARGET_OBJECTS:lockstep_suite>)

# The cases are long lists of calls that run once, so optimizing them would only cost time.
add_library(lockstep_suite OBJECT suite/buffers.cc suite/calls.cc suite/channels.cc
            suite/collective_programs.cc suite/executions.cc suite/memory_programs.cc
            suite/opcode_programs.cc suite/permute_programs.cc suite/permutes.cc
            suite/send_programs.cc suite/variables.cc suite/writers.cc)
lockstep_configure(lockstep_suite)
target_compile_options(lockstep_suite PRIVATE -O0 -g0)
target_include_directories(lockstep_suite PRIVATE
                           $<TARGET_PROPERTY:lockstep_fuzz,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(lockstep_suite PRIVATE lockstep::reference)
lockstep_unite_folders(lockstep_suite)
