// The library cancels through stop tokens, and a Backend by a call's number. This is the way from
// one to the other.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <stop_token>

#include "lockstep/spec/calls.h"

namespace lockstep::optimized::internal {

class StopSources {
 public:
  std::stop_token Watch(CallId id) {
    Shard& shard = ShardOf(id);
    const std::scoped_lock lock(shard.mutex);
    return shard.sources[id].get_token();
  }

  void Unwatch(CallId id) {
    Shard& shard = ShardOf(id);
    const std::scoped_lock lock(shard.mutex);
    shard.sources.erase(id);
  }

  // Does nothing for a call that is not watched.
  void Stop(CallId id) {
    Shard& shard = ShardOf(id);
    const std::scoped_lock lock(shard.mutex);
    const auto found = shard.sources.find(id);
    if (found != shard.sources.end()) found->second.request_stop();
  }

  void StopAll() {
    for (Shard& shard : shards_) {
      const std::scoped_lock lock(shard.mutex);
      for (auto& [id, source] : shard.sources) source.request_stop();
    }
  }

 private:
  struct Shard {
    std::mutex mutex;
    std::map<CallId, std::stop_source> sources;
  };

  Shard& ShardOf(CallId id) { return shards_[id % shards_.size()]; }

  // One mutex for all would order calls that the library does not, and hide its races from TSan.
  std::array<Shard, 61> shards_;
};

}  // namespace lockstep::optimized::internal
