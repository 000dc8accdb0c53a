target_sources(lockstep_fuzz PRIVATE agreement.cc rounding.cc wide_sums.cc)
