#!/usr/bin/env bash
# usage: protocol_test.sh BUILD_FOLDER TEST
# exec:COMMAND, with children that are right and children that are wrong in every way.
# shellcheck disable=SC2016  # The children's commands are for their own shell.

# shellcheck source=tests/support/shell_test.sh
source "$(dirname "$0")/../support/shell_test.sh"

cp "$source_folder/examples/exec_backend.py" .
example='exec:./exec_backend.py'
keeping="exec:python3 -B '$source_folder/tests/adapters/keeping_backend.py'"
echo 'ENTRY e { ROOT x = s32[2] parameter(0) }' >same.hlo
capabilities='{"features":["programs"],"opcodes":["parameter"],"element_types":["s32"]}'
declares="read -r _; echo '{\"id\":1,\"protocol\":1,\"capabilities\":$capabilities,\"later\":0}'"

# usage: at_first STATUS TEXT COMMAND, and then the same with a child that has declared itself.
at_first() { expect "$1" "$2" lockstep run same.hlo --backend "exec:$3"; }
later() { at_first "$1" "$2" "$declares; read -r _; $3"; }
replying() { later "$1" "$2" "printf '%s\r\n' '' '$3'; read -r _"; }

is_running() { [[ -e /proc/$1/stat && $(<"/proc/$1/stat") != *') Z '* ]] 2>/dev/null; }

eventually() {
  for _ in {1..600}; do
    ! "$@" || return 0
    sleep 0.1
  done
  fail "never came true: $*"
}

runs_the_example() {
  expect 0 'no finding in 60 cases' lockstep fuzz --backend "$example" --cases 60 --jobs 2
  [[ $output == *'; 0 with no verdict'* && $output == *'permute.4 ('* ]] || fail "$output"
  expect 3 'unsupported: the backend does not declare' \
    lockstep run "$source_folder/examples/ring.hlo" --backend "$example"
  # Far more than a pipe holds, in both directions.
  echo 'ENTRY e { ROOT x = s32[500000] parameter(0) }' >large.hlo
  expect 0 agree lockstep run large.hlo --backend "exec:head -c 300000 /dev/zero >&2; ./exec_backend.py"
}

