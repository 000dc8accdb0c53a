target_sources(lockstep_optimized PRIVATE adapter.cc run_on_literals.cc)
