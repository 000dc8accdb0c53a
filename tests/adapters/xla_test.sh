#!/usr/bin/env bash
# usage: xla_test.sh BUILD_FOLDER TEST [PLUGIN.so]
# The backends on JAX. LOCKSTEP_PYTHON must have the version that docs/xla.md describes.

plugin=${3:+$(readlink -f "$3")}
# shellcheck source=tests/support/shell_test.sh
source "$(dirname "$0")/../support/shell_test.sh"

corpus=$source_folder/tests/corpus
known=$source_folder/fuzz/adapters/known-failures

# usage: agrees BACKEND CASE...
agrees() {
  local backend=$1 case tolerance
  shift
  for case; do
    read -ra tolerance < <("$LOCKSTEP_PYTHON" -c 'import json, sys
print("--rtol {rtol} --atol {atol} --devices {devices}".format(**json.load(sys.stdin)))' <"$case/case.json")
    expect 0 'agree with each other and with' lockstep run "$case/module.hlo" --backend "$backend" \
      --inputs "$case/inputs.npz" --expect "$case/expected.npz" "${tolerance[@]}"
  done
}

runs_the_whole_corpus() { agrees xla "$corpus"/cpu/*/; }

runs_part_of_the_corpus() {
  agrees xla "$corpus"/cpu/{bf16_tensor_parallel,replicas_and_partitions,swap_donated,transposed_layout}
  agrees xla "$corpus"/field/{donated_rotation,open_chain} "$corpus/gpu/ring_permute"
}

takes_any_device_count() {
  echo 'ENTRY e { x = s32[2] parameter(0)
    ROOT y = s32[2] collective-permute(x), source_target_pairs={{0,18},{18,3}} }' >wide.hlo
  expect 0 '19 devices' lockstep run wide.hlo --backend xla
}

says_what_xla_cannot_do() {
  expect 3 'unsupported: the backend does not declare' \
    lockstep run "$corpus/field/pipelined_send_recv/module.hlo" --backend xla
  expect 3 'XLA was killed by signal 8' lockstep run "$known/xla/folded-division.hlo" --backend xla
  XLA_FLAGS='--xla_cpu_collective_call_warn_stuck_timeout_seconds=1 --xla_cpu_collective_call_terminate_timeout_seconds=1' \
    expect 1 'XLA gave up waiting' lockstep replay "$known/xla/permute-in-one-branch.hlo" --backend xla --tries 1
  expect 3 'is not available' lockstep run "$known/xla/folded-division.hlo" --backend "pjrt:$known/xla.txt"
}

conforms_but_for_its_known_failures() {
  expect 0 'XLA CPU, jaxlib' lockstep conform --backend xla --known-failures "$known/xla.txt" --cases 20
  expect 0 agrees lockstep replay "$source_folder/tests/adapters/donation.jsonl" --backend xla --tries 1
}

agrees_on_generated_programs() {
  expect 0 'known bug of XLA were replaced' lockstep fuzz --backend xla --only programs --cases 60
}

loads_a_plugin() {
  printf '{"library_path":"%s","create_options":{"cpu_device_count":4}}' "$plugin" >plugin.json
  agrees "pjrt:$plugin" "$corpus/cpu/swap_donated"
  agrees pjrt:plugin.json "$corpus/cpu/replica_ring"
  expect 0 agrees lockstep replay "$source_folder/tests/adapters/donation.jsonl" --backend "pjrt:$plugin" --tries 1
  expect 0 'no finding' lockstep fuzz --backend pjrt:plugin.json --only programs --cases 20

  refuses() {
    sed "$1" plugin.json >slip.json
    expect 3 "$2" lockstep run "$corpus/cpu/replica_ring/module.hlo" --backend pjrt:slip.json
  }
  refuses 's/}}/},}/' 'slip.json is not valid JSON'
  refuses 's/create_options/options/' 'unknown member "options"'
  refuses 's/{"cpu[^}]*}/4/' 'must be an object'
  refuses 's/}}/},"capabilities":{"types":[]}}/' 'unknown capability "types"'
}

"$2"
