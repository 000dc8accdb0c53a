target_sources(lockstep_optimized PRIVATE
  block_cache.cc buffer.cc channel.cc compile.cc executable.cc host_run.cc launched_run.cc
  permute_call.cc permuter.cc program_run.cc runtime.cc set_locker.cc storage.cc thread_pool.cc
  variable.cc)
target_link_libraries(lockstep_optimized PRIVATE absl::cleanup absl::function_ref)
