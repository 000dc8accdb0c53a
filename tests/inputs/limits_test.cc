// Past each limit of docs/limits.md, the refusal is clear and takes little memory and time.
#include "inputs/shell.h"

namespace lockstep {
namespace {

class Limits : public Shell {
 protected:
  void SetUp() override {
    if (kSanitized) GTEST_SKIP() << "a sanitizer reserves more than any useful cap allows";
    Bash(R"sh(cat >lib <<'END'
repeat() { yes "$2" | head -n "$1" | tr -d '\n'; }
entry() { echo "HloModule m${2-}  ENTRY e { $1 }"; }
trace() { echo '{"lockstep":"trace","version":1}'; cat; }
chain() {
  echo "ENTRY e { c = f32[] constant(1)  x0 = f32[$2] broadcast(c), dimensions={}"
  for i in $(seq "$1"); do echo "x$i = negate(x$((i - 1)))"; done
  echo "ROOT r = f32[1] slice(x$1), slice={[0:1]} }"
}
doubling_calls() {
  echo 'HloModule m, is_scheduled=true  c0 { x = () tuple() }'
  for i in $(seq 90); do
    echo "c$i { x = () call(), to_apply=c$((i - 1))  y = () call(), to_apply=c$((i - 1)) }"
  done
}
# Each device picks a branch by its own element of the table that $1 makes.
table() {
  entry "table = $1  one = dynamic-slice(table, partition-id()), dynamic_slice_sizes={1}
    x = s32[] reshape(one)  c = conditional(x, x), branch_computations={{ y = s32[] parameter(0)
      z = collective-permute(y), channel_id=1, source_target_pairs={{0,1}} }}"
}
END)sh");
  }
};

TEST_F(Limits, OfFiles) {
  Expect({
      {"truncate -s 3G big; capped lockstep check big", 3, "limit of 2000000000 bytes"},
      {"capped lockstep check centre_8.hlo --plan big", 3, "limit of 2000000000 bytes"},
      {"capped lockstep replay big", 3, "limit of 2000000000 bytes"},
      {"yes | capped lockstep check -", 3, "out of memory"},
      {"capped lockstep run transpose.hlo --inputs claims_4_pib.npz", 3, "unpacks to more than"},
      {"capped lockstep run transpose.hlo --inputs claims_128_mib.npz", 2,
       "d0_p0 is f32[33554432], but parameter 0"},
      {R"sh(python3 "$root"/tests/inputs/large_dump.py 10 dump && capped lockstep check dump)sh", 0,
       "no unsafe memory (1024 devices"},
  });
}

TEST_F(Limits, OfModules) {
  Expect({
      {R"sh(. lib; entry "x = $(repeat 1000000 '(')" | capped lockstep check -)sh", 3, "200 deep"},
      {R"sh(. lib; entry "x = f32[] $(repeat 100000 'negate(')" | capped lockstep run -)sh", 3,
       "200 deep"},
      {R"sh(. lib; entry "x = f32[1$(repeat 100000 ,1)] parameter(0)" | capped lockstep run -)sh",
       3, "200"},
      {R"sh(for i in $(seq 300); do echo "c$i { x = () call(), to_apply=c$((i - 1)) }"; done |
          cat <(echo 'c0 { x = () tuple() }') - | capped lockstep check -)sh",
       3, "200 deep"},
      {". lib; doubling_calls | capped lockstep run -", 3, "16777216 instructions"},
      {
          R"sh(for i in $(seq 90); do echo "x$i = tuple(x$((i - 1)), x$((i - 1)))"; done |
          cat <(echo 'e { x0 = f32[] parameter(0)') - <(echo '}') | capped lockstep check -)sh",
          3, "256 MiB"},
      {R"sh(. lib; entry 'x = () tuple()' ', num_partitions=16385' | capped lockstep check -)sh", 3,
       "16384"},
      {R"sh(. lib; entry 'x = () tuple()' ', num_partitions=65536, replica_count=65536' |
          capped lockstep run -)sh",
       3, "16384"},
      {R"sh(. lib; entry 'x = f32[] parameter(0)  y = f32[] collective-broadcast(x),
          replica_groups=[2000000000,1]<=[2000000000]' | capped lockstep check -)sh",
       3, "16384"},
      {R"sh(. lib; entry "x = () tuple(), frontend_attributes={$(seq -s, -f 'a%g="1"' 1001)}" |
          capped lockstep check -)sh",
       3, "1000 attributes"},
      {R"sh(. lib; entry 'x = f32[99999999999999999999] parameter(0)' | capped lockstep run -)sh",
       2, "64 bits"},
  });
}

