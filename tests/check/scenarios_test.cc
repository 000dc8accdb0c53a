// execute.9, channel.13 to channel.15 and collective.3, on what the interpreter cannot run.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_replace.h"
#include "check/programs.h"
#include "lockstep/spec/hlo/printer.h"

namespace lockstep::shorthand {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kAlways = "execute.9";
constexpr const char* kUnbuffered = "channel.14";
constexpr int64_t kBillion = 1'000'000'000;

struct Scenario {
  const char* name;
  Text instructions;
  const char* verdict;
  int devices = 2;
};

// The small budget shows that nothing is unrolled or materialized.
void ExpectVerdicts(const std::vector<Scenario>& scenarios, bool guesses = false) {
  for (const Scenario& scenario : scenarios) {
    SCOPED_TRACE(scenario.name);
    const auto report = Find(Program(scenario.instructions, scenario.devices),
                             {.max_steps = 200'000 + 2'000 * scenario.devices});
    EXPECT_THAT(Verdict(report), HasSubstr(scenario.verdict));
    if (!report.ok()) continue;
    EXPECT_EQ(testing::Value(report->assumptions, Contains(HasSubstr("the same way"))), guesses);
  }
}

Text Message() { return Send() + Recv(); }

TEST(Deadlocks, LongLoopsAreNotUnrolled) {
  const Text many = K(kBillion);
  const Text every_third = Op("remainder", "i", K(3));
  ExpectVerdicts({
      {"collectives alone", Loop(many, AllReduce()), "ok"},
      {"messages", Loop(many, Message()), "ok"},
      {"one more trip on one device", Loop(Op("add", many, "id"), AllReduce()), kAlways},
      {"made up for", Loop(Op("add", many, "id"), AllReduce()) + On(0, AllReduce()), "ok"},
      {"one late iteration",
       Loop(many, AllReduce() + If("i", "EQ", K(987'654'321), On(1, AllReduce()))), kAlways},
      {"an iteration that never comes",
       Loop(many, AllReduce() + If("i", "EQ", many, On(1, AllReduce()))), "ok"},
      {"more sends", Loop(many, Send() + Message()), kUnbuffered},
      {"more recvs", Loop(many, Message() + Recv()), kAlways},
      {"all sends first", Loop(many, Send(Chain(2, true))) + Loop(many, Recv(Chain(2, true))),
       kUnbuffered},
      {"one recv too many",
       Loop(many, Send(Chain(2, true))) + Loop(K(kBillion + 1), Recv(Chain(2, true))), kAlways},
      {"a head start runs out", Loop(K(kBillion - 1), Send()) + Loop(many, Message() + Recv()),
       kAlways},
      {"a head start suffices", Loop(many, Send()) + Loop(many, Message() + Recv()), "ok"},
      {"different rates", On(0, Loop(many, Send() + Send()), Loop(K(2 * kBillion), Recv())), "ok"},
      {"nested", Loop(many, Loop(many, Loop(many, Message()) + AllReduce())), "ok"},
      {"nested, and uneven at the end",
       Loop(many, Loop(many, AllReduce() + If("j", "EQ", K(kBillion - 1),
                                              If("i", "EQ", K(777), On(0, AllReduce()))))),
       kAlways},
      {"every third",
       On(0, Loop(many, If(every_third, "EQ", K(0), Send())), Loop(K(333'333'334), Recv())), "ok"},
      {"every third, miscounted",
       On(0, Loop(many, If(every_third, "EQ", K(0), Send())), Loop(K(333'333'335), Recv())),
       kAlways},
      {"every hundredth", Loop(many, If(Op("remainder", "i", K(100)), "EQ", K(99), Message())),
       "ok"},
      {"a condition that all vote on",
       Loop("votes", Message(),
            "more = compare(i, add(id, " + many + ")), direction=LT " +
                Reduced("any", "more", "pred", "or") + " votes = add(i, s32[] convert(any))"),
       "ok"},
      {"a counter that is reduced",
       Loop(Op("subtract", Op("add", many, "i"), "most"), Message(),
            Reduced("most", Op("add", "i", "id"), "s32", "maximum")),
       "ok"},
      {"a counter that wraps around",
       Loop(many, If("s8[] convert(i)", "EQ", "s8[] constant(-3)", On(0, AllReduce()))), kAlways},
  });
}

TEST(Deadlocks, TransfersAreCarriedThroughLongLoops) {
  const Text text = absl::StrReplaceAll(
      ReadFile(LOCKSTEP_SOURCE_DIR "/tests/corpus/field/pipelined_send_recv/module.hlo"),
      {{"n = u32[] constant(2)", "n = BOUND"}});
  const auto verdict = [&](const Text& bound) {
    return Verdict(
        Find(ParseOrDie(absl::StrReplaceAll(text, {{"BOUND", bound}})), {.max_steps = 10'000}));
  };
  const Text many = "u32[] constant(4000000000)";
  EXPECT_EQ(verdict(many), "ok");
  EXPECT_EQ(verdict(Op("add", many, "partition-id()")), kAlways);
  EXPECT_EQ(verdict(Op("subtract", many, "partition-id()")), kUnbuffered);
}

TEST(Deadlocks, ThousandsOfDevices) {
  constexpr int kDevices = 2048;
  const Text chain = Chain(kDevices);
  const Text ring = Chain(kDevices, true);
  const Text many = K(kBillion);
  ExpectVerdicts({
      {"a pipeline", Loop(many, Recv(chain) + Send(chain) + Permute(ring) + AllReduce()), "ok",
       kDevices},
      {"a ring", Loop(many, Send(ring) + Recv(ring)), kUnbuffered, kDevices},
      {"one stays out", On(1234, "", AllReduce()), kAlways, kDevices},
  });
}

TEST(Deadlocks, KnownValuesAreFollowedEverywhere) {
  const auto looked_up = [](const Text& table) {
    return "table = s32[2] constant(" + table +
           ")  entry = fusion(table, id), calls={ "
           "a = s32[2] parameter(0)  b = s32[] parameter(1)  c = dynamic-slice(a, b), "
           "dynamic_slice_sizes={1}  d = s32[] bitcast(c) } ";
  };
  const Text with_data =
      "both = all-reduce(id, n), channel_id=2, replica_groups={{0}}, to_apply={ a = s32[] "
      "parameter(0) "
      "b = s32[] parameter(1)  c = add(a, b) }  sum = get-tuple-element(both), index=0 ";
  const Text huge =
      "big = f32[1000000,1000000] broadcast(f32[] convert(id))  sum = all-reduce(big), "
      "channel_id=4, to_apply={ a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) } ";
  ExpectVerdicts({
      {"an even table", Loop("entry", AllReduce(), looked_up("{7,7}")), "ok"},
      {"an uneven table", Loop("entry", AllReduce(), looked_up("{7,8}")), kAlways},
      {"the maximum",
       Reduced("most", "id", "s32", "maximum") +
           If("most", "EQ", K(1), AllReduce(), On(0, AllReduce())),
       "ok"},
      {"beside data", with_data + If("sum", "EQ", "id", AllReduce()), kAlways},
      {"zeros from nobody",
       "got = collective-permute(" + K(5) + "), channel_id=1, source_target_pairs={{0,1}} " +
           If("got", "EQ", K(0), AllReduce()),
       kAlways},
      {"huge data", huge + On(0, huge, huge), "ok"},
      {"a huge table",
       "all = s32[1000000000] iota(), iota_dimension=0  one = dynamic-slice(all, id), "
       "dynamic_slice_sizes={1} " +
           If("s32[] reshape(one)", "EQ", K(0), AllReduce()),
       "too large to compute"},
  });
}

TEST(Deadlocks, UnknownDataMakesDevicesGoAlike) {
  Text in_a_row;
  Text nested = On(0, AllReduce());
  for (int i = 0; i < 40; ++i) {
    in_a_row += If("n", "EQ", K(i), AllReduce(), If("n", "LT", K(-i), Message()));
    if (i < 10)
      nested = If("n", i % 2 == 0 ? "GT" : "NE", K(i), i % 2 == 0 ? nested : "",
                  i % 2 == 0 ? "" : nested);
  }
  const Text opaque = "c = s32[] custom-call(id), custom_call_target=\"f\" ";
  const Text elided =
      "table = s32[99] constant({...})  c = dynamic-slice(table, id), dynamic_slice_sizes={1} ";
  const Text shifted = "got = collective-permute(n), channel_id=1, source_target_pairs={{0,1}} ";
  ExpectVerdicts(
      {
          {"a branch", If("n", "EQ", K(0), AllReduce()), "ok"},
          {"a loop", Loop("n", Message()), "ok"},
          {"a schedule beside data",
           Loop(K(kBillion), If("multiply(f32[] convert(i), f32[] convert(n))", "GT",
                                "f32[] constant(1)", Message())),
           "ok"},
          {"many branches", in_a_row, "ok"},
          {"a fault in the last of many", in_a_row + If("n", "EQ", K(77), "", On(1, AllReduce())),
           kAlways},
          {"a fault deep down", nested, kAlways},
          {"a fault in a later iteration", Loop("n", If("i", "EQ", K(9), On(0, AllReduce()))),
           kAlways},
          {"a fault if there is no iteration", Loop("n", If("i", "EQ", K(0), Send())) + Recv(),
           kAlways},
          {"two loops with one bound", On(0, Loop("n", Send()), Loop("n", Recv())), "ok"},
          {"either of two sends", If("n", "EQ", K(0), Send(), Send()) + Recv(), "ok"},
          {"a test and its negation", If("n", "LT", K(3), Send()) + If("n", "GE", K(3), "", Recv()),
           "ok"},
          {"a test and the same", If("n", "LT", K(3), Send()) + If("n", "LT", K(3), "", Recv()),
           kAlways},
          {"a custom call", opaque + If("c", "EQ", K(0), AllReduce()), "ok"},
          {"an elided constant", elided + If("s32[] reshape(c)", "EQ", K(0), AllReduce()), "ok"},
          {"known to one device only", shifted + If("got", "NE", K(0), AllReduce()), "ok"},
      },
      /*guesses=*/true);
}

TEST(Deadlocks, APeeledLoopKeepsItsCount) {
  const auto verdict = [](const Text& receiver) {
    return Find(Program(On(0, Loop("n", Send()), receiver)));
  };
  const Text rest = Loop(Op("subtract", "n", K(1)), Recv());
  const Text peeled = If("n", "GT", K(0), Recv() + rest);
  const Text unrolled = Loop(Op("divide", "n", K(2)), Recv() + Recv()) +
                        If(Op("remainder", "n", K(2)), "EQ", K(1), Recv());
  for (const Text& receiver : {peeled, unrolled}) {
    EXPECT_EQ(Verdict(verdict(receiver)), "ok");
    EXPECT_THAT(verdict(receiver)->assumptions, Contains(HasSubstr("tried at 0, 1, 2, 3, 100")));
  }
  const std::pair<Text, const char*> faults[] = {
      {Recv() + rest, "n at 0 on"},
      {If("n", "GT", K(0), Recv() + Loop("n", Recv())), "n at 1 on"},
      {peeled + If("n", "EQ", K(57), Recv()), "n at 57 on"},
  };
  for (const auto& [receiver, value] : faults) {
    EXPECT_EQ(Verdict(verdict(receiver)), kAlways);
    EXPECT_THAT(verdict(receiver)->assumptions, Contains(HasSubstr(value)));
  }
}

TEST(Deadlocks, ALoopMayKnowItsLastIteration) {
  const auto pipelined = [](int ahead) {
    return Find(Program(If("n", "GT", K(0), Send()) +
                        Loop("n", Recv() + If(Op("add", "i", K(ahead)), "LT", "n", Send()))));
  };
  EXPECT_EQ(Verdict(pipelined(1)), "ok");
  EXPECT_EQ(Verdict(pipelined(0)), kUnbuffered);
  EXPECT_EQ(Verdict(pipelined(2)), kAlways);
}

TEST(Deadlocks, ALoopThatIsOneShortIsFound) {
  const Text fewer = Op("subtract", "n", K(1));
  Text constants;
  for (int i = 1; i < 20; ++i) constants += Loop(K(10 * i), AllReduce());
  const Scenario faults[] = {
      {"a recv too few", On(0, Loop("n", Send()), Loop(fewer, Recv())), kUnbuffered},
      {"a send too few", On(0, Loop(fewer, Send()), Loop("n", Recv())), kAlways},
      {"among many constants", constants + On(0, Loop(fewer, Send()), Loop("n", Recv())), kAlways},
      {"in one loop", Loop(Op("subtract", "n", "id"), AllReduce()), kAlways},
  };
  for (const Scenario& fault : faults) {
    SCOPED_TRACE(fault.name);
    const auto report = Find(Program(fault.instructions));
    ASSERT_EQ(Verdict(report), fault.verdict);
    EXPECT_THAT(report->assumptions, Contains("it was found with n at 1 on all devices"));
  }
  EXPECT_THAT(Find(Program(faults[0].instructions), {.assume_buffered = true})->assumptions,
              Contains(HasSubstr("is never received")));
}

TEST(Deadlocks, CountsThatCannotBeTriedAreAssumedEqual) {
  const auto notes = [](const Text& bound, const Text& before) {
    const auto report = Find(Program(On(0, Loop("n", Send()), Loop(bound, Recv(), before))));
    EXPECT_EQ(Verdict(report), "ok");
    return report->assumptions;
  };
  const Text equal = "assumed that all loops whose counts depend on data run equally often";
  const Text opaque = "c = s32[] custom-call(), custom_call_target=\"f\" ";
  EXPECT_THAT(notes("n", ""), Contains(HasSubstr("also followed with n at 0, 1, 2, 3, 100")));
  EXPECT_THAT(notes("c", opaque), Contains(equal));
  EXPECT_THAT(notes(Op("minimum", "n", "c"), opaque), Contains(equal));
}

TEST(Deadlocks, ParametersOfTwoModulesNeedNotBeEqual) {
  const hlo::Module sender = Program(Loop(Op("subtract", "n", K(1)), Send(Chain(2, true))));
  const hlo::Module receiver = Program(Loop("n", Recv(Chain(2, true))));
  const auto report = reference::FindDeadlock(std::array{&sender, &receiver}, {});
  ASSERT_EQ(Verdict(report), "ok");
  EXPECT_THAT(report->assumptions, Contains(HasSubstr("run equally often")));
}

TEST(Deadlocks, ACountThatEachDeviceIsGivenMayMakeUpForItsId) {
  const Text text = hlo::Print(Program(Loop(Op("subtract", "n", "id"), Permute(Chain(2, true)))));
  const auto sharded = [&](const Text& sharding) {
    return absl::StrReplaceAll(
        text, {{"s32[] parameter(0)", "s32[] parameter(0), sharding=" + sharding}});
  };
  EXPECT_EQ(Verdict(Find(ParseOrDie(sharded("{replicated}")))), kAlways);
  const Text replicas = absl::StrReplaceAll(text, {{"num_partitions=2", "replica_count=2"},
                                                   {"partition-id()", "replica-id()"},
                                                   {", channel_id=3", ""}});
  for (const Text& module : {replicas, sharded("{manual}"),
                             sharded("{devices=[2,1]<=[2] last_tile_dims={manual, replicated}}")}) {
    const auto report = Find(ParseOrDie(module));
    ASSERT_EQ(Verdict(report), "ok") << module;
    EXPECT_THAT(report->assumptions, Contains(HasSubstr("the same way")));
  }
}

TEST(Deadlocks, WhatIsKnownMaySettleAPredicate) {
  const auto when = [](int device, const Text& gate, const Text& then) {
    const Text name = Fresh();
    return absl::Substitute(
               "$0.id = compare(id, $1), direction=EQ  $0.data = compare(n, $2), direction=GT "
               "$0 = $3($0.id, $0.data) ",
               name, K(device), K(0), gate) +
           If("s32[] convert(" + name + ")", "EQ", K(1), then);
  };
  const Text ring = Chain(2, true);
  const auto capped = [](const Text& cap, const Text& body) {
    return Loop("add(i, s32[] convert(and(few, more)))", body,
                "few = compare(i, " + cap + "), direction=LT  more = compare(i, n), direction=LT");
  };
  const Text tenth = If("i", "EQ", K(9), On(0, AllReduce()));
  ExpectVerdicts(
      {
          {"each device its own order",
           when(0, "and", Send(ring) + Recv(ring)) + when(1, "and", Recv(ring) + Send(ring)), "ok"},
          {"only one can enter", when(0, "and", AllReduce()), kAlways},
          {"only one must enter", when(0, "or", AllReduce()), kAlways},
          {"all may enter", when(7, "or", AllReduce()), "ok"},
          {"a cap on the trips", capped(K(9), tenth), "ok"},
          {"a higher cap", capped(K(10), tenth), kAlways},
          {"a cap for each device", capped(Op("add", "id", K(3)), AllReduce()), kAlways},
      },
      /*guesses=*/true);
}

TEST(Deadlocks, InputsReplaceGuesses) {
  const hlo::Module module = Program(Loop("n", AllReduce()));
  const auto with = [&](int first, int second) {
    const ArrayType type = {ElementType::kS32};
    return Find(module, {{{Literal::Of<int>(type, {first})}, {Literal::Of<int>(type, {second})}}});
  };
  EXPECT_EQ(Verdict(with(kBillion, kBillion)), "ok");
  EXPECT_THAT(with(3, 3)->assumptions, IsEmpty());
  EXPECT_EQ(Verdict(with(kBillion, kBillion + 1)), kAlways);
}

TEST(Deadlocks, FormsThatNoEngineRuns) {
  const Text swap = Chain(2, true);
  const auto grouped = [&](const Text& sends, const Text& receives) {
    return absl::Substitute(
        "$0 = ((f32[2], token[]), ($3, $3)) async-start(x, t), calls={ a = f32[2] parameter(0) "
        "b = token[] parameter(1)  s = send(a, b)$1  r = $3 recv(b)$2  c = tuple(s, r) } "
        "$0.done = async-done($0) ",
        Fresh(), Peers(sends), Peers(receives), "(f32[2], u32[], token[])");
  };
  const auto valid = [](const Text& ranges) {
    return ", _xla_send_recv_validation=\"" + ranges + "\"";
  };
  const Text ragged =
      "o = s64[2] constant({0,1})  g = f32[2] ragged-all-to-all(x, x, o, o, o, o), "
      "channel_id=5, replica_groups={{0,1}} ";
  const Text dynamic =
      "d = f8e4m3fn[<=4] custom-call(), custom_call_target=\"f\"  "
      "e = f8e4m3fn[<=4] collective-permute(d), channel_id=5, source_target_pairs={{0,1}} ";
  const auto bound_late = [&](const Text& between) {
    return "s = ((), ()) async-start(), calls={ x = f32[2] parameter(0) " + AllReduce() + "} " +
           between + " u = ((f32[2]), ()) async-update(s, x)  d = f32[2] async-done(u) ";
  };
  const Text host =
      "h = send(x, t), channel_id=9, is_host_transfer=true  "
      "hd = send-done(h), channel_id=9, is_host_transfer=true ";
  ExpectVerdicts({
      {"a group", Loop(K(kBillion), grouped(swap, swap)), "ok"},
      {"a group that lacks a send", grouped("{{0,1}}", swap), kAlways},
      {"two groups", grouped(swap, "{}") + grouped("{}", swap), kUnbuffered},
      {"validation",
       Loop(K(kBillion), Send("{{0,1}}", valid("{{0,6}}")) + Recv("{{0,1}}", valid("{{3,9}}"))),
       "ok"},
      {"uneven validation",
       Loop(K(kBillion), Send("{{0,1}}", valid("{{0,6}}")) + Recv("{{0,1}}", valid("{{3,10}}"))),
       kAlways},
      {"never valid", Recv(swap, valid("invalid")), "ok"},
      {"unreadable validation", Recv(swap, valid("{{1,2}}")), "one range for each pair"},
      {"no peers", "s = send-done(send(x, t))", "peers are not known"},
      {"ragged", On(0, ragged, ragged), "ok"},
      {"ragged alone", On(0, ragged), kAlways},
      {"ragged meets another", On(0, ragged, AllReduce()), "collective.3"},
      {"dynamic", On(0, dynamic, dynamic), "ok"},
      {"dynamic alone", On(1, dynamic), kAlways},
      {"bound late", On(0, bound_late(Send()), Recv() + AllReduce()), "ok"},
      {"bound too late", On(0, bound_late(Recv("{{1,0}}")), AllReduce() + Send("{{1,0}}")),
       kAlways},
      {"the host", On(0, host) + Message(), "ok"},
      {"another reduction", On(0, AllReduce(), Reduced("m", "x", "f32", "maximum")),
       "collective.3"},
      {"another shape",
       Recv() + "s = send(id, t)" + Peers("{{0,1}}") + "d = send-done(s), channel_id=1",
       "channel.13"},
  });
}

TEST(Deadlocks, LimitsGiveNoVerdict) {
  ExpectVerdicts({
      {"for ever",
       "w = while(x), condition={ a = f32[2] parameter(0)  b = pred[] constant(true) }, body={ "
       "x = f32[2] parameter(0)  t = after-all() " +
           Message() + " ROOT y = copy(x) }",
       "w on line 3 never ends"},
  });
}

TEST(Deadlocks, LoopsThatAllRunAlikeNeedNoPattern) {
  const Text many = K(kBillion);
  const auto late = [](int offset, const Text& then) {
    return If(Op("xor", "i", K(5)), "EQ", K(987'654'321 + offset), then);
  };
  const Text crossed = Recv(Chain(2, true)) + Send(Chain(2, true));
  const char* unjudged = "not found to repeat";
  ExpectVerdicts({
      {"xor", Loop(many, late(0, Message()) + AllReduce()), "ok"},
      {"a float", Loop(many, If("f32[] convert(i)", "GT", "f32[] constant(7)", Message())), "ok"},
      {"a fault after it", Loop(many, late(0, Message())) + On(0, AllReduce()), unjudged},
      {"an early fault", Loop(many, late(0, Message()) + crossed), kAlways},
      {"a late fault", Loop(many, late(0, crossed)), unjudged},
      {"halves in different iterations", Loop(many, late(0, Send()) + late(1, Recv())), unjudged},
      {"one more trip", Loop(Op("add", many, "id"), late(0, Message()) + AllReduce()), unjudged},
      {"a loop for each device",
       On(0, Loop(many, late(0, AllReduce())), Loop(K(1'000'000), late(0, AllReduce()))), unjudged},
  });
}

TEST(Deadlocks, ModulesOfTheirOwnNeedNoPairLists) {
  const auto verdict = [](const std::vector<Text>& programs) {
    std::vector<hlo::Module> modules;
    std::vector<const hlo::Module*> pointers;
    modules.reserve(programs.size());
    pointers.reserve(programs.size());
    for (const Text& program : programs) {
      const Text text = absl::StrReplaceAll(program, {{Peers("{{0,1}}"), ", channel_id=1\n"}});
      pointers.push_back(&modules.emplace_back(Program(text, static_cast<int>(programs.size()))));
    }
    return Verdict(reference::FindDeadlock(pointers));
  };
  EXPECT_EQ(verdict({Send() + Recv(), Recv() + Send()}), "ok");
  EXPECT_EQ(verdict({Send() + Recv(), Send() + Recv()}), kUnbuffered);
  EXPECT_EQ(verdict({Recv(), ""}), kAlways);
  EXPECT_EQ(verdict({Recv() + Send(), "", Send() + Recv()}), "ok");
  EXPECT_EQ(verdict({Recv() + Recv(), "", Send()}), kAlways);
  EXPECT_THAT(verdict({Recv(), Send(), Send()}), HasSubstr("peers are not known"));
}

TEST(Deadlocks, BufferingMayBeAssumed) {
  const auto report = Find(Program(Send() + Message()), {.assume_buffered = true});
  EXPECT_EQ(Verdict(report), "ok");
  EXPECT_THAT(report->assumptions, Contains(HasSubstr("is never received")));
  EXPECT_EQ(Verdict(Find(Program(Recv()), {.assume_buffered = true})), kAlways);
}

TEST(Deadlocks, WorkGrowsLinearly) {
  const auto steps = [](int count) {
    Text text;
    for (int i = 0; i < count; ++i)
      text += If("n", "EQ", K(i), Loop(K(kBillion), Message()), AllReduce());
    return Find(Program(text))->steps;
  };
  EXPECT_LT(steps(160), 9 * steps(20));
}

}  // namespace
}  // namespace lockstep::shorthand
