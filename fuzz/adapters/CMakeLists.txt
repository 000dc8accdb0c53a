target_sources(lockstep_fuzz PRIVATE appender.cc breach.cc conversation.cc exec_backend.cc
               fork_server.cc library.cc library_backend.cc library_host.cc library_isolation.cc
               library_types.cc portable_module.cc process.cc protocol.cc reply_time.cc
               xla_backend.cc xla_bugs.cc)
target_link_libraries(lockstep_fuzz PRIVATE ${CMAKE_DL_LIBS})

# The program looks for the Python adapter beside itself.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/lockstep)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/share/lockstep/python
     SYMBOLIC)
