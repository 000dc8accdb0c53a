target_sources(lockstep_reference PRIVATE
  audit.cc completeness.cc conflicts.cc element_paths.cc faults.cc flights.cc in_place.cc slices.cc
  timeline.cc trees.cc windows.cc writes.cc)
target_link_libraries(lockstep_reference PRIVATE absl::flat_hash_map)
