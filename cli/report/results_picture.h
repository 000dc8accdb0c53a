// The picture of which results differ, on which devices.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "lockstep/cli/report/json_text.h"
#include "lockstep/fuzz/agreement/agreement.h"

namespace lockstep::cli {

// With a tolerance for each result. Nothing if all that were expected agree.
std::optional<JsonText> ResultsPicture(const std::string& expected_from,
                                       const DeviceValues& expected, const std::string& backend,
                                       const DeviceValues& actual,
                                       std::span<const fuzz::Tolerance> tolerances);

}  // namespace lockstep::cli
