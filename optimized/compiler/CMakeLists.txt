target_sources(lockstep_optimized PRIVATE
  cloning.cc copies.cc dataflow.cc editor.cc forwarding.cc in_place.cc layouts.cc liveness.cc
  logical_buffer_analysis.cc packing.cc placement.cc planner.cc schedule.cc timeline.cc webs.cc)
target_link_libraries(lockstep_optimized PRIVATE absl::flat_hash_map absl::flat_hash_set)
