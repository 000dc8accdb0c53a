#!/usr/bin/env bash
# `lockstep conform` and the known failures, as their users drive them.
# usage: command_test.sh BUILD_FOLDER TEST

# shellcheck source=tests/support/shell_test.sh
source "$(dirname "$0")/../support/shell_test.sh"

faulty=(--backend mutant:repeated-target-accepted)

reports_and_replays() {
  expect 0 'permute.3/in-pairs  call new_pairs, 2 devices' lockstep conform --list --rule permute.3
  expect 0 '{"verdict":"ok"' lockstep conform "${faulty[@]}" --rule permute.3,channel.8 --json
  expect 0 'generated: ' lockstep conform --backend reference --component hlo,permute.3 --cases 5
  expect 3 'a habit, which only --strict checks' lockstep conform "${faulty[@]}" --rule call.4
  expect 0 '5 pass' lockstep conform "${faulty[@]}" --rule call.4 --strict
  expect 1 '"result":"fail"' lockstep conform "${faulty[@]}" --case '*-permutation' --json

  expect 1 'cases: permute.2/in-a-permutation' lockstep conform "${faulty[@]}" --rule permute.2 \
    --out "it's here" --junit results.xml --deadline 7.5
  grep -q 'tests="2" failures="1"' results.xml || fail "results.xml: $(cat results.xml)"
  local replay
  replay=$(sed -n 's/^replay: //p' <<<"$output")
  [[ $replay == *'--deadline 7.5' ]] || fail "the replay lacks the deadline: $replay"
  expect 1 'permute.2: call 1' sh -c "$replay"
}

# The file never changes: users have saved its like.
opens_a_sequence_of_version_1() {
  local saved=$source_folder/tests/races/version1/sequence.jsonl
  expect 0 'agrees with the reference in 2 of 2 tries' lockstep replay "$saved" --tries 2
}

takes_known_failures() {
  local conform=(lockstep conform --rule permute.2 --known-failures known)
  printf '\xef\xbb\xbf# ours\r\nlockstep known-failures 1\r\n\r\n  suite permute.2/* # bug 12\r\n' >known
  expect 0 'permute.2     known' "${conform[@]}" "${faulty[@]}" --junit results.xml
  grep -q 'skipped message="known: bug 12; permute.2: ' results.xml || fail "$(cat results.xml)"
  [[ ! -e lockstep-cases ]] || fail 'a known failure was saved'

  printf 'lockstep known-failures 1\nsuite permute.2/in-pairs\n' >known
  expect 1 'known:2: permute.2/in-pairs is a known failure, but passes' "${conform[@]}"
  printf 'lockstep known-failures 1\nflaky suite permute.2/in-pairs\n' >known
  expect 0 'no finding' "${conform[@]}"
  printf 'lockstep known-failures 1\nbackend ours 0.9\nsuite permute.2/in-pairs\n' >known
  expect 0 'failed with ours 0.9, and passes with this version' "${conform[@]}"

  mkdir 'our bugs'
  cat >'our bugs/one target.jsonl' <<'END'
{"lockstep":"trace","version":1}
{"id":1,"call":"new_permutation","devices":[0,1],"permutation":[1,1]}
END
  printf 'lockstep known-failures 1\nsaved one target.jsonl\n' >'our bugs/known'
  conform=(lockstep conform --case 'saved/*' --known-failures 'our bugs/known')
  expect 0 '1 case: 1 known' "${conform[@]}" "${faulty[@]}"
  expect 1 'one target.jsonl is a known failure, but passes' "${conform[@]}"

  local fuzz=(lockstep fuzz --backend mutant:duplicate-variable-self-lock --only traces --cases 100
    --jobs 1 --known-failures known)
  printf 'lockstep known-failures 1\ngenerated call.1 no such text\n' >known
  expect 1 'does not complete' "${fuzz[@]}"
  printf 'lockstep known-failures 1\navoid call lock execute\n' >known
  expect 0 'no case has: call execute, call lock' "${fuzz[@]}"
  printf 'lockstep known-failures 1\ngenerated call.1 does not complete\n' >known
  expect 0 'known:2: this known failure was met in' "${fuzz[@]}"
  conform=(lockstep conform --backend mutant:duplicate-variable-self-lock --rule permute.3 --cases 100
    --known-failures known)
  expect 0 'generated: known:2: this known failure was met in' "${conform[@]}"
  expect 0 '"verdict":"ok"' "${conform[@]}" --json
  [[ $output == *'"known_failures":'[1-9]* ]] || fail "what was passed over is not counted: $output"
}

refuses_bad_input() {
  expect 2 "no rule is labelled 'permute.99'" lockstep conform --rule permute.99
  expect 2 'the filters leave no case' lockstep conform --rule plan
  expect 2 "no case of the suite matches 'swap'" lockstep conform --case swap
  expect 2 '--deadline needs a number above 0' lockstep conform --deadline 0
  expect 2 'no/such.xml' lockstep conform --junit no/such.xml
  expect 2 'absent' lockstep conform --known-failures absent

  local cause text
  while IFS='|' read -r cause text; do
    printf '%b' "$text" >known
    expect 2 "known:$cause" lockstep conform --known-failures known
  done <<'END'
1: the file needs at least the line|# nothing\n
1: the first line that is no comment must be|suite x\n
1: the file is of version 2|lockstep known-failures 2\n
2: expected backend, suite, saved|lockstep known-failures 1\npermute.2/in-pairs\n
2: no case of the suite matches 'permute.2'|lockstep known-failures 1\nsuite permute.2\n
2: expected `suite PATTERN`|lockstep known-failures 1\nsuite # none\n
2: ./absent|lockstep known-failures 1\nsaved absent\n
2: unknown opcode 'ad'|lockstep known-failures 1\navoid opcode ad\n
2: unknown rule 'x'|lockstep known-failures 1\ngenerated x y\n
2: expected `generated RULE TEXT`|lockstep known-failures 1\ngenerated call.1\n
2: `flaky` must be followed|lockstep known-failures 1\nflaky avoid type f32\n
END

  local header='{"lockstep":"sequence","version":1}'
  while IFS='|' read -r cause text; do
    printf '%s\n%s\n' "$header" "$text" >sequence.jsonl
    expect 2 "sequence.jsonl:$cause" lockstep replay sequence.jsonl
  done <<'END'
1: the sequence has no case|
2: its case:1: the file is empty|{"name":"a","case":""}
2: a sequence cannot hold another|{"name":"a","case":"{\"lockstep\":\"sequence\",\"version\":1}"}
END
}

"$2"
