lockstep_layer(testing channel.cc commands.cc properties.cc internal/channel_backend.cc
               internal/scope.cc)
target_link_libraries(lockstep_testing PUBLIC lockstep::spec rapidcheck
                      PRIVATE lockstep_traces Threads::Threads)
lockstep_unite_folders(lockstep_testing)
# The time of a property goes into the model, not here.
target_compile_options(lockstep_testing PRIVATE -O0)
