#pragma once

#include <string>
#include <vector>

#include "core/judge/rails/rail_map.hpp"

namespace gpulink {

struct RailRetest {
  std::string rail;
  HostIndex from;
  HostIndex to;

  bool operator==(const RailRetest&) const = default;
};

/// The flows to measure alone before a NIC or a path is blamed. None has been measured alone yet.
std::vector<RailRetest> rail_retests(const Result& result, const SiteMinimums& floors);

}  // namespace gpulink