finds_and_shrinks_faults() {
  sed -i 's/operator.sub/operator.add/' exec_backend.py
  expect 1 'comes from the subtract' lockstep fuzz --backend "$example" --cases 500 --jobs 1 --out cases
  expect 1 'execute.3' lockstep replay cases/* --backend "$example" --tries 1
}

keeps_going_after_a_finding() {
  expect 1 ' findings in 20 cases' lockstep fuzz --backend mutant:non-target-not-zeroed --only programs \
    --cases 20 --jobs 1 --keep-going --out cases
  (($(find cases -name '*.hlo' | wc -l) > 1)) || fail "only one case was saved"
  # Several jobs count no case twice, and lose no failure. This child fails every case.
  printf 'lockstep known-failures 1\ngenerated execute.3 exited with status 9\n' >known
  expect 0 'was met in 20 cases' lockstep fuzz --backend "exec:$declares; read -r _; exit 9" \
    --cases 20 --jobs 4 --known-failures known
  [[ $output == *'no finding in 20 cases'* ]] || fail "$output"
}

# buffer.2, execute.5, execute.6
judges_donation() {
  expect 0 'no finding in 150 cases' lockstep fuzz --backend "$keeping" --cases 150 --jobs 1
  [[ $output == *'execute.5 ('* ]] || fail "$output"
  for fault in use-after-donation:buffer.2 passed-twice:execute.6; do
    expect 1 "${fault#*:}" lockstep replay "$source_folder/tests/adapters/donation.jsonl" \
      --backend "$keeping ${fault%:*}" --tries 1
  done
  expect 0 agree lockstep replay "$source_folder/tests/adapters/donation.jsonl" --backend "$keeping" --tries 1
}

names_noise_and_malformed_replies() {
  at_first 3 "wrote 'Loading' to its standard output" 'printf Loading; sleep 99'
  at_first 3 "wrote 'y' to" yes
  at_first 3 '"capabilities" is missing' cat
  at_first 3 'expected 1, the version that this Lockstep speaks, found 2' \
    "read -r _; echo '{\"id\":1,\"protocol\":2}'"
  at_first 3 'is not available: no card' \
    "read -r _; echo '{\"id\":1,\"code\":\"UNAVAILABLE\",\"error\":\"no card\"}'"
  replying 3 "wrote 'step 1 é'" 'step 1 é'
  replying 3 'not valid JSON: column 2' '{id: 2}'
  replying 3 'a reply must be on one line' '{'
  replying 3 'nested more than 33 deep' "{\"id\":$(printf '[%.0s' {1..40})0$(printf ']%.0s' {1..40})}"
  replying 3 'expected 2, as in the request, found 1' '{"id":1}'
  replying 3 '"outputs" is missing' '{"id":2}'
  replying 3 'an "error" but no "code"' '{"id":2,"error":"oops"}'
  replying 3 'expected one of OK, ' '{"id":2,"code":"OOPS"}'
  replying 3 'a list for each device (1), found a list of 0' '{"id":2,"outputs":[]}'
  replying 3 'a value for each result (1), found 7' '{"id":2,"outputs":[7]}'
  value() { printf '{"id":2,"outputs":[[{"type":"%s","base64":"%s"}]]}' "$@"; }
  replying 3 'expected bytes in base64' "$(value 's32[2]' '*')"
  replying 3 'a value of s32[2] has 3 bytes, not 8' "$(value 's32[2]' AAAA)"
  replying 3 'result 0 of device 0 is u8[3], not s32[2]' "$(value 'u8[3]' AAAA)"
  replying 1 'got -1' "$(value 's32[2]' //////////8=)"
  replying 1 'got -1' "$(value 's32[2]' //////////8= | sed 's/^{/{"code":null,"error":"","rule":null,/')"
  # Members that Lockstep does not know may be many, deep and repeated.
  local unknown
  unknown=$(printf '"m%s":0,' {1..40} 1)"\"deep\":$(printf '[%.0s' {1..32})$(printf ']%.0s' {1..32}),"
  replying 1 'got -1' "$(value 's32[2]' //////////8= | sed "s/^{/{$unknown/")"
  declares=${declares/'"features"'/'"calls":null,"features"'} \
    replying 1 'got -1' "$(value 's32[2]' //////////8=)"
  replying 3 'unsupported: not today' '{"id":2,"code":"UNIMPLEMENTED","error":"not today"}'
  replying 3 'answered INVALID_ARGUMENT: no' '{"id":2,"code":"INVALID_ARGUMENT","error":"no"}'
  replying 1 'execute.9: on exec:' '{"id":2,"code":"ABORTED","rule":"execute.9","error":"stuck"}'
}

allows_for_the_order_of_a_long_sum() {
  cat >same.hlo <<'END'
add {
  a = bf16[] parameter(0)
  b = bf16[] parameter(1)
  ROOT c = add(a, b)
}
ENTRY e {
  one = bf16[] constant(1)
  zero = bf16[] constant(0)
  ones = bf16[4096] broadcast(one), dimensions={}
  ROOT sum = bf16[] reduce(ones, zero), dimensions={0}, to_apply=add
}
END
  declares=${declares/'"parameter"'/'"parameter","add","constant","broadcast","reduce"'}
  declares=${declares/s32/bf16}
  summing() {
    echo "exec:$declares; read -r _ && echo '{\"id\":2,\"outputs\":[[{\"type\":\"bf16[]\",\"base64\":\"$1\"}]]}'; read -r _"
  }
  local exact=gEU= twice=AEY= too_few=AEM=  # 4096, 8192 and 128. The reference gives 256.
  expect 0 "the module's sums explain" lockstep run same.hlo --backend "$(summing $exact)" --output exact.npz
  expect 0 agrees lockstep replay same.hlo --backend "$(summing $exact)" --tries 1
  expect 0 "the module's sums explain" lockstep run same.hlo --expect exact.npz
  expect 1 'expected 256, got 4096' lockstep run same.hlo --backend "$(summing $exact)" --rtol 0
  expect 1 'got 8192' lockstep run same.hlo --backend "$(summing $twice)"
  expect 1 'got 128' lockstep replay same.hlo --backend "$(summing $too_few)" --tries 1
}

names_early_exits() {
  at_first 3 'the command was not found' no-such-command
  at_first 3 'the command is not executable' ./same.hlo
  at_first 3 'exited with status 0 before it replied' true
  later 3 'exited with status 7 before it replied; its standard error ends with: a | b' \
    'echo a >&2; echo b >&2; exit 7'
  later 3 'was killed by signal 11' 'kill -SEGV $$'
  expect 1 'was killed by signal 9' \
    lockstep replay same.hlo --backend "exec:$declares; read -r _; kill -KILL \$\$" --tries 1
  later 3 "in the middle of the line '{\"id\"'" "printf '{\"id\"'"
  later 3 'exited with status 5' 'sleep 99 & exit 5'
  later 3 'closed its standard output' 'exec >&-; sleep 99'
  echo 'ENTRY e { ROOT x = s32[500000] parameter(0) }' >same.hlo
  at_first 3 'exited with status 0' "$declares"  # It would be SIGPIPE.
  expect 1 'the command exited with status 9' \
    lockstep replay same.hlo --backend "exec:$declares; echo last words >&2; exit 9" --tries 1
  [[ $output == *'last words'* ]] || fail "$output"
}

names_silence() {
  LOCKSTEP_REPLY_SECONDS=soon at_first 2 "LOCKSTEP_REPLY_SECONDS is 'soon'" true
  LOCKSTEP_REPLY_SECONDS=0.2 at_first 3 'did not answer within 0.2 s; does it flush' 'sleep 99'
  expect 1 'the command did not answer within 1 s' \
    lockstep replay same.hlo --backend "exec:$declares; sleep 99" --tries 1 --deadline 1
}

leaves_no_orphan() {
  local command="$declares; read -r _ || exit; trap '' TERM; sleep 99 & echo \$\$ \$! >pids; wait"
  for verb in run replay; do
    rm -f pids
    lockstep "$verb" same.hlo --backend "exec:$command" &
    eventually test -s pids
    kill -KILL $!
    wait $! 2>/dev/null || true
    read -ra started <pids
    for pid in "${started[@]}"; do
      eventually eval "! is_running $pid"
    done
  done
}

says_how_to_get_jax() {
  LOCKSTEP_PYTHON=no-such-python expect 3 'set LOCKSTEP_PYTHON to a Python that has JAX' \
    lockstep run same.hlo --backend xla
  LOCKSTEP_PYTHON=false expect 3 "'false' has ended" lockstep run same.hlo --backend xla
  # Whatever Python this is, the module here hides its JAX.
  echo 'raise ImportError("none here")' >jax.py
  export PYTHONPATH=$PWD LOCKSTEP_PYTHON=python3
  expect 3 'pip install jax==' lockstep fuzz --backend xla
  expect 3 'cannot import JAX (none here)' lockstep run same.hlo --backend pjrt:same.hlo
  expect 3 'there is no file none.so' lockstep run same.hlo --backend pjrt:none.so
}

"$2"