TEST_F(Limits, OfRuns) {
  Expect({
      {R"sh(. lib; entry 'x = f32[4294967296,4294967296] parameter(0)' | capped lockstep run -)sh",
       1, "hlo.1", "does not fit in 64 bits"},
      {R"sh(. lib; entry 'x = u8[4294967297] parameter(0)' | capped lockstep run -)sh", 3,
       "4 GiB for one array"},
      {R"sh(. lib; entry 'x = f32[100000000] parameter(0)' | capped lockstep run -)sh", 3,
       "inputs and results of all devices"},
      {R"sh(. lib; entry 'x = f32[1000000000] parameter(0)' | capped lockstep run - --devices 16384)sh",
       3, "a quarter of this machine's memory"},
      {". lib; chain 20 10000000 | capped lockstep run -", 3, "the reference keeps every value",
       "0.78 GiB", "--no-compare"},
      {". lib; chain 20 10000000 | capped lockstep run - --no-compare", 0, "finishes"},
      {". lib; chain 20 10000000 | capped lockstep run - --no-compare --report r --trace t", 0,
       "finishes", "there is no timeline: the reference keeps", "t was not written"},
      {R"sh(. lib; entry 'x = u8[1073741825] parameter(0)' | capped lockstep replay -)sh", 3,
       "limit of 1073741824 bytes"},
      {R"sh(. lib; entry 'x = f32[1] parameter(0)  y = slice(x), slice={[0:1:1073741825]}' |
          capped lockstep run -)sh",
       3, "stride, dilation or padding is past the limit of 1073741824"},
      {R"sh(. lib; entry 'x = f32[1,1] parameter(0)  z = f32[] constant(0)
          y = reduce-window(x, z), window={size=65536x65537}, to_apply={
            a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }' | capped lockstep run -)sh",
       3, "limit of 4294967296 elements"},
      {". lib; chain 20 1000 | capped lockstep run - --devices 16384", 3, "the reference keeps"},
      {". lib; chain 20 10000000 | capped lockstep replay - --tries 1", 3, "the reference keeps"},
      {R"sh(. lib; entry 'c = f32[] constant(1)  x = f32[10000000] broadcast(c), dimensions={}
          y = collective-permute(x), source_target_pairs={{0,99}}  z = slice(y), slice={[0:1]}' |
          capped lockstep run - --no-compare)sh",
       3, "the arenas and channels need"},
      {R"sh(. lib; entry 'c = f32[] constant(1)  x = f32[1000000000] broadcast(c), dimensions={}
          y = collective-permute(x), source_target_pairs={{0,99}}  z = slice(y), slice={[0:1]}' |
          capped lockstep run - --no-compare)sh",
       3, "limit of 68719476736 bytes"},
      // No machine has 40 TB, so this needs no cap.
      {". lib; chain 10000 1000000000 | lockstep run -", 3, "the reference keeps"},
      {R"sh(echo 'yes { x = () parameter(0)  y = pred[] constant(true) }  same { x = () parameter(0) }
          ENTRY e { x = () tuple()  w = () while(x), condition=yes, body=same }' >loop
          capped lockstep run loop --max-steps 10000)sh",
       3, "limit of 10000 loop steps"},
      {"capped lockstep run loop --max-steps 10000 --no-compare", 3, "10000"},
      {R"sh(echo 'yes { x = u8[16777216] parameter(0)  y = pred[] constant(true) }
          sends { x = u8[16777216] parameter(0)  t = after-all()
            s = send(x, t), channel_id=1, is_host_transfer=true
            d = send-done(s), channel_id=1, is_host_transfer=true  ROOT y = copy(x) }
          ENTRY e { x = u8[16777216] parameter(0)  w = while(x), condition=yes, body=sends }' |
          (ulimit -v 2000000 -t 20; lockstep run - --no-compare))sh",
       3, "send the host more than the limit of 1073741824 bytes"},
      {"capped lockstep run ring.hlo --send-capacity 1048577", 2, "--send-capacity"},
  });
}

