#include "lockstep/reference/model/channels.h"

#include "lockstep/reference/model/turn.h"
#include "lockstep/spec/limits.h"

namespace lockstep::reference {
namespace {

const Channel* FindChannel(Turn& turn, Handle handle) {
  const Channel* channel = Find(turn.state().channels, handle);
  if (channel != nullptr && !channel->released) return channel;
  turn.Refuse(Rule::kStaleChannel);  // channel.2
  return nullptr;
}

void Register(Turn& turn, Handle handle, bool Channel::* end, ChannelType held_by_host) {
  const Channel* channel = FindChannel(turn, handle);
  if (channel == nullptr) return;
  if (channel->type == held_by_host) return turn.Refuse(Rule::kChannelDirection);  // channel.3
  if (channel->*end) return turn.Refuse(Rule::kOneSenderOneReceiver);              // channel.4
  State& next = turn.Must();
  next.channels.at(handle).*end = true;
  next.Succeed(turn.id(), Rule::kOneSenderOneReceiver);
}

// The channel of a send or receive, or null if the call is refused.
const Channel* ResolveEnd(Turn& turn, Handle handle, bool Channel::* end, Seat seat) {
  const Channel* channel = FindChannel(turn, handle);
  if (channel == nullptr) return nullptr;
  if (!(channel->*end)) turn.Refuse(Rule::kUnregisteredEnd);  // channel.5
  if (channel->abort) turn.Refuse(*channel->abort);           // channel.9
  turn.RefuseIfTaken(seat, Rule::kOneCallPerEnd);             // channel.8
  return turn.refused() ? nullptr : channel;
}

bool HasRoom(const Channel& channel) { return std::ssize(channel.messages) < channel.capacity; }

// channel.6: in at the back, and out at the front.
void Push(State& next, CallId sender, const call::Send& send) {
  next.channels.at(send.channel).messages.push_back(send.message);
  next.Succeed(sender, Rule::kCapacity);
}

void Pop(State& next, CallId receiver, Handle channel) {
  std::vector<uint64_t>& messages = next.channels.at(channel).messages;
  next.Succeed(receiver, Rule::kFifo, {.message = messages.front()});
  messages.erase(messages.begin());
}

// channel.7: at capacity 0 the message goes from hand to hand.
void HandOver(State& next, CallId sender, CallId receiver) {
  const auto& send = std::get<call::Send>(next.calls.at(sender).request->call);
  Push(next, sender, send);
  Pop(next, receiver, send.channel);
}

// Ends a waiting transfer that has a reason to stop. Says whether it may still take place.
bool NoticeInterruption(Turn& turn, const Channel& channel) {
  if (turn.call().cancelled) {  // channel.10
    turn.Must(StepKind::kNoticeCancel).Fail(turn.id(), Failure::Named(Rule::kChannelCancel));
  }
  if (channel.abort) {  // channel.9, channel.11
    turn.Must(StepKind::kNoticeAbort).Fail(turn.id(), *channel.abort);
  }
  return !channel.abort;
}

void Abort(Channel& channel, Failure failure) {
  if (!channel.abort) channel.abort = failure;  // channel.9: the first abort counts.
  channel.messages.clear();
}

}  // namespace

void Admit(Turn& turn, const call::NewChannel& call) {
  const bool known_type =
      call.type >= ChannelType::kDeviceToDevice && call.type <= ChannelType::kHostToDevice;
  if (!known_type || call.capacity < 0 || call.capacity > kMaxChannelCapacity) {
    return turn.Refuse(Rule::kNewChannel);  // channel.1
  }
  State& next = turn.Must();
  // channel.3: the host holds its end from the start.
  next.channels[Origin(turn.id())] = {.type = call.type,
                                      .capacity = call.capacity,
                                      .has_sender = call.type == ChannelType::kHostToDevice,
                                      .has_receiver = call.type == ChannelType::kDeviceToHost};
  next.Succeed(turn.id(), Rule::kNewChannel, {.handles = {Origin(turn.id())}});
}

void Admit(Turn& turn, const call::RegisterSend& call) {
  Register(turn, call.channel, &Channel::has_sender, ChannelType::kHostToDevice);
}

void Admit(Turn& turn, const call::RegisterRecv& call) {
  Register(turn, call.channel, &Channel::has_receiver, ChannelType::kDeviceToHost);
}

void Admit(Turn& turn, const call::Send& call) {
  const Channel* channel =
      ResolveEnd(turn, call.channel, &Channel::has_sender, Seat::Sender(call.channel));
  if (channel == nullptr) return;
  // channel.7
  if (HasRoom(*channel)) return Push(turn.Must(), turn.id(), call);
  if (call.wait) return turn.Must().Wait(turn.id(), Rule::kCapacity);
  const std::optional<CallId> receiver = turn.state().WaitingAt(Seat::Receiver(call.channel));
  if (channel->capacity == 0 && receiver) return HandOver(turn.Must(), turn.id(), *receiver);
  turn.Refuse(Failure::Named(Rule::kCapacity));
}

void Admit(Turn& turn, const call::Recv& call) {
  const Channel* channel =
      ResolveEnd(turn, call.channel, &Channel::has_receiver, Seat::Receiver(call.channel));
  if (channel == nullptr) return;
  // channel.7
  if (!channel->messages.empty()) return Pop(turn.Must(), turn.id(), call.channel);
  if (call.wait) return turn.Must().Wait(turn.id(), Rule::kCapacity);
  const std::optional<CallId> sender = turn.state().WaitingAt(Seat::Sender(call.channel));
  if (channel->capacity == 0 && sender) return HandOver(turn.Must(), *sender, turn.id());
  turn.Refuse(Failure::Named(Rule::kCapacity));
}

void Admit(Turn& turn, const call::AbortChannel& call) {
  FindChannel(turn, call.channel);
  if (call.code == absl::StatusCode::kOk) turn.Refuse(Rule::kChannelAbort);  // channel.9
  if (turn.refused()) return;
  State& next = turn.Must();
  Abort(next.channels.at(call.channel), Failure::Named(Rule::kChannelAbort, call.code));
  next.Succeed(turn.id(), Rule::kChannelAbort);
}

void Admit(Turn& turn, const call::ReleaseChannel& call) {
  if (FindChannel(turn, call.channel) == nullptr) return;
  State& next = turn.Must();
  Channel& channel = next.channels.at(call.channel);
  Abort(channel, Failure::Of(Rule::kChannelRelease));  // channel.11
  channel.released = true;
  next.Succeed(turn.id(), Rule::kChannelRelease);
}

void Continue(Turn& turn, const call::Send& call) {
  const Channel& channel = turn.state().channels.at(call.channel);
  if (!NoticeInterruption(turn, channel)) return;
  // channel.7
  if (HasRoom(channel)) return Push(turn.Must(StepKind::kTransfer), turn.id(), call);
  const std::optional<CallId> receiver = turn.state().WaitingAt(Seat::Receiver(call.channel));
  if (channel.capacity == 0 && receiver) {
    HandOver(turn.Must(StepKind::kTransfer), turn.id(), *receiver);
  }
}

// A rendezvous is the sender's step.
void Continue(Turn& turn, const call::Recv& call) {
  const Channel& channel = turn.state().channels.at(call.channel);
  if (NoticeInterruption(turn, channel) && !channel.messages.empty()) {  // channel.7
    Pop(turn.Must(StepKind::kTransfer), turn.id(), call.channel);
  }
}

}  // namespace lockstep::reference
