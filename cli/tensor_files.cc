#include "lockstep/cli/tensor_files.h"

#include <functional>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lockstep/cli/npy.h"
#include "lockstep/cli/npz.h"
#include "lockstep/spec/files.h"
#include "lockstep/spec/usable_memory.h"

namespace lockstep::cli {
namespace {

struct Role {
  const char* letter;
  const char* noun;
};

constexpr Role kParameter = {"p", "parameter"};
constexpr Role kResult = {"r", "result"};

int64_t MaxTensorBytes() { return PhysicalMemory() / 4; }

std::string Key(int device, const Role& role, int leaf) {
  return absl::StrCat("d", device, "_", role.letter, leaf);
}

// How to get from `found` to `wanted`, where that is plain.
std::string Advice(const ArrayType& found, const ArrayType& wanted) {
  if (found.dimensions == wanted.dimensions) {
    return absl::StrCat("; convert it from ", NumpyName(found.element_type), " to ",
                        NumpyName(wanted.element_type), " with `.astype(",
                        wanted.element_type == ElementType::kBF16 ? "ml_dtypes." : "numpy.",
                        NumpyName(wanted.element_type), ")`");
  }
  // The whole of a sharded array, or the parts of all devices stacked as pmap has them.
  const int64_t more_dimensions = found.Rank() - wanted.Rank();
  if ((more_dimensions == 0 || more_dimensions == 1) &&
      found.ElementCount() > wanted.ElementCount()) {
    return "; each key holds one device's part";
  }
  return "";
}

// For each device in turn, or if there is only one list, for all.
using Leaves = std::vector<std::vector<ArrayType>>;

// Calls `visit` with the key, device, number and type of each leaf, until it fails.
template <typename Visit>
absl::Status ForEachLeaf(const Role& role, int devices, const Leaves& leaves, const Visit& visit) {
  for (int device = 0; device < devices; ++device) {
    const std::vector<ArrayType>& types = leaves[device % leaves.size()];
    for (int leaf = 0; leaf < types.size(); ++leaf) {
      LOCKSTEP_RETURN_IF_ERROR(visit(Key(device, role, leaf), device, leaf, types[leaf]));
    }
  }
  return absl::OkStatus();
}

// For a file that lacks even the first key.
std::string AdviceOnKeys(const NamedTypes& found, const Role& role) {
  if (found.empty()) return "; the archive is empty";
  return absl::StrCat("; the file's first key is ", absl::CHexEscape(found.begin()->first),
                      ", and keys must read d{device}_", role.letter, "{", role.noun,
                      "}, as in `numpy.savez(path, ", Key(0, role, 0), "=array)`");
}

absl::Status CheckKeys(NamedTypes found, const std::string& path, const Role& role, int devices,
                       const Leaves& leaves) {
  const auto error = [&](const auto&... pieces) {
    return absl::InvalidArgumentError(absl::StrCat(DisplayName(path), ": ", pieces...));
  };
  const size_t count = found.size();
  const auto check = [&](const std::string& key, int device, int leaf, const ArrayType& type) {
    if (type.element_type == ElementType::kToken) return absl::OkStatus();
    const auto entry = found.extract(key);
    if (entry && entry.mapped() == type) return absl::OkStatus();
    const std::string wanted =
        absl::StrCat(role.noun, " ", leaf, " of device ", device, " is ", ToString(type));
    if (!entry) {
      const char* of_devices = device > 0 ? "; each device needs a key, even for equal arrays" : "";
      return error(key, " is missing: ", wanted,
                   found.size() == count ? AdviceOnKeys(found, role) : of_devices);
    }
    return error(key, " is ", ToString(entry.mapped()), ", but ", wanted,
                 Advice(entry.mapped(), type));
  };
  LOCKSTEP_RETURN_IF_ERROR(ForEachLeaf(role, devices, leaves, check));
  if (found.empty()) return absl::OkStatus();
  return error(absl::CHexEscape(found.begin()->first), " is not a ", role.noun,
               " of the module, which has ", leaves[0].size(), " on each of ", devices,
               " device(s)");
}

// `settle` may change the leaves, given what the file has.
absl::StatusOr<DeviceValues> Read(
    const std::string& path, const Role& role, int devices, Leaves leaves,
    const std::function<void(const NamedTypes&, Leaves&)>& settle = nullptr) {
  const auto inspect = [&](const NamedTypes& found) {
    if (settle) settle(found, leaves);
    return CheckKeys(found, path, role, devices, leaves);
  };
  LOCKSTEP_ASSIGN_OR_RETURN(NamedArrays arrays, ReadNpz(path, MaxTensorBytes(), inspect));
  DeviceValues values(devices);
  const auto take = [&](const std::string& key, int device, int /*leaf*/, const ArrayType& type) {
    const bool is_token = type.element_type == ElementType::kToken;
    values[device].push_back(is_token ? Literal{type} : std::move(arrays.at(key)));
    return absl::OkStatus();
  };
  LOCKSTEP_RETURN_IF_ERROR(ForEachLeaf(role, devices, leaves, take));
  return values;
}

}  // namespace

absl::Status CheckTensorsFit(const hlo::Module& module) {
  double bytes = 0;  // Cannot overflow.
  for (const std::vector<ArrayType>& types : {module.InputTypes(), module.OutputTypes()}) {
    for (const ArrayType& type : types) {
      bytes += static_cast<double>(type.ByteSize()) + sizeof(Literal);
    }
  }
  bytes *= module.Devices();
  if (bytes <= MaxTensorBytes()) {
    return CheckFitsInMemory(bytes, "the inputs and results of all devices");
  }
  return absl::ResourceExhaustedError(
      absl::StrFormat("the inputs and results of all devices take %.1f GiB; the limit is %.1f GiB, "
                      "a quarter of this machine's memory",
                      bytes / 0x1p30, MaxTensorBytes() / 0x1p30));
}

absl::StatusOr<DeviceValues> ReadInputs(const std::string& path, const hlo::Module& module) {
  return Read(path, kParameter, module.Devices(), {module.InputTypes()});
}

absl::StatusOr<DeviceValues> ReadSomeInputs(const std::string& path,
                                            const std::vector<const hlo::Module*>& modules,
                                            int64_t& omitted) {
  const int devices = modules[0]->Devices();
  const int count = static_cast<int>(modules.size());
  Leaves all;
  for (const hlo::Module* module : modules) all.push_back(module->InputTypes());
  return Read(path, kParameter, devices, std::move(all),
              [&](const NamedTypes& found, Leaves& leaves) {
                for (int first = 0; first < count; ++first) {
                  for (int leaf = 0; leaf < leaves[first].size(); ++leaf) {
                    ArrayType& type = leaves[first][leaf];
                    bool is_expected = found.empty() || type.element_type == ElementType::kToken;
                    for (int device = first; device < devices && !is_expected; device += count) {
                      is_expected = found.contains(Key(device, kParameter, leaf));
                    }
                    if (is_expected) continue;
                    type = {ElementType::kToken};
                    ++omitted;
                  }
                }
              });
}

absl::StatusOr<DeviceValues> ReadResults(const std::string& path, const hlo::Module& module) {
  return Read(path, kResult, module.Devices(), {module.OutputTypes()});
}

absl::Status WriteResults(const std::string& path, DeviceValues results) {
  NamedArrays arrays;
  for (int device = 0; device < results.size(); ++device) {
    for (int leaf = 0; leaf < results[device].size(); ++leaf) {
      Literal& array = results[device][leaf];
      if (array.type.element_type == ElementType::kToken) continue;
      arrays.emplace(Key(device, kResult, leaf), std::move(array));
    }
  }
  return WriteNpz(path, std::move(arrays));
}

}  // namespace lockstep::cli