TEST_F(Limits, OfChecks) {
  Expect({
      // Its state does not recur within the limit, and never comes to 0.
      {R"sh(echo 'more { x = u32[] parameter(0)  z = u32[] constant(0)  y = compare(x, z), direction=NE }
          step { x = u32[] parameter(0)  k = u32[] constant(69069)
            p = collective-permute(x), channel_id=1, source_target_pairs={{0,1}}
            all = u32[100000] broadcast(multiply(x, k)), dimensions={}
            one = slice(all), slice={[0:1]}  y = u32[] reshape(one) }
          ENTRY e { k = u32[] constant(1)  w = while(add(partition-id(), k)), condition=more, body=step }' |
          capped lockstep check -)sh",
       3, "more than 268435456 steps", "the iterations of w on line 6"},
      {". lib; table 's32[1000000000] iota(), iota_dimension=0' | capped lockstep check -", 3,
       "depends on table on line 1, which is too large to compute"},
      {". lib; table 's32[1000000000] parameter(0)' | capped lockstep check -", 0,
       "assumed that all devices go the same way", "from the parameter table"},
      {". lib; doubling_calls | capped lockstep check - --plan <(echo BufferAssignment:)", 3,
       "too large to audit", "16777216 instructions, operands and values"},
      // plan.6
      {"sed 's/offset=0/offset=9223372036854775807/' centre_8.plan |"
       "capped lockstep check centre_8.hlo --plan -",
       1, "plan.6: param is out of bounds"},
      {"sed 's/offset=0/offset=9223372036854775808/' centre_8.plan |"
       "capped lockstep check centre_8.hlo --plan -",
       2, "an offset is too large"},
  });
}

TEST_F(Limits, OfJsonLines) {
  Expect({
      {R"sh(. lib; (printf '{"id":'; repeat 10000000 '[') | trace | capped lockstep replay -)sh", 3,
       ":2: the JSON is nested more than 9 deep"},
      {R"sh(. lib; echo '{"id":1,"call":"allocate","type":"u8[4000000000]"}' | trace |
          capped lockstep replay -)sh",
       3, ":2: a buffer of more than 268435456 bytes"},
      {R"sh(. lib; echo '{"id":1,"call":"compile","module":"e { x = '$(repeat 300 '(')'"}' | trace |
          capped lockstep replay -)sh",
       3, ":2: module:1:", "200 deep"},
      {R"sh(. lib; seq -f '{"id":%g,"call":"allocate","type":"u8[250000000]"}' 200 | trace | tee many |
          capped lockstep replay -)sh",
       3, ":4: the buffers up to here need"},
      // These fit, but not in both the model and the backend, which is not to be blamed for that.
      {"head -n 3 many | capped lockstep replay - --tries 1", 3, "memory"},
      // A long list of objects takes no quadratic time.
      {R"sh(. lib; (printf '{"id":1,"call":"lock","entries":['; repeat 300000 '{"variable":null},'
          echo '{"variable":null}],"end":1}') | trace | capped lockstep replay -)sh",
       2, R"sh(unknown member "end")sh"},
      {R"sh(. lib; printf '{"id":"' | trace >long; truncate -s 1025M long; ulimit -v 1500000 -t 20
          lockstep replay long)sh",
       3, ":2: the line is longer than the limit of 1073741824 bytes"},
  });
}

}  // namespace
}  // namespace lockstep
